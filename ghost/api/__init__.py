"""The public verbs, one in each file."""
