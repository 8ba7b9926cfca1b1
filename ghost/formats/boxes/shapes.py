"""From the shapes that annotations hold to upright rectangles, and back."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from ghost.images.crops import Rectangle

_FARTHEST = 1e9  # pixels


class Detail(IntEnum):
    """How much an annotation says of its object's shape."""

    BOX = 0
    CORNERS = 1  # a polygon that is only its box, perhaps turned
    OUTLINE = 2


def detail_of(polygon: Sequence[float]) -> Detail:
    if len(polygon) == 10 and polygon[:2] == polygon[8:]:  # it is closed by its first corner
        polygon = polygon[:8]
    if len(polygon) != 8:
        return Detail.OUTLINE if len(polygon) > 5 else Detail.BOX
    # The diagonals of a rectangle halve each other, even in shares of an image's sides.
    skews = (polygon[at] + polygon[at + 4] - polygon[at + 2] - polygon[at + 6] for at in (0, 1))
    is_box = max(map(abs, skews)) <= 0.03 * max(around(polygon)[2:])
    return Detail.CORNERS if is_box else Detail.OUTLINE


def rectangle(*values: Any) -> Rectangle:
    """Raises a ValueError, a TypeError or an OverflowError unless they are four usable numbers."""
    x, y, width, height = map(float, values)
    if not abs(x) + abs(y) + abs(width) + abs(height) < _FARTHEST:
        raise ValueError("a coordinate is not finite, or is far beyond any image")
    return x, y, width, height


def between(*corners: Any) -> Rectangle:
    """From the left, top, right and bottom edges."""
    left, top, right, bottom = rectangle(*corners)
    return left, top, right - left, bottom - top


def centred(*values: Any) -> Rectangle:
    """From the centre's x and y, the width and the height."""
    x, y, width, height = rectangle(*values)
    return x - width / 2, y - height / 2, width, height


def around(points: Sequence[float]) -> Rectangle:
    """The rectangle that holds a polygon's x, y, x, y..."""
    if not math.isfinite(sum(points)):
        raise ValueError("a coordinate is not finite")
    xs, ys = points[::2], points[1::2]
    return rectangle(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))


def turned(box: Rectangle, degrees: float) -> Rectangle:
    """The rectangle that holds the box once it is rotated about its centre."""
    if not degrees:
        return box
    x, y, width, height = centre_of(box)
    cos, sin = (round(abs(part(math.radians(degrees))), 12) for part in (math.cos, math.sin))
    return centred(x, y, width * cos + height * sin, width * sin + height * cos)


def edges_of(box: Rectangle) -> Rectangle:
    return box[0], box[1], box[0] + box[2], box[1] + box[3]


def centre_of(box: Rectangle) -> Rectangle:
    return box[0] + box[2] / 2, box[1] + box[3] / 2, box[2], box[3]


def outline_of(box: Rectangle) -> list[float]:
    left, top, right, bottom = edges_of(box)
    return [left, top, right, top, right, bottom, left, bottom]


def fitted(points: Sequence[float], old: Rectangle, new: Rectangle) -> list[float]:
    """A polygon, shifted and stretched as its box is from `old` to `new`."""
    if not (old[2] and old[3]):
        return outline_of(new)
    return [
        new[at % 2] + (value - old[at % 2]) * new[2 + at % 2] / old[2 + at % 2]
        for at, value in enumerate(points)
    ]


def tidy(values: Sequence[float]) -> list[float]:
    """Rounded, and whole where they can be, since many readers take only whole pixels."""
    rounded = [round(float(value), 6) for value in values]
    return [int(value) if value.is_integer() else value for value in rounded]
