"""The views of an ensemble that the paper describes in its text."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from ghost.errors import GhostError
from ghost.paper.ensemble import Ensemble
from ghost.presentation.figures.matrix import draw_matrix
from ghost.presentation.figures.style import (
    ACCENT,
    ALERT,
    add_heading,
    new_axes,
    new_figure,
    plain,
    save,
)
from ghost.presentation.selection import MOST_CLASSES_IN_A_SQUARE

THRESHOLDS = (0.05, 0.1, 0.2, 0.3)


def plot_analyses(folder: Path) -> None:
    ensemble = Ensemble.open(folder)
    classes, ghosts, notes = ensemble.store.classes, ensemble.ghosts, ensemble.notes
    if not 2 < len(classes) <= MOST_CLASSES_IN_A_SQUARE:
        raise GhostError(f"these figures need 3 to {MOST_CLASSES_IN_A_SQUARE} classes")
    seeds, threshold, name = notes["seeds"], notes["threshold"], plain(notes["name"], 40)

    def finish(file: str, axes: Axes, title: str, caption: str) -> None:
        add_heading(axes, f"{title}: {name}", caption)
        save(axes, folder / "analysis" / f"{file}.png")

    axes = _bars(ghosts.distinct, 1, min(seeds, len(classes) - 1), "Different ghost classes")
    finish(
        "ghost_classes",
        axes,
        "Agreement",
        f"How many ghost classes an image gets in {seeds} seeds.",
    )

    axes = _bars(ghosts.hits[ensemble.counted(threshold)], 0, seeds, "Hits")
    finish("hits", axes, "Hits", f"Of the images in the matrix: seeds under {threshold:g}.")

    axes = new_axes(*[0.55 * max(len(classes), 7)] * 2)
    draw_matrix(axes, ensemble.matrix(np.inf), classes)
    caption = (
        f"{ghosts.unanimous.sum():,} images have one ghost class in every seed, at any distance."
    )
    finish("unanimous", axes, "Unanimous pairs", caption)

    axes = new_axes(6, 3.6)
    if ghosts.unanimous.any():
        points = ghosts.mean[ghosts.unanimous], ghosts.std[ghosts.unanimous]
        cells = axes.hexbin(*points, gridsize=60, bins="log", mincnt=1, cmap="viridis_r", lw=0.1)
        axes.figure.colorbar(cells, label="Images")
    axes.axvline(threshold, color=ALERT, linewidth=1)
    axes.set(xlabel="Mean ghost distance", ylabel="Standard deviation over seeds")
    finish("spread", axes, "Mean against spread", "Unanimous images. The line is the threshold.")

    _plot_thresholds(ensemble, name, folder / "analysis" / "thresholds.png")


def _bars(values: np.ndarray, lowest: int, highest: int, label: str) -> Axes:
    axes, ticks = new_axes(7, 3), np.arange(lowest, highest + 1)
    bars = axes.bar(ticks, np.bincount(values, minlength=highest + 1)[lowest:], color=ACCENT)
    axes.bar_label(bars, fmt="{:,.0f}", size=7)
    axes.locator_params(integer=True)
    axes.set(xlabel=label, ylabel="Images")
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _plot_thresholds(ensemble: Ensemble, name: str, path: Path) -> None:
    classes = ensemble.store.classes
    figure = new_figure(*[1.15 * max(len(classes), 7)] * 2)
    matrices = [ensemble.matrix(threshold) for threshold in THRESHOLDS]
    for axes, threshold, counts in zip(
        figure.subplots(2, 2).flat, THRESHOLDS, matrices, strict=True
    ):
        draw_matrix(
            axes, counts, classes, largest=matrices[-1].max(), colour_bar=False, font_size=8
        )
        axes.set_title(f"Under {threshold:g}: {counts.sum():,} images")
    figure.suptitle(f"The sanity matrix at other thresholds: {name}")
    save(figure, path)
