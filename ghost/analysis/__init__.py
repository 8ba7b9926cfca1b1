"""Pure functions on arrays: from distances to findings."""
