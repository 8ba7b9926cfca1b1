"""What the pictures show with no labels: copies, related images and flaws."""
