"""Boxes on a grid of patches, as tensors [..., 4] of left, top, right and bottom in patches."""

import torch
from torch import Tensor

THINNEST = 0.2  # patches


def centres_and_sides(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]


def boxes_around(centres: Tensor, sides: Tensor) -> Tensor:
    return torch.cat([centres - sides / 2, centres + sides / 2], -1)


def clipped(boxes: Tensor, limits: Tensor) -> Tensor:
    """Return the boxes within a grid whose columns and rows are `limits`, and never empty."""
    low = torch.minimum(boxes[..., :2].clamp(min=0), limits - THINNEST)
    return torch.cat(
        [low, torch.maximum(torch.minimum(boxes[..., 2:], limits), low + THINNEST)], -1
    )


def iou(first: Tensor, second: Tensor, generalised: bool = False) -> Tensor:
    """Return the intersection over union, less the empty share of the hull if `generalised`."""
    low, high = torch.minimum(first, second), torch.maximum(first, second)
    shared = _area(high[..., :2], low[..., 2:])
    union = _area(*first.split(2, -1)) + _area(*second.split(2, -1)) - shared + 1e-6
    if not generalised:
        return shared / union
    return shared / union + union / (_area(low[..., :2], high[..., 2:]) + 1e-6) - 1


def _area(low: Tensor, high: Tensor) -> Tensor:
    width, height = (high - low).clamp(min=0).unbind(-1)
    return width * height


def middles(count: int, like: Tensor) -> Tensor:
    return torch.arange(count, device=like.device) + 0.5


def pooled(grids: Tensor, boxes: Tensor) -> Tensor:
    """Return [B, N, channels]: the mean of [B, rows, columns, channels] at each box's middle."""
    centres, sides = centres_and_sides(boxes)
    spread = (sides / 4).clamp(min=0.35)
    across, down = (
        (-0.5 * ((middles(n, boxes) - centres[..., a, None]) / spread[..., a, None]) ** 2).softmax(
            -1
        )
        for a, n in enumerate((grids.shape[2], grids.shape[1]))
    )
    return (down[..., None] * across[..., None, :]).flatten(2).to(grids.dtype) @ grids.flatten(1, 2)


def bin_weights(views: Tensor, rows: int, columns: int, bins: int) -> tuple[Tensor, Tensor]:
    """Return [B, N, bins, rows] and [B, N, bins, columns], which resample a grid to each view.

    As two products of matrices, this is several times faster on a CPU than RoIAlign.
    """

    def along(axis: int, count: int) -> Tensor:
        step = (views[..., axis + 2, None] - views[..., axis, None]) / bins
        places = views[..., axis, None] + step * middles(bins, views)
        reach = step.clamp(min=1)[..., None]
        return (1 - (places[..., None] - middles(count, views)).abs() / reach).clamp(min=0) / reach

    return along(1, rows), along(0, columns)
