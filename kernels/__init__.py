"""The loss: a reference, a CPU fast path, a Triton kernel, and the choice between them."""
