"""Judging sets in which an image has any number of tags."""
