"""The detection benchmark's figure: a line for each set of labels, a mark for each method."""

from typing import Any

from matplotlib.figure import Figure

from ghost.bench.scores import OURS
from ghost.presentation.figures.style import ACCENT, MUTED, new_figure, plain

MARKS = {
    OURS: ("o", ACCENT, -0.15),
    "cleanlab": ("s", "#d9822b", 0.15),
    "area under the margin": ("^", MUTED, 0.0),
}


def plot_detection(rows: list[dict[str, Any]]) -> Figure:
    rows = [
        row | {"ratio": row.get("expected_errors", 0) / row["errors"]}
        for row in rows
        if "ap" in row
    ]
    names = list(dict.fromkeys(row["labels"] for row in rows))
    figure = new_figure(11, 1.6 + 0.4 * len(names))
    panels = figure.subplots(1, 3, sharey=True)
    for method, (marker, colour, offset) in MARKS.items():
        own = [row for row in rows if row["method"] == method]
        lines = [names.index(row["labels"]) + offset for row in own]
        for axes, key in zip(panels, ("ap", "f1"), strict=False):
            values, spread = ([row[k] for row in own] for k in (key, f"{key}_sd"))
            label = method if key == "ap" else None
            axes.errorbar(values, lines, xerr=spread, fmt=marker, color=colour, ms=5, label=label)
        if method == OURS:
            panels[2].plot([row["ratio"] for row in own], lines, marker, color=colour)
    panels[2].axvspan(0.75, 1.25, color=ACCENT, alpha=0.1, linewidth=0)
    panels[2].set_xlim(left=0)
    titles = "Average precision", "F1", "Our estimate over the true count"
    for axes, title in zip(panels, titles, strict=True):
        axes.set_xlabel(title)
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(names)), [plain(name, 36) for name in names])
    panels[0].invert_yaxis()
    figure.legend(loc="outside upper center", ncols=len(MARKS), frameon=False)
    return figure
