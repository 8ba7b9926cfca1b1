"""A region of an image: as pixels, as COCO's compressed run lengths, and as polygons."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ghost.errors import GhostError
from ghost.images.crops import Rectangle

Size = tuple[int, int]  # width and height
Polygon = Sequence[float]  # x, y, x, y..., where a pixel's centre is at a half


def encode_region(pixels: np.ndarray) -> str:
    """Return the compressed run lengths of a boolean [height, width] array."""
    from pycocotools import mask

    return mask.encode(np.asfortranarray(pixels, np.uint8))["counts"].decode()


def decode_region(region: str, size: Size) -> np.ndarray:
    """Return the boolean [height, width] array of a region of an image of this (width, height)."""
    width, height = map(int, size)
    try:
        pixels = _decoded({"size": [height, width], "counts": region})
    except ValueError:
        pixels = None
    if pixels is None or encode_region(pixels) != region:  # too few runs raise no error
        raise GhostError(f"a region's run lengths do not fit an image of {width} x {height}")
    return pixels


def filled(polygons: Sequence[Polygon], size: Size) -> np.ndarray:
    """Return the pixels inside any of the polygons, as pycocotools draws them."""
    from pycocotools import mask

    width, height = size
    # Its time and memory grow with the length of an edge, even outside the image.
    limit = 4 * max(size)
    shapes = [np.clip(p[: len(p) // 2 * 2], -limit, limit).tolist() for p in polygons if len(p) > 5]
    if not shapes:
        return np.zeros((height, width), bool)
    return _decoded(mask.merge(mask.frPyObjects(shapes, height, width)))


def box_around(pixels: np.ndarray) -> Rectangle:
    """Return the x, y, width and height of a region that is not empty."""
    xs, ys = np.flatnonzero(pixels.any(axis=0)), np.flatnonzero(pixels.any(axis=1))
    return float(xs[0]), float(ys[0]), float(xs[-1] + 1 - xs[0]), float(ys[-1] + 1 - ys[0])


def _decoded(run_lengths: Any) -> np.ndarray:
    from pycocotools import mask

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of NumPy 2
        return mask.decode(run_lengths).astype(bool)
