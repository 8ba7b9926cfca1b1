"""From several people's answers and the images to a consensus, and to each person's reliability."""
