"""The Triton backend: tile sizes and launches. Nothing here waits for the device."""

from functools import cache
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from ghost.kernels.loss.reference import loss_dtype
from ghost.kernels.loss.triton_kernels import distance_kernel, loss_kernel

INTERPRETED = triton.knobs.runtime.interpret  # TRITON_INTERPRET=1: the kernels run on the CPU


def _tile_shape(n: int, dtype: torch.dtype) -> tuple[int, dict[str, Any]]:
    """How many vectors a tile holds, and the constants that both kernels take."""
    # 16 values for each thread of 4 warps. A thread needs more registers for each value in fp64,
    # and when n is odd or small, as it then has an address or a class's state for each.
    wide = dtype != torch.float64 and n % 8 == 0
    values = 2048 if wide else 512
    block_n = min(triton.next_power_of_2(n), 512)
    arithmetic = tl.float64 if dtype == torch.float64 else tl.float32
    return values // block_n, {"N": n, "BLOCK_N": block_n, "FLOAT": arithmetic}


@cache
def loss_constants(classes: int, n: int, dtype: torch.dtype) -> dict[str, Any]:
    vectors, constants = _tile_shape(n, dtype)
    block_k = min(triton.next_power_of_2(classes), vectors)
    # Padding costs no bytes, but arithmetic, of which half precision has little to spare.
    while -classes % block_k > classes // 4:
        block_k //= 2
    return {"K": classes, "ROWS": vectors // block_k, "BLOCK_K": block_k, **constants}


@cache
def distance_constants(n: int, dtype: torch.dtype) -> dict[str, Any]:
    vectors, constants = _tile_shape(n, dtype)
    return {"BLOCK_K": vectors, **constants}


def _launch(
    z: Tensor,
    labels: Tensor,
    ghost: bool | Tensor,
    scale: float,
    upstream: Tensor | None,
    losses: Tensor | None,
    gradient: Tensor | None,
) -> None:
    batch, classes, n = z.shape
    if batch == 0:
        return
    constants = loss_constants(classes, n, z.dtype)
    with torch.cuda.device_of(z):
        loss_kernel[(-(-batch // constants["ROWS"]),)](
            z.contiguous(),
            labels.contiguous(),
            None if isinstance(ghost, bool) else ghost.contiguous(),
            upstream,
            losses,
            gradient,
            batch,
            float(scale),
            ghost is not False,
            upstream.stride(0) if upstream is not None and upstream.ndim else 0,
            **constants,
        )


def distance(z: Tensor) -> Tensor:
    distances = z.new_empty(z.shape[:2], dtype=loss_dtype(z))
    if vectors := distances.numel():
        constants = distance_constants(z.shape[2], z.dtype)
        with torch.cuda.device_of(z):
            distance_kernel[(-(-vectors // constants["BLOCK_K"]),)](
                z.contiguous(), distances, vectors, **constants
            )
    return distances


def loss(z: Tensor, labels: Tensor, ghost: bool | Tensor) -> Tensor:
    losses = z.new_empty(z.shape[0], dtype=loss_dtype(z))
    _launch(z, labels, ghost, 1.0, None, losses, None)
    return losses


def loss_and_gradient(
    z: Tensor, labels: Tensor, ghost: bool | Tensor, scale: float, upstream: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    losses, gradient = z.new_empty(z.shape[0], dtype=loss_dtype(z)), z.new_empty(z.shape)
    _launch(z, labels, ghost, scale, upstream, losses, gradient)
    return losses, gradient


def apply_upstream(
    gradient: Tensor,
    z: Tensor,
    labels: Tensor,
    ghost: bool | Tensor,
    scale: float,
    upstream: Tensor,
) -> Tensor:
    """Correct `gradient`, which the forward pass made for an upstream gradient of 1.

    Computing it again moves the same bytes as scaling it would, and rounds only once.
    """
    _launch(z, labels, ghost, scale, upstream, None, gradient)
    return gradient
