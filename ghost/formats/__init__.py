"""The forms that a data set comes in. Each file reads one, and writes its corrected copy."""
