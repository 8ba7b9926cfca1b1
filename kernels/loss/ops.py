"""The backends as custom ops, which is how they appear under torch.compile.

The backend is resolved when the op runs, not when it is traced, so `auto` can check the kernel.
"""

from typing import Any

import torch
from torch import Tensor

from ghost.kernels.loss.backends import implementation
from ghost.kernels.loss.reference import loss_dtype


def split_ghost(ghost: bool | Tensor) -> tuple[bool, Tensor | None]:
    """An op's schema has no unions: (for all images, or else for each)."""
    return (ghost, None) if isinstance(ghost, bool) else (False, ghost)


@torch.library.custom_op("ghost::distance", mutates_args=())
def distance(z: Tensor, backend: str) -> Tensor:
    return implementation(backend, z.device).distance(z.detach()).contiguous()


@torch.library.custom_op("ghost::loss", mutates_args=())
def loss(z: Tensor, labels: Tensor, ghost: bool, flags: Tensor | None, backend: str) -> Tensor:
    code = implementation(backend, z.device)
    return code.loss(z.detach(), labels, ghost if flags is None else flags)


@torch.library.custom_op("ghost::loss_and_gradient", mutates_args=())
def loss_and_gradient(
    z: Tensor,
    labels: Tensor,
    ghost: bool,
    flags: Tensor | None,
    scale: float,
    upstream: Tensor | None,
    backend: str,
) -> tuple[Tensor, Tensor]:
    losses, gradient = implementation(backend, z.device).loss_and_gradient(
        z.detach(), labels, ghost if flags is None else flags, scale, upstream
    )
    return losses, gradient.contiguous()


@distance.register_fake
def _distance_shape(z: Tensor, backend: str) -> Tensor:
    return z.new_empty(z.shape[:2], dtype=loss_dtype(z))


@loss.register_fake
def _loss_shape(z: Tensor, *_: Any) -> Tensor:
    return z.new_empty(z.shape[:1], dtype=loss_dtype(z))


@loss_and_gradient.register_fake
def _loss_and_gradient_shapes(z: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return _loss_shape(z), z.new_empty(z.shape)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    z, labels, ctx.ghost, flags, ctx.backend = inputs
    ctx.save_for_backward(z, labels, flags)


def _backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
    z, labels, flags = ctx.saved_tensors
    gradient = loss_and_gradient(z, labels, ctx.ghost, flags, 1.0, upstream, ctx.backend)[1]
    return gradient, None, None, None, None


loss.register_autograd(_backward, setup_context=_save)
