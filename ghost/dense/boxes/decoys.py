"""Boxes that are wrong on purpose. The given boxes are judged by how much they resemble these."""

import numpy as np

from ghost.dataset.detections import areas, intersections, iou

STILL_TIGHT = 0.75  # a box with this intersection over union is as good as a second person's
PLACES_TRIED = 8


def loosened(corners: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Shift each box, scale it, or move one edge. Return those now loose, and their rows."""
    count, sides = len(corners), np.tile(corners[:, 2:] - corners[:, :2], 2)
    way, sign = random.integers(5, size=(count, 1)), random.choice([-1, 1], (count, 1))
    amount, angle = random.uniform(0.2, 0.55, (count, 1)), random.uniform(0, 2 * np.pi, (count, 1))
    outwards = np.array([-1, -1, 1, 1])
    shifted = amount * np.tile(np.hstack([np.cos(angle), np.sin(angle)]), 2)
    scaled = outwards * np.expm1(sign * amount) / 2
    one_edge = np.eye(4)[random.integers(4, size=count)] * outwards * np.expm1(1.5 * sign * amount)
    moved = (corners + sides * np.select([way < 2, way < 4], [shifted, scaled], one_edge)).clip(
        0, 1
    )
    rows = np.flatnonzero(iou(moved, corners) < STILL_TIGHT)
    return moved[rows], rows


def misplaced(corners: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Put each box where no box is. Return those for which there was room, and their rows."""
    sides = (corners[:, 2:] - corners[:, :2])[:, None]
    low = random.random((len(corners), PLACES_TRIED, 2)) * (1 - sides)
    tried = np.concatenate([low, low + sides], axis=2)
    is_free = intersections(tried[:, :, None], corners).sum(axis=2) < 0.2 * areas(tried)
    rows = np.flatnonzero(is_free.any(axis=1))
    return tried[rows, is_free[rows].argmax(axis=1)], rows
