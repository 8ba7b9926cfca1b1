"""Masks, regions and proposed boxes, drawn for people to look at."""

import io
from collections.abc import Sequence
from colorsys import hls_to_rgb

import numpy as np
from contourpy import contour_generator
from PIL import Image, ImageColor, ImageDraw

from ghost.images.squares import as_image

HIGHLIGHT = "#ffe100"  # of what is under review, as in scene.css
MASK_OPACITY = 0.45
_COLOURS = (
    *("#38b6ff", "#ff5c5c", "#3ddc6a", "#c77dff", "#ff9f2e", "#19e3d0"),
    *("#ff6ad5", "#7485ff", "#b9835a", "#b7f0a5", "#ffc2d1", "#8fa3ad"),
)
_CONTEXT = 1.6  # a close-up's side over its box's
_SMALLEST_WINDOW = 48
_MOST_IN_A_PALETTE = 255


def class_colours(count: int) -> list[str]:
    """Return a light colour for each class. None of them is yellow."""
    hues = (0.22 + 0.88 * (0.382 * k % 1) for k in range(count))
    more = (hls_to_rgb(hue % 1, 0.55 + k % 3 * 0.1, 0.85) for k, hue in enumerate(hues))
    return [*_COLOURS, *("#" + bytes(round(255 * c) for c in rgb).hex() for rgb in more)][:count]


def mask_layer(
    mask: np.ndarray, colours: Sequence[str], background: int | None, most_side: int
) -> Image.Image:
    """Return the mask in its classes' colours. Void and the background are clear."""
    image = Image.fromarray((mask + 1).astype(np.int32))
    image.thumbnail((most_side, most_side), Image.Resampling.NEAREST, reducing_gap=None)
    numbers = np.asarray(image)
    present = np.flatnonzero(np.bincount(numbers.ravel()))
    palette = np.zeros((len(present), 4), np.uint8)
    for entry, number in zip(palette, present.tolist(), strict=True):
        if number and number - 1 != background:
            entry[:] = ImageColor.getcolor(colours[number - 1], "RGBA")
    places = np.zeros(present[-1] + 1, np.intp)
    places[present] = np.arange(len(present))
    if len(present) > _MOST_IN_A_PALETTE:
        return Image.fromarray(palette[places[numbers]])
    layer = Image.fromarray(places.astype(np.uint8)[numbers])
    layer.putpalette(palette.tobytes(), "RGBA")
    return layer


def as_png(image: Image.Image) -> bytes:
    image.save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def outlines(region: np.ndarray) -> list[np.ndarray]:
    """Return the closed borders of a boolean region, as [points, 2] of x and y."""
    xs, ys = (np.flatnonzero(region.any(axis=axis)) for axis in (0, 1))
    if not len(xs):
        return []
    part = np.pad(region[ys[0] : ys[-1] + 1, xs[0] : xs[-1] + 1], 1)
    lines = contour_generator(z=part, line_type="Separate").lines(0.5)
    return [np.asarray(line) + np.array([xs[0], ys[0]]) - 0.5 for line in lines]


def region_svg(region: np.ndarray) -> bytes:
    """Return a layer that outlines the region, and is sharp at any size."""
    height, width = region.shape
    path = "".join(map(_svg_path, outlines(region)))
    line = 'fill="none" stroke-linejoin="round" vector-effect="non-scaling-stroke"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        f'width="{width}" height="{height}" preserveAspectRatio="none">'
        f'<path d="{path}" {line} stroke="#000a" stroke-width="4"/>'
        f'<path d="{path}" {line} stroke="{HIGHLIGHT}" stroke-width="2"/></svg>'
    ).encode()


def _svg_path(points: np.ndarray) -> str:
    steps = np.diff(points, axis=0)
    turns = np.flatnonzero(np.diff(steps, axis=0).any(axis=1)) + 1
    moves = np.diff(points[[0, *turns]], axis=0).ravel()
    return "M{:g} {:g}l".format(*points[0]) + " ".join(f"{n:g}" for n in moves) + "z"


def windows(boxes: np.ndarray, others: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return for each pair of boxes a part of the image that holds both, square where it can be.

    All are [count, 4] of x, y, width and height. With no box, the window is the whole image.
    """
    pairs = np.stack([boxes, others])
    is_given = pairs[..., 2:].any(axis=2, keepdims=True)
    pairs = np.where(is_given, pairs, pairs[::-1])
    low, high = pairs[..., :2].min(axis=0), (pairs[..., :2] + pairs[..., 2:]).max(axis=0)
    sides = (_CONTEXT * (high - low).max(axis=1, keepdims=True)).clip(min=_SMALLEST_WINDOW)
    sides = np.where(is_given.any(axis=0), np.minimum(sides, sizes), sizes)
    return np.hstack([((low + high - sides) / 2).clip(0, sizes - sides), sides])


class CloseUp:
    """A window of an image, to draw on in the original's pixels."""

    def __init__(self, pixels: np.ndarray, size: np.ndarray, window: np.ndarray, side: int) -> None:
        self.size, self.corner, self.scale = size, window[:2], side / window[2:].max()
        self.edges = np.concatenate([window[:2], window[:2] + window[2:]])
        self.shape = tuple((window[2:] * self.scale).round().clip(min=1).astype(int).tolist())
        self.image = self._cut(as_image(pixels), Image.Resampling.BICUBIC).convert("RGB")

    def _cut(self, whole: Image.Image, resampling: Image.Resampling) -> Image.Image:
        edges = (self.edges / np.tile(self.size, 2)).clip(0, 1) * np.tile(whole.size, 2)
        return whole.resize(self.shape, resampling, tuple(edges))

    def tint(self, layer: Image.Image) -> None:
        """Lay a mask's layer over it."""
        layer = self._cut(layer, Image.Resampling.NEAREST).convert("RGBA")
        self.image.paste(layer, mask=layer.getchannel("A").point(lambda a: a * MASK_OPACITY))

    def trace(
        self, lines: Sequence[np.ndarray], colour: str = HIGHLIGHT, thickness: int = 3
    ) -> None:
        pen = ImageDraw.Draw(self.image)
        for fill, width in (("black", thickness + 2), (colour, thickness)):
            for line in lines:
                pen.line(((line - self.corner) * self.scale).ravel().tolist(), fill, width)

    def frame(self, box: np.ndarray, colour: str = HIGHLIGHT) -> None:
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
        self.trace([box[:2] + corners * box[2:]], colour, thickness=max(3, max(self.shape) // 44))
