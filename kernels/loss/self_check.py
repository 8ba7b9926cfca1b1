"""A short comparison of a fast backend with the reference, on the device it is to run on."""

from types import ModuleType

import torch
from torch import Tensor

from ghost.kernels.loss import reference

# Shape, dtype, and the tolerance of its gradient: the paper's head, odd sizes in many tiles,
# and what training uses.
_PROBES = (
    ((67, 10, 16), torch.float32, 1e-4),
    ((5, 301, 5), torch.float16, 2e-3),
    ((9, 10, 16), torch.bfloat16, 2e-2),
)


def _expect(name: str, actual: Tensor, expected: Tensor, tolerance: float) -> None:
    if not torch.allclose(actual.cpu().double(), expected, rtol=tolerance, atol=1e-5):
        raise ArithmeticError(f"its {name} differs from the reference's")


def compare_with_reference(code: ModuleType, device: torch.device) -> None:
    """Raise ArithmeticError unless `code` agrees with the reference in float64 on the CPU."""
    generator = torch.Generator().manual_seed(0)  # the caller's random numbers stay as they were
    for shape, dtype, tolerance in _PROBES:
        with torch.device("cpu"):
            spread = 0.03 + 4 * torch.rand(*shape[:2], 1, generator=generator) ** 2
            z = (spread * torch.randn(shape, generator=generator)).to(dtype)
            z[0] = 0  # zero distances, all tied
            labels = torch.randint(shape[1], shape[:1], generator=generator)
        losses, gradient = reference.loss_and_gradient(z.double(), labels, True, 0.5)
        distances = reference.distance(z.double())

        z, labels = z.to(device), labels.to(device)
        _expect("distance", code.distance(z), distances, 1e-4)
        fast_losses, fast_gradient = code.loss_and_gradient(z, labels, True, 0.5)
        _expect("loss", fast_losses, losses, 1e-4)
        _expect("gradient", fast_gradient, gradient, tolerance)
        for factor in (1.0, 3.0):
            upstream = fast_losses.new_full((), factor)
            fast_gradient = code.apply_upstream(fast_gradient, z, labels, True, 0.5, upstream)
            _expect("backward pass", fast_gradient, factor * gradient, tolerance)
