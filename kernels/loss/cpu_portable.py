"""The CPU fast path without its C kernel: a closed-form gradient, in place, on cache-sized chunks.

With t = 2 sigmoid(z) - 1 and p = |t| / 2, the gradient is L'(p) / (8 p) * t * (1 - t^2). PyTorch
makes five passes over [B, K, n], all in one buffer. NumPy does the many small steps on [B, K],
where the cost is per call, and its calls are the cheaper.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ghost.kernels.loss.reference import HIT, MISS, TINY, loss_dtype

CHUNK_ELEMENTS = 2**19  # for each thread
_MINUS_ONE = {
    dtype: torch.tensor(-1, dtype=dtype, device="cpu") for dtype in (torch.float32, torch.float64)
}
_times_one_minus_square = torch.ops.aten.tanh_backward.grad_input  # (a, b) -> a * (1 - b^2)


def _chunks(z: Tensor, out: Tensor | None) -> Iterator[tuple[slice, Tensor, np.ndarray]]:
    """Each chunk's rows, t and p. The t lies in those rows of `out`, or else in a reused buffer."""
    batch, classes, n = z.shape
    rows = max(1, CHUNK_ELEMENTS * torch.get_num_threads() // (classes * n))
    dtype = loss_dtype(z)
    buffer = z.new_empty((min(rows, batch), classes, n), dtype=dtype) if out is None else out
    for start in range(0, batch, rows):
        part, piece, t = slice(start, start + rows), z, buffer
        if batch > rows:
            piece = z[part]
            t = buffer[: piece.shape[0]] if out is None else buffer[part]
        # t is tanh(z / 2), but PyTorch's tanh can be 6 times slower than its sigmoid.
        torch.sigmoid(piece if piece.dtype == dtype else t.copy_(piece), out=t)
        torch.add(_MINUS_ONE[dtype], t, alpha=2, out=t)
        # Not a product with ones: BLAS rounds a row by its position, which would break ties.
        yield part, t, 0.5 * torch.linalg.vector_norm(t, dim=2).numpy()


def _losses_and_slopes(
    p: np.ndarray, labels: np.ndarray, ghost: bool | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each image's loss [B] and L'(p) [B, K]."""
    unknown = labels.view(np.uint64) >= p.shape[1]  # a negative label wraps round to a huge one
    if np.count_nonzero(unknown):
        p, labels = np.where(unknown[:, None], np.nan, p), np.where(unknown, 0, labels)
    starts = np.arange(0, p.size, p.shape[1])
    at_label = starts + labels
    p_label = p.take(at_label)
    others = p.copy()
    others.put(at_label, np.inf)
    if ghost is not False:
        at_ghost = starts + others.argmin(1)
        others.put(at_ghost if ghost is True else at_ghost[ghost], np.inf)
    # Products with the masks, so that a NaN in any class reaches the loss.
    slopes = p - (MISS + 1) / 2
    slopes *= others < MISS
    np.minimum(others, MISS, out=others)
    others -= MISS
    losses = 0.5 * np.einsum("bk,bk->b", others, p - 1)
    pulled = p_label > HIT
    losses += p_label * (p_label - HIT) * pulled
    slopes.put(at_label, (2 * p_label - HIT) * pulled)
    return losses, slopes


def _select(value: bool | float | Tensor, part: slice) -> Any:
    """The chunk's share of an argument that is given either once or for each image."""
    return value.numpy()[part] if isinstance(value, Tensor) else value


def distance(z: Tensor) -> Tensor:
    distances = z.new_empty(z.shape[:2], dtype=loss_dtype(z))
    for part, _, p in _chunks(z, None):
        distances.numpy()[part] = p
    return distances


def loss(z: Tensor, labels: Tensor, ghost: bool | Tensor) -> Tensor:
    losses = z.new_empty(z.shape[0], dtype=loss_dtype(z))
    for part, _, p in _chunks(z, None):
        losses.numpy()[part] = _losses_and_slopes(p, labels.numpy()[part], _select(ghost, part))[0]
    return losses


def loss_and_gradient(
    z: Tensor, labels: Tensor, ghost: bool | Tensor, scale: float, upstream: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    losses, gradient = z.new_empty(z.shape[0], dtype=loss_dtype(z)), z.new_empty(z.shape)
    weight = scale / 8 if upstream is None else (scale / 8 * upstream).expand(z.shape[0])[:, None]
    in_place = gradient.dtype == losses.dtype
    for part, t, p in _chunks(z, gradient if in_place else None):
        losses.numpy()[part], slopes = _losses_and_slopes(
            p, labels.numpy()[part], _select(ghost, part)
        )
        slopes *= _select(weight, part)
        p += TINY
        slopes /= p
        _times_one_minus_square(t, t, grad_input=t).mul_(torch.from_numpy(slopes[:, :, None]))
        if not in_place:
            gradient[part] = t
    return losses, gradient
