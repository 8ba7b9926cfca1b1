"""The detection benchmark's figure: a line for each set of labels, a mark for each method."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ghost.bench.scores import OURS
from ghost.presentation.figures.style import ACCENT, INK, MUTED, new_figure, plain

MARKS = {
    OURS: ("o", ACCENT, -0.15),
    "cleanlab": ("s", "#d9822b", 0.15),
    "area under the margin": ("^", MUTED, 0.0),
}


def plot_detection(rows: list[dict[str, Any]]) -> Figure:
    bounded = [row for row in rows if "low" in row]
    names = [row["labels"] for row in bounded]
    figure = new_figure(11, 1.6 + 0.35 * len(names))
    panels = figure.subplots(1, 3, sharey=True)
    for method, (marker, colour, offset) in MARKS.items():
        scored = [r for r in rows if r["method"] == method and "ap" in r and r["labels"] in names]
        lines = [names.index(row["labels"]) + offset for row in scored]
        for axes, key in zip(panels, ("ap", "f1"), strict=False):
            values, spread = ([row[k] for row in scored] for k in (key, f"{key}_sd"))
            label = method if key == "ap" else None
            axes.errorbar(values, lines, xerr=spread, fmt=marker, color=colour, ms=5, label=label)
    _plot_bounds(panels[2], bounded)
    for axes, title in zip(panels, ("Average precision", "F1", "Wrong labels"), strict=True):
        axes.set_xlabel(title)
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(names)), [plain(name, 36) for name in names])
    panels[0].invert_yaxis()
    figure.legend(loc="outside upper center", ncols=len(MARKS) + 2, frameon=False)
    return figure


def _plot_bounds(axes: Axes, rows: list[dict[str, Any]]) -> None:
    low, high, truth = ([r[key] / r["images"] for r in rows] for key in ("low", "high", "errors"))
    lines = range(len(rows))
    axes.hlines(lines, low, high, ACCENT, linewidth=5, alpha=0.4, label="our bounds, unaided")
    axes.plot(truth, lines, "|", color=INK, ms=11, mew=2, label="the truth")
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))


def plot_average_precision(rows: list[dict[str, Any]], case: str, counted: str) -> Figure:
    """Draw ours beside cleanlab's, on a line for each set and each value of the column `case`."""
    scored = [row for row in rows if "ap" in row]
    lines = list(dict.fromkeys((row["set"], row[case]) for row in scored))
    figure = new_figure(7.5, 1.4 + 0.35 * len(lines))
    axes = figure.subplots()
    for method in (OURS, "cleanlab"):
        marker, colour, offset = MARKS[method]
        selected = [row for row in scored if row["method"] == method]
        places = [lines.index((row["set"], row[case])) + offset for row in selected]
        axes.plot([row["ap"] for row in selected], places, marker, color=colour, ms=5, label=method)
    axes.set_yticks(range(len(lines)), [": ".join(line) for line in lines])
    axes.set(xlabel=f"Average precision over {counted}", xlim=(0, 1.02))
    axes.invert_yaxis()
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure
