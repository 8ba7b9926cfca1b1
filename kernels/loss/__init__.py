"""The Hit-or-Miss distance and the ghost loss: a reference, a CPU fast path and Triton."""
