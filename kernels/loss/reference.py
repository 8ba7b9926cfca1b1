"""The loss in plain PyTorch, written like the maths. The other backends are tested against it.

Shapes: B images, K classes, n numbers a class. `z` is [B, K, n], before the sigmoid.
"""

import torch
from torch import Tensor

HIT = 0.1  # the given label costs nothing nearer the centre than this
MISS = 0.9  # another class costs nothing further from it than this
# Below any distance but 0. Added to p before dividing by it, it makes the gradient at 0 be 0.
TINY = 1e-25


def loss_dtype(z: Tensor) -> torch.dtype:
    return torch.float64 if z.dtype == torch.float64 else torch.float32


def distance(z: Tensor) -> Tensor:
    # vector_norm has gradient 0 at 0, where square().sum().sqrt() has NaN.
    return torch.linalg.vector_norm(z.to(loss_dtype(z)).sigmoid() - 0.5, dim=-1)


def label_loss(p: Tensor) -> Tensor:
    return p * (p - HIT).relu()


def other_loss(p: Tensor) -> Tensor:
    return 0.5 * (MISS - p).relu() * (1 - p)


def penalised(remoteness: Tensor, column: Tensor, ghost: bool | Tensor) -> Tensor:
    """[B, K]: 0 for the label, in `column` [B, 1], and for the least remote other class; else 1."""
    mask = torch.ones_like(remoteness).scatter(1, column, 0.0)
    if ghost is False:
        return mask
    nearest = remoteness.detach().scatter(1, column, torch.inf).argmin(1, keepdim=True)
    spared = nearest if ghost is True else torch.where(ghost[:, None], nearest, column)
    return mask.scatter(1, spared, 0.0)


def label_column(labels: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """An index [B, 1] that is safe to follow, and a factor [B]: NaN for a bad label, else 1."""
    safe = labels.clamp(0, classes - 1)
    return safe[:, None], torch.where(safe == labels, 1.0, torch.nan)


def loss_from_distances(p: Tensor, labels: Tensor, ghost: bool | Tensor) -> Tensor:
    column, known = label_column(labels, p.shape[1])
    # A product, not torch.where: a NaN in the ghost's vector must reach the loss.
    others = (other_loss(p) * penalised(p, column, ghost)).sum(1)
    return (label_loss(p.gather(1, column)).squeeze(1) + others) * known


def loss(z: Tensor, labels: Tensor, ghost: bool | Tensor) -> Tensor:
    return loss_from_distances(distance(z), labels, ghost)


def loss_and_gradient(
    z: Tensor, labels: Tensor, ghost: bool | Tensor, scale: float, upstream: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Each image's loss, and its gradient times `scale` and `upstream` (a scalar or [B]).

    Written out, because autograd is not available inside a custom op.
    """
    p = distance(z)
    column, known = label_column(labels, p.shape[1])
    p_label = p.gather(1, column)
    slopes = (p - (MISS + 1) / 2) * (p < MISS) * penalised(p, column, ghost)
    slopes = slopes.scatter(1, column, (2 * p_label - HIT) * (p_label > HIT))
    weights = known.to(p.dtype) * (scale if upstream is None else scale * upstream)
    factors = weights[:, None] * slopes / p.masked_fill(p == 0, 1)
    s = z.to(p.dtype).sigmoid()
    gradient = factors[:, :, None] * (s - 0.5) * s * (1 - s)
    return loss_from_distances(p, labels, ghost), gradient.to(z.dtype)
