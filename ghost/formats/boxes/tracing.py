"""From an object's pixels to the outline that an annotation file can hold."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ghost.dataset.regions import Size, box_around, decode_region, encode_region
from ghost.formats.boxes.shapes import around
from ghost.images.crops import Rectangle

_SLACK = 0.6  # pixels by which a polygon may leave the edge, to have fewer corners


@dataclass(frozen=True)
class Traced:
    """An outline to write, in the pixels of the image as its annotations see it."""

    region: str
    size: Size

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Traced":
        return cls(encode_region(pixels), (pixels.shape[1], pixels.shape[0]))

    @property
    def pixels(self) -> np.ndarray:
        return decode_region(self.region, self.size)

    @cached_property
    def polygons(self) -> list[list[float]]:
        """One for each part. A hole is joined to the edge around it by a cut of no width."""
        from contourpy import contour_generator

        pixels = self.pixels
        x, y, width, height = map(int, box_around(pixels))
        padded = np.pad(pixels[y : y + height, x : x + width], 1).astype(float)
        parts = contour_generator(z=padded, fill_type="OuterOffset").filled(0.5, 2)
        polygons = []
        for points, starts in zip(*parts, strict=True):
            rings = np.split(np.add(points, (x - 0.5, y - 0.5)), np.asarray(starts)[1:-1])
            polygons.append(_joined([_simplified(ring) for ring in rings]).ravel().tolist())
        return polygons

    @property
    def polygon(self) -> list[float]:
        """All its parts as one, for a form that has one polygon for each object."""
        return _joined([np.reshape(part, (-1, 2)) for part in self.polygons]).ravel().tolist()

    @property
    def box(self) -> Rectangle:
        return around([value for part in self.polygons for value in part])


def _simplified(ring: np.ndarray) -> np.ndarray:
    """Douglas and Peucker's method, on a closed ring. Its outermost points always stay."""
    kept = {0, len(ring) - 1, *ring.argmin(axis=0).tolist(), *ring.argmax(axis=0).tolist()}
    ends = sorted(kept)
    spans = [*pairwise(ends)]
    while spans:
        first, last = spans.pop()
        if last - first < 2:
            continue
        (dx, dy), offsets = ring[last] - ring[first], ring[first + 1 : last] - ring[first]
        gaps = np.abs(offsets @ (dy, -dx)) / (np.hypot(dx, dy) or 1)
        if gaps.max() > _SLACK:
            kept.add(middle := first + 1 + int(gaps.argmax()))
            spans += [(first, middle), (middle, last)]
    return ring[sorted(kept)[:-1]] if len(kept) > 4 else ring[:-1]


def _joined(rings: list[np.ndarray]) -> np.ndarray:
    """One ring that goes out to each of the others at its nearest point, round it, and back."""
    from scipy.spatial import KDTree

    whole = rings[0]
    for ring in rings[1:]:
        gaps, nearest = KDTree(whole).query(ring)
        start = int(np.argmin(gaps))
        at = nearest[start]
        whole = np.concatenate([whole[: at + 1], ring[start:], ring[: start + 1], whole[at:]])
    return whole
