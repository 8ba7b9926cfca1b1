"""Images in rows, each with a few lines of text under it."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ghost.presentation.figures.style import ACCENT, INK, MUTED, plain

TAG_COLOURS = (MUTED, ACCENT, INK)

# In tiles: an image fills at most a unit square, which `grid_inches` makes one inch wide.
_PITCH = 1.12
_LINE = 0.15
_BELOW = 0.17
_PAIR_GAP = 0.3
_TAG_LIMIT = 17


def grid_inches(
    count: int, columns: int, lines: int, *, pairs: bool = False
) -> tuple[float, float]:
    """The width and height of axes in which `draw_grid` reads well at its default font size."""
    return _left(columns - 1, pairs) + 1, math.ceil(count / columns) * _row_height(lines)


def draw_grid(
    axes: Axes,
    images: Sequence[np.ndarray] | np.ndarray,
    tags: Sequence[Sequence[str]],
    *,
    columns: int,
    aspects: Sequence[float] | np.ndarray | None = None,
    pairs: bool = False,
    colours: Sequence[str] = TAG_COLOURS,
    font_size: float = 7,
) -> None:
    """Draw uint8 images, [H, W] or [H, W, 1 or 3], with `tags[i]` in lines under image i.

    `aspects` are the true widths over heights, `colours` those of the lines, and `pairs` sets
    every two images apart from the next two.
    """
    lines = max(map(len, tags))
    for i, (image, tag) in enumerate(zip(images, tags, strict=True)):
        row, column = divmod(i, columns)
        centre, bottom = _left(column, pairs) + 0.5, row * _row_height(lines) + 1
        aspect = image.shape[1] / image.shape[0] if aspects is None else aspects[i]
        width, height = min(1, aspect), min(1, 1 / aspect)
        extent = (centre - width / 2, centre + width / 2, bottom, bottom - height)
        axes.imshow(image, "gray", vmin=0, vmax=255, extent=extent, interpolation="antialiased")
        for line, text in enumerate(tag):
            axes.text(
                centre,
                bottom + (line + 1) * _LINE - 0.02,
                plain(text, _TAG_LIMIT),
                ha="center",
                size=font_size,
                color=colours[line % len(colours)],
            )
    right, depth = grid_inches(len(tags), columns, lines, pairs=pairs)
    axes.set(xlim=(0, right), ylim=(depth, 0))
    axes.set_axis_off()


def _left(column: int, pairs: bool) -> float:
    return column * _PITCH + (column // 2 * _PAIR_GAP if pairs else 0)


def _row_height(lines: int) -> float:
    return 1 + lines * _LINE + _BELOW
