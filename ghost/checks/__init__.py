"""What can be told from the pictures with no labels: copies and flaws."""
