"""Boxes on a set's whole images, as people drew them or as a detector found them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

SAME_OBJECT = 0.5  # the intersection over union from which two boxes are around one object


@dataclass(frozen=True)
class Detections:
    """Columns with a row for each box. `on` needs them sorted by image."""

    images: np.ndarray  # each box's row among the whole images
    corners: np.ndarray  # [boxes, 4]: left, top, right and bottom, in shares of the upright image
    labels: np.ndarray  # class numbers; -1 where the class is not known
    scores: np.ndarray  # a detector's confidence; 1 for a box that a person drew

    @classmethod
    def none(cls) -> "Detections":
        return cls(np.zeros(0, int), np.zeros((0, 4)), np.zeros(0, int), np.zeros(0))

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> "Detections":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: slice | np.ndarray) -> "Detections":
        return Detections(*(getattr(self, column.name)[rows] for column in fields(self)))

    def on(self, image: int) -> "Detections":
        return self[span_of(self.images, image)]

    def by_image(self) -> "Detections":
        """Sort them by image, and in each from the surest down."""
        return self[np.lexsort((-self.scores, self.images))]


def span_of(images: np.ndarray, image: int) -> slice:
    """Return where an image's rows lie in a sorted column."""
    return slice(*np.searchsorted(images, [image, image + 1]).tolist())


def corners_of(rectangles: np.ndarray) -> np.ndarray:
    """Turn x, y, width and height into left, top, right and bottom."""
    return np.concatenate([rectangles[:, :2], rectangles[:, :2] + rectangles[:, 2:]], axis=1)


def rectangles_of(corners: np.ndarray) -> np.ndarray:
    return np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], axis=1)


def areas(corners: np.ndarray) -> np.ndarray:
    sides = np.maximum(corners[..., 2:] - corners[..., :2], 1e-9)
    return sides[..., 0] * sides[..., 1]


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the areas that boxes share. The two arrays of corners are broadcast."""
    low = np.maximum(first[..., :2], second[..., :2])
    sides = np.maximum(np.minimum(first[..., 2:], second[..., 2:]) - low, 0)
    return sides[..., 0] * sides[..., 1]


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the intersection over union. Pass `first[:, None]` for every pair."""
    shared = intersections(first, second)
    return shared / (areas(first) + areas(second) - shared)


def non_maximum_suppression(
    corners: np.ndarray, scores: np.ndarray, most_iou: float, most: float = np.inf
) -> np.ndarray:
    """Return the rows that no surer kept box overlaps by over `most_iou`, surest first."""
    left, kept = np.argsort(-scores, kind="stable"), list[int]()
    while len(left) and len(kept) < most:
        kept.append(left[0])
        left = left[1:][iou(corners[left[0]], corners[left[1:]]) <= most_iou]
    return np.array(kept, int)


def matched(found: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Return the given box of each found one, or -1. Each is taken once, by the first that fits."""
    overlaps, matches = iou(found[:, None], given), np.full(len(found), -1)
    for row in np.flatnonzero((overlaps >= SAME_OBJECT).any(axis=1)):
        if overlaps[row].max() >= SAME_OBJECT:
            matches[row] = overlaps[row].argmax()
            overlaps[:, matches[row]] = 0
    return matches
