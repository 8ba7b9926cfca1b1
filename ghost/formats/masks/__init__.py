"""Segmentation masks that are files of their own."""
