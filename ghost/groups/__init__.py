"""Groups of items whose labels are known to differ."""
