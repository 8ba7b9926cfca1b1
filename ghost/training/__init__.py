"""Training an ensemble and scoring every image with it."""
