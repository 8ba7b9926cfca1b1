"""Wrong regions, and masks that do not fit their image."""
