"""Cutting boxes out of their images, with some of what lies around them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ghost.images.codecs import Decoded

Rectangle = tuple[float, float, float, float]  # x, y, width, height
CONTEXT = 0.1  # of a box's side, all round
FEWEST_PIXELS_ACROSS = 4
# By EXIF orientation, what turns a stored point upright: swapping x and y, then flipping each.
_TURNS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


class Crop(NamedTuple):
    whole: Any  # the item that holds its image
    rectangle: Rectangle
    stated_size: tuple[float, float] | None  # None if the rectangle is in shares of the image


class Cut(NamedTuple):
    pixels: np.ndarray
    view: Rectangle  # in shares of the upright image
    frame: tuple[float, float]  # what turns the annotation's numbers into pixels
    aspect: float  # of the upright image


def cut(crop: Crop, image: Decoded) -> Cut:
    """Boxes lie on the upright image, unless their file states the size that it has unturned."""
    size = np.array(image.size, float)
    corner, sides = np.array(crop.rectangle).reshape(2, 2)
    if crop.stated_size is not None:
        is_unturned = (
            image.orientation in _TURNS and crop.stated_size == image.size[::-1] != image.size
        )
        corner, sides = (corner[::-1], sides[::-1]) if is_unturned else (corner, sides)
        corner, sides = corner / size, sides / size
        if is_unturned:
            corner = np.where(_TURNS[image.orientation or 0], 1 - corner - sides, corner)
    middle = (corner + sides / 2) * size
    reach = np.maximum(np.abs(sides) * size * (0.5 + CONTEXT), FEWEST_PIXELS_ACROSS / 2)
    # The nudge makes a box that one form rounds differently cut the same pixels.
    low = np.floor(middle - reach + 0.01).clip(0, np.maximum(size - FEWEST_PIXELS_ACROSS, 0))
    high = np.ceil(middle + reach - 0.01).clip(np.minimum(low + FEWEST_PIXELS_ACROSS, size), size)
    (left, top), (right, bottom) = low.astype(int), high.astype(int)
    frame = (1.0, 1.0) if crop.stated_size is not None else image.size
    view = corner[0], corner[1], sides[0], sides[1]
    return Cut(image.pixels[top:bottom, left:right].copy(), view, frame, size[0] / size[1])


class Cutter:
    """It decodes an image once for a run of its boxes."""

    def __init__(self, decode: Callable[[Any], Decoded]) -> None:
        self.decode, self.whole = decode, object()
        self.last: Decoded | Exception = Exception()

    def image(self, whole: Any) -> Decoded:
        if whole is not self.whole and whole != self.whole:
            self.whole = whole
            try:
                self.last = self.decode(whole)
            except Exception as error:
                self.last = error
        if isinstance(self.last, Exception):
            raise self.last
        return self.last

    def __call__(self, crop: Crop) -> Cut:
        return cut(crop, self.image(crop.whole))
