"""Muon for a small network's hidden weights, and AdamW for the rest."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

MATRIX_RATE, OTHER_RATE, WEIGHT_DECAY, MOMENTUM = 0.012, 3e-3, 0.05, 0.9
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.775, 2.0315), 4


class Muon:
    """PyTorch's own takes no convolution, and works in bfloat16 even where that is emulated."""

    def __init__(self, network: nn.Module, matrices: Sequence[Tensor], dtype: torch.dtype) -> None:
        self.matrices, self.dtype = matrices, dtype
        self.momenta = [torch.zeros_like(matrix) for matrix in matrices]
        others = [p for p in network.parameters() if all(p is not matrix for matrix in matrices)]
        self.adam = torch.optim.AdamW(
            others, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
        )

    @torch.no_grad()
    def step(self, pace: float) -> None:
        """Follow the gradients at this share of the full learning rates."""
        self.adam.param_groups[0]["lr"] = OTHER_RATE * pace
        self.adam.step()
        for matrix, momentum in zip(self.matrices, self.momenta, strict=True):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            update = _orthogonal(matrix.grad.lerp(momentum, MOMENTUM).flatten(1).to(self.dtype))
            matrix.mul_(1 - MATRIX_RATE * pace * WEIGHT_DECAY)
            matrix.sub_(update.view(matrix.shape), alpha=MATRIX_RATE * pace)


def _orthogonal(matrix: Tensor) -> Tensor:
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix
