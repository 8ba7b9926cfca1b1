"""The CPU fast path: one fused C kernel, or `cpu_portable` where that cannot be built."""

from collections.abc import Callable

import torch
from torch import Tensor

from ghost.errors import GhostError
from ghost.kernels.loss import cpu_portable, recycling
from ghost.kernels.loss.compiled import compiled_kernel

_ELEMENTS_A_THREAD = 2**15  # for fewer, waking a thread costs more than it saves


def _for_each_image(values: Tensor, batch: int, dtype: torch.dtype) -> Tensor:
    # The kernel follows bare pointers, so this is checked even for callers who ask for no checks.
    if values.dtype != dtype or values.shape != (batch,) or not values.is_cpu:
        raise GhostError(f"expected a {dtype} CPU tensor of shape [{batch}], one value an image")
    return values.contiguous()


def _launch(
    kernel: Callable[..., float],
    z: Tensor,
    labels: Tensor | None = None,
    ghost: bool | Tensor = False,
    scale: float = 1.0,
    upstream: Tensor | None = None,
    gradient: Tensor | None = None,
) -> tuple[Tensor, float]:
    """Return the losses and their sum, or without `labels` the distances and 0."""
    batch, classes, n = z.shape
    threads = max(1, min(torch.get_num_threads(), batch, batch * classes * n // _ELEMENTS_A_THREAD))
    results = z.new_empty((batch, classes) if labels is None else batch, dtype=torch.float32)
    tensors = (
        z.contiguous(),
        None if labels is None else _for_each_image(labels, batch, torch.int64),
        None if isinstance(ghost, bool) else _for_each_image(ghost, batch, torch.bool),
        None if upstream is None else _for_each_image(upstream.expand(batch), batch, torch.float32),
        results,
        gradient,
    )
    pointers = [None if tensor is None else tensor.data_ptr() for tensor in tensors]
    total = kernel(*pointers, batch, classes, threads, ghost is True, scale)
    if total < 0:
        raise MemoryError("the loss found no memory to work in")
    return results, total


def distance(z: Tensor) -> Tensor:
    kernel = compiled_kernel(z.shape[2], z.dtype)
    return _launch(kernel, z)[0] if kernel else cpu_portable.distance(z)


def loss(z: Tensor, labels: Tensor, ghost: bool | Tensor) -> Tensor:
    kernel = compiled_kernel(z.shape[2], z.dtype)
    return _launch(kernel, z, labels, ghost)[0] if kernel else cpu_portable.loss(z, labels, ghost)


def loss_and_gradient(
    z: Tensor, labels: Tensor, ghost: bool | Tensor, scale: float, upstream: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    kernel = compiled_kernel(z.shape[2], z.dtype)
    if not kernel:
        return cpu_portable.loss_and_gradient(z, labels, ghost, scale, upstream)
    gradient = recycling.empty_like(z)
    return _launch(kernel, z, labels, ghost, scale, upstream, gradient)[0], gradient


def total_and_gradient(
    z: Tensor, labels: Tensor, ghost: bool | Tensor, scale: float
) -> tuple[Tensor, Tensor]:
    """Return `scale` times the sum of the losses, and its gradient.

    The kernel adds them up, since on a small batch PyTorch's mean takes nearly as long as the loss.
    """
    kernel = compiled_kernel(z.shape[2], z.dtype)
    if not kernel:
        losses, gradient = cpu_portable.loss_and_gradient(z, labels, ghost, scale, None)
        return losses.sum() * scale, gradient
    gradient = recycling.empty_like(z)
    losses, total = _launch(kernel, z, labels, ghost, scale, None, gradient)
    return losses.new_full((), total * scale), gradient


def apply_upstream(
    gradient: Tensor,
    z: Tensor,
    labels: Tensor,
    ghost: bool | Tensor,
    scale: float,
    upstream: Tensor,
) -> Tensor:
    """Correct `gradient`, which the forward pass made for an upstream gradient of 1."""
    if upstream.ndim == 0 and upstream.item() == 1:
        return gradient
    if gradient.dtype == upstream.dtype:
        return gradient.mul_(upstream.reshape(-1, 1, 1))
    # Scaling afterwards would round twice, and lose what underflowed before a GradScaler's factor.
    return loss_and_gradient(z, labels, ghost, scale, upstream)[1]
