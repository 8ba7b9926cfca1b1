"""The CPU fast path: a closed-form gradient, in place, on chunks that stay in the cache.

With d = sigmoid(z) - 1/2 and p = |d|, the gradient is L'(p) / p * d * (1/4 - d^2).
PyTorch makes the passes over [B, K, n]. NumPy does the many small steps on [B, K], where the
cost is per call, and its calls are the cheaper.
"""

import numpy as np
import torch
from torch import Tensor

from ghost.kernels.reference import HIT, MISS, TINY, loss_dtype

CHUNK_ELEMENTS = 2**17  # for each thread
_HALF = torch.tensor(0.5, dtype=torch.float32, device="cpu")  # a Python float costs 2 us a call


def _chunk_rows(z: Tensor) -> int:
    return max(1, CHUNK_ELEMENTS * torch.get_num_threads() // (z.shape[1] * z.shape[2]))


def _distances(z: Tensor, offsets: Tensor, squares: Tensor) -> np.ndarray:
    """Return p, leaving d in `offsets` and d^2 in `squares`, which may be the same tensor."""
    # tanh(z / 2) / 2 would save a pass, but PyTorch's tanh can be 6 times slower than its sigmoid.
    torch.sigmoid(z if z.dtype == offsets.dtype else offsets.copy_(z), out=offsets).sub_(_HALF)
    vectors = torch.mul(offsets, offsets, out=squares).numpy().reshape(-1, z.shape[2])
    p = vectors @ np.ones(z.shape[2], vectors.dtype)
    return np.sqrt(p, out=p).reshape(z.shape[:2])


def _losses_and_slopes(
    p: np.ndarray, labels: np.ndarray, ghost: bool | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each image's loss [B] and L'(p) [B, K]."""
    starts = np.arange(0, p.size, p.shape[1])
    at_label = starts + labels
    own = p.take(at_label)
    others = p.copy()
    others.put(at_label, np.inf)
    if ghost is not False:
        at_ghost = starts + others.argmin(1)
        others.put(at_ghost if ghost is True else at_ghost[ghost], np.inf)
    # Products with the masks, so that a NaN in any class reaches the loss.
    pushed = (others < MISS).astype(p.dtype)
    pulled = own * (own > HIT)
    near, far = (p - MISS) * pushed, p - 1
    losses = 0.5 * np.vecdot(near, far) + pulled * (own - HIT)
    slopes = (p - (MISS + 1) / 2) * pushed
    slopes.put(at_label, (2 * own - HIT) * (own > HIT))
    return losses, slopes


def _run(
    z: Tensor,
    labels: Tensor,
    ghost: bool | Tensor,
    gradient: Tensor | None = None,
    weight: float | np.ndarray = 1.0,
) -> Tensor:
    """Return the losses, and fill `gradient`, if given, with `weight` times theirs."""
    batch, classes, n = z.shape
    rows, dtype = _chunk_rows(z), loss_dtype(z)
    given = labels.numpy()
    flags = ghost if isinstance(ghost, bool) else ghost.numpy()
    squares = z.new_empty((min(rows, batch), classes, n), dtype=dtype)
    losses = np.empty(batch, np.float64 if dtype == torch.float64 else np.float32)
    unknown = given.view(np.uint64) >= classes  # a negative label wraps round to a huge one
    any_unknown = np.count_nonzero(unknown)
    if any_unknown:
        given = np.where(unknown, 0, given)
    if gradient is None:
        scratch = squares
    else:
        scratch = gradient if gradient.dtype == dtype else torch.empty_like(squares)

    for start in range(0, batch, rows):
        part = slice(start, start + rows)
        piece = z if batch <= rows else z[part]
        if piece.shape != squares.shape:
            squares = squares[: len(piece)]
        if batch <= rows:
            offsets = scratch
        else:
            offsets = scratch[part] if scratch is gradient else scratch[: len(piece)]
        p = _distances(piece, offsets, squares)
        losses[part], slopes = _losses_and_slopes(
            p, given[part], flags if isinstance(flags, bool) else flags[part]
        )
        if gradient is None:
            continue
        slopes *= 0.25 * (weight[part] if isinstance(weight, np.ndarray) else weight)
        slopes /= p + TINY
        offsets.mul_(torch.from_numpy(slopes[:, :, None])).addcmul_(offsets, squares, value=-4)
        if scratch is not gradient:
            gradient[part] = offsets

    if any_unknown:
        losses[unknown] = np.nan
        if gradient is not None:
            gradient[torch.from_numpy(unknown)] = torch.nan
    return torch.from_numpy(losses)


def distance(z: Tensor) -> Tensor:
    rows = _chunk_rows(z)
    distances = z.new_empty(z.shape[:2], dtype=loss_dtype(z))
    buffer = distances.new_empty((min(rows, len(z)), *z.shape[1:]))
    for start in range(0, len(z), rows):
        piece = z[start : start + rows]
        scratch = buffer[: len(piece)]
        distances.numpy()[start : start + rows] = _distances(piece, scratch, scratch)
    return distances


def loss(z: Tensor, labels: Tensor, ghost: bool | Tensor) -> Tensor:
    return _run(z, labels, ghost)


def loss_and_gradient(
    z: Tensor, labels: Tensor, ghost: bool | Tensor, scale: float, upstream: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    gradient = z.new_empty(z.shape)
    weight = scale if upstream is None else (scale * upstream).expand(len(z))[:, None].numpy()
    return _run(z, labels, ghost, gradient, weight), gradient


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
