"""Counts by class pair, as a square or as a ranking."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ghost.direction import pointing
from ghost.presentation.figures.style import ACCENT, INK, MUTED, RULE, plain

# The palest blues are left out, so that a count of 1 differs from an empty cell.
_BLUES = ListedColormap(colormaps["Blues"](np.linspace(0.12, 0.95, 256)))
_NAME_LIMIT = 28


def draw_matrix(
    axes: Axes,
    counts: np.ndarray,
    classes: Sequence[str],
    *,
    largest: int | None = None,
    colour_bar: bool = True,
    font_size: float = 9,
) -> None:
    """Draw `counts[ghost class, given label]` on a logarithmic scale that ends at `largest`."""
    scale = LogNorm(1, max(10, largest or counts.max()))
    image = axes.imshow(
        np.ma.masked_equal(counts, 0), cmap=_BLUES, norm=scale, interpolation="nearest"
    )
    for row, column in zip(*np.nonzero(counts), strict=True):
        count = counts[row, column]
        colour = "white" if scale(count) > 0.55 else INK
        axes.text(column, row, f"{count:,}", ha="center", va="center", size=font_size, c=colour)
    ticks = np.arange(len(classes))
    for k in ticks[counts.diagonal() == 0]:
        axes.add_patch(Rectangle((k - 0.5, k - 0.5), 1, 1, color="#f0f1f3", linewidth=0))

    names = [plain(name, _NAME_LIMIT) for name in classes]
    axes.set_xticks(ticks, names)
    if max(map(len, names)) > 4:
        for label in axes.get_xticklabels():
            label.set(rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(ticks, names)
    axes.set_xticks(ticks[1:] - 0.5, minor=True)
    axes.set_yticks(ticks[1:] - 0.5, minor=True)
    axes.grid(which="minor", color=RULE, linewidth=0.6)
    axes.tick_params(which="both", length=0, labelsize=font_size, labelcolor=INK)
    axes.spines[:].set_color(RULE)
    axes.set_xlabel("Given label", color=MUTED)
    axes.set_ylabel("Ghost class", color=MUTED)
    if colour_bar:
        bar = axes.figure.colorbar(
            image,
            cax=axes.inset_axes((1.03, 0, 0.025, 1)),
            ticks=LogLocator(subs=(1, 3)),
            format="{x:,.0f}",
        )
        bar.set_label("Images (log scale)", color=MUTED, size=font_size)
        bar.ax.yaxis.set_minor_locator(NullLocator())
        bar.ax.tick_params(labelsize=font_size - 1, color=RULE, labelcolor=MUTED)
        bar.ax.spines[:].set_visible(False)


def draw_top_pairs(
    axes: Axes, labels: Sequence[str], ghost_classes: Sequence[str], counts: Sequence[int]
) -> None:
    """One bar for each pair, the first on top."""
    rows = np.arange(len(counts))
    bars = axes.barh(rows, counts, color=ACCENT, height=0.7)
    axes.bar_label(bars, fmt="{:,.0f}", padding=3, size=9, color=INK)
    pairs = zip(labels, ghost_classes, strict=True)
    axes.set_yticks(
        rows, [pointing(plain(a, _NAME_LIMIT), plain(b, _NAME_LIMIT), "  →  ") for a, b in pairs]
    )
    axes.set_ylim(len(counts) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.tick_params(length=0, labelsize=9, labelcolor=INK)
    axes.spines[:].set_color(RULE)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Images", color=MUTED)
