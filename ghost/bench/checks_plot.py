"""The figure of the checks' benchmark."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ghost.bench.check_scores import Row
from ghost.bench.faults import EDITS, FLAWS
from ghost.bench.scores import OURS
from ghost.presentation.figures.style import ACCENT, MUTED, new_figure

COLOURS = {OURS: ACCENT, "cleanvision": MUTED, "Datalab": "#c9a227"}
COPIES = ("recall", "precision", *(edit.__name__ for edit in EDITS))
OTHERS = (*(flaw.__name__ for flaw in FLAWS), "untouched_flagged", "stranger_ap")


def plot_checks(rows: list[Row], hardware: str) -> Figure:
    cases = {row["case"]: [r for r in rows if r["case"] == row["case"]] for row in rows}
    panels = [
        (f"Copies: {case}", rows_of, COPIES)
        for case, rows_of in cases.items()
        if "recall" in rows_of[0]
    ]
    panels.insert(1, ("Flaws and strangers: grocery", cases["grocery"], OTHERS))
    figure = new_figure(10, 1 + 2.4 * len(panels))
    for axes, panel in zip(figure.subplots(len(panels)), panels, strict=True):
        _bars(axes, *panel)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    notes = [
        f"The checks take {rows[0]['cpu_seconds']:.0f} CPU seconds of the grocery audit.",
        "The peers are tuned on the truth.",
        *(
            f"Digits saved at five angles: {row['found']} of {row['errors']} wrong labels found, "
            f"and {row['false']} false."
            for row in cases.get("augmented digits", ())
        ),
        hardware,
    ]
    figure.supxlabel("\n".join(notes), fontsize=10)
    return figure


def _bars(axes: Axes, title: str, rows: list[Row], names: tuple[str, ...]) -> None:
    for offset, row in enumerate(rows, -1):
        places = [place for place, name in enumerate(names) if name in row]
        values, method = [row[names[place]] for place in places], row["method"]
        bars = axes.bar(
            np.add(places, 0.29 * offset), values, 0.29, color=COLOURS[method], label=method
        )
        axes.bar_label(
            bars, fmt=lambda x: f"{x:.{3 if 0 < x < 0.02 else 2}f}".removeprefix("0"), fontsize=7
        )
    axes.set_xticks(range(len(names)), [n.replace("_ap", " AP").replace("_", " ") for n in names])
    axes.set(ylim=(0, 1.12), yticks=(0, 0.5, 1))
    axes.set_title(title, loc="left")
    axes.spines[["top", "right"]].set_visible(False)
