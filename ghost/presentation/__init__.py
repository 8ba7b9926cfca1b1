"""What people read: the findings, the figures, and the review page with its server."""
