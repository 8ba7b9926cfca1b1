"""From decisions to a corrected data set."""
