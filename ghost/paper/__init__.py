"""The experiments of the ghost loss paper."""
