"""The report's charts, as matplotlib figures."""

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure

from ghost.presentation.charts import Bars, FeatureMap
from ghost.presentation.figures.fonts import add_fallback_fonts
from ghost.presentation.figures.style import MUTED, new_figure, plain

COLOURS = {"wrong": "#c4472b", "doubtful": "#e8935a", "ambiguous": "#d9c58a"}
COLOURS |= {"train": "#3f7cc4", "val": "#9a82cf", "test": "#6bb38a"}
MOST_IN_A_LEGEND = 12


def bars_figure(bars: Bars, title: str) -> Figure:
    figure = new_figure(7, 1.4 + 0.2 * len(bars.counts))
    axes, ends = figure.add_subplot(), np.zeros(len(bars.counts))
    places = np.arange(len(ends))
    for part in bars.series:
        counts = np.array([counts[part] for counts in bars.counts.values()])
        axes.barh(places, counts, left=ends, label=plain(part), color=COLOURS.get(part))
        ends = ends + counts
    axes.set_yticks(places, [plain(name, 36) for name in bars.counts], size=8)
    axes.set_ylim(max(len(ends), 1) - 0.4, -0.6)
    axes.locator_params(axis="x", integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    return _finished(figure, axes, title, plain(bars.caption), has_legend=bool(bars.series))


def map_figure(feature_map: FeatureMap, table: pa.Table) -> Figure:
    figure, classes = new_figure(8, 5.4), feature_map.by_class(table)
    axes = figure.add_subplot(xticks=[], yticks=[])
    for number, (name, points) in enumerate(classes.items()):
        colour = hsv_to_rgb(((0.57 + 0.382 * number) % 1, 0.65 - number % 3 * 0.12, 0.85))
        label = plain(name, 24) if len(classes) <= MOST_IN_A_LEGEND else None
        axes.scatter(points[:, 0], points[:, 1], s=10, color=colour, linewidths=0, label=label)
    x, y = feature_map.suspects(table).T
    axes.scatter(x, y, s=5, color="black", label="wrong or doubtful")
    axes.invert_yaxis()
    caption = "Like images lie together. Colours are labels."
    return _finished(figure, axes, "Map of the features", caption, has_legend=True)


def _finished(figure: Figure, axes: Axes, title: str, caption: str, has_legend: bool) -> Figure:
    axes.set_title(title, loc="left", weight="bold")
    axes.set_xlabel(caption, color=MUTED, size=8)
    if has_legend:
        figure.legend(loc="outside right upper", frameon=False, fontsize=8)
    add_fallback_fonts(figure)
    return figure
