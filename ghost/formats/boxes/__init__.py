"""Detection sets. Each form has its reader and its editor in one file."""
