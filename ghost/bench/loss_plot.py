"""The figure of the loss benchmark: time, speed-up and memory against the batch size."""

import textwrap
from pathlib import Path
from typing import Any

import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, NullLocator

from ghost.bench.loss_paths import COMPILED, COPY, CPU, EAGER, LEAN, LEAN_COMPILED, TRITON
from ghost.files.atomic import atomic

COLOURS = {
    COPY: "#AAAAAA",
    EAGER: "#E69F00",
    LEAN: "#D55E00",
    COMPILED: "#009E73",
    LEAN_COMPILED: "#56B4E9",
    CPU: "#0072B2",
    TRITON: "#CC79A7",
}
STYLES: dict[str, dict[str, Any]] = {
    "fp32": {"linestyle": "-", "marker": "o", "markersize": 4},
    "bf16": {"linestyle": "--", "marker": "s", "markersize": 4, "markerfacecolor": "white"},
}
PANELS = {
    "median_ms": "time, ms (median, quartiles)",
    "vs_eager": "speed-up over the faster eager",
    "peak_mib": "peak extra memory, MiB",
}


def _draw_panel(axes: Axes, rows: list[dict[str, Any]], column: str) -> None:
    for name, colour in COLOURS.items():
        if column != "median_ms" and name == COPY:
            continue  # it takes no memory, and its speed-up would flatten the others
        for dtype, style in STYLES.items():
            line = [row for row in rows if (row["implementation"], row["dtype"]) == (name, dtype)]
            x, y, low, high = (
                [row[key] for row in line if row[column] is not None]
                for key in ("batch", column, "q1_ms", "q3_ms")
            )
            axes.plot(x, y, color=colour, linewidth=3 if name == COPY else 1.3, **style)
            if column == "median_ms":
                axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yscale("log")
    steps = (1, 2, 5) if column == "vs_eager" else (1,)
    axes.yaxis.set_major_locator(LogLocator(subs=steps, numticks=10))
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.25)


def plot_loss_benchmark(path: Path, table: pa.Table, hardware: str, notes: list[str]) -> None:
    rows = [row for row in table.to_pylist() if not row["left_out"]]
    class_counts = sorted({row["classes"] for row in rows})
    batches = sorted({row["batch"] for row in rows})
    figure = Figure(figsize=(11, 10), layout="constrained")
    grid = figure.subplots(len(PANELS), len(class_counts), sharex=True, sharey="row", squeeze=False)
    for panels, (column, title) in zip(grid, PANELS.items(), strict=True):
        for axes, classes in zip(panels, class_counts, strict=True):
            _draw_panel(axes, [row for row in rows if row["classes"] == classes], column)
        panels[0].set_ylabel(title)
    for top, bottom, classes in zip(grid[0], grid[-1], class_counts, strict=True):
        top.set_title(f"{classes:,} classes")
        bottom.set_xticks(batches, [f"{batch:,}" for batch in batches], fontsize=8)
        bottom.set_xlabel("batch size")

    timed = {row["implementation"] for row in rows}
    handles = [Line2D([], [], color=c, label=name) for name, c in COLOURS.items() if name in timed]
    handles += [Line2D([], [], color="black", label=name, **s) for name, s in STYLES.items()]
    figure.legend(handles=handles, loc="outside right center", frameon=False)
    figure.suptitle(f"Ghost loss, forward and backward, n = {rows[0]['n']}, on {hardware}")
    figure.supxlabel("\n".join(textwrap.fill(note, 140) for note in notes), fontsize=9)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=130)
