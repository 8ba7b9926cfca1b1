"""The proof of concept's table, and Figures 5 and 6."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes

from ghost.files.arrow import read_arrow, to_array
from ghost.files.csv_out import write_csv
from ghost.files.matrix import read_matrix
from ghost.kernels.loss.reference import HIT, MISS
from ghost.paper.relabel import VARIANTS, Relabelling
from ghost.presentation.figures.grid import draw_grid, grid_inches
from ghost.presentation.figures.style import (
    ACCENT,
    ALERT,
    INK,
    MUTED,
    add_heading,
    new_axes,
    new_figure,
    plain,
    save,
)
from ghost.results import layout


def write_proof(case: Relabelling, seeds: int, out: Path) -> None:
    """Write poc.csv, poc_seeds.png and poc_reconstructions.png in `out`."""
    write_distances(case, seeds, out)
    _plot_reconstructions(case, out / "poc_reconstructions.png")


def write_distances(case: Relabelling, seeds: int, out: Path) -> None:
    """Write poc.csv and poc_seeds.png, which need no run with a decoder."""
    distances = {ghosts: _read_distances(case, ghosts, seeds) for ghosts in VARIANTS}
    _plot_seeds(case, distances, out / "poc_seeds.png")
    rows = [
        _summary(case, image, ghosts, values[:, image])
        for image in range(len(case.rows))
        for ghosts, values in distances.items()
    ]
    write_csv(out / "poc.csv", pa.Table.from_pylist(rows))


def _read_distances(case: Relabelling, ghosts: str, seeds: int) -> np.ndarray:
    """Return distances [seeds, relabelled images, classes]."""
    runs = [read_arrow(case.path(ghosts, False, seed))[0] for seed in range(seeds)]
    return np.stack([to_array(run["distance"]).reshape(len(case.rows), -1) for run in runs])


def _summary(
    case: Relabelling, image: int, ghosts: str, distances: np.ndarray
) -> dict[str, object]:
    label, truth = case.labels[image], case.truths[image]
    others = np.where(np.arange(distances.shape[1]) == label, np.inf, distances)
    return {
        "ghosts": ghosts,
        "id": case.store.index["id"][int(case.rows[image])].as_py(),
        "truth": case.store.classes[truth],
        "label": case.store.classes[label],
        "seeds": len(distances),
        "ghost_is_truth": int((others.argmin(axis=1) == truth).sum()),
        "label_distance": float(distances[:, label].mean()),
        "truth_distance": float(distances[:, truth].mean()),
    }


def _plot_seeds(case: Relabelling, distances: dict[str, np.ndarray], path: Path) -> None:
    """Draw the chosen image in each seed, and below it each other image's mean over the seeds."""
    lines, names = 1 + (len(case.rows) > 1), [plain(name, 20) for name in case.store.classes]
    label, truth = case.labels[0], case.truths[0]
    figure = new_figure(10, 0.8 + 2.8 * lines)
    panels = figure.subplots(lines, len(VARIANTS), sharey=True, squeeze=False)
    for column, (ghosts, values) in zip(panels.T, distances.items(), strict=True):
        seeds = len(values)
        _draw_distances(column[0], values[:, 0], np.full(seeds, label), np.full(seeds, truth))
        column[0].set(title=VARIANTS[ghosts], xlabel="Seed")
        for axes in column[1:]:
            _draw_distances(axes, values[:, 1:].mean(axis=0), case.labels[1:], case.truths[1:])
            axes.set_xlabel("Other relabelled image (mean over seeds)")
    for axes in panels[:, 0]:
        axes.set_ylabel("Distance to the centre")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.suptitle(
        f"A {names[truth]} labelled {names[label]}, in each seed. "
        "Dashes mark the hit and miss zones."
    )
    save(figure, path)


def _draw_distances(axes: Axes, values: np.ndarray, labels: np.ndarray, truths: np.ndarray) -> None:
    places, others = np.arange(len(values)), values.copy()
    others[places, labels] = others[places, truths] = np.nan
    axes.plot(others, ".", color=MUTED, alpha=0.3)
    axes.plot(values[places, labels], "s", color=ALERT, label="wrong label")
    axes.plot(values[places, truths], "o", color=ACCENT, label="true class")
    for edge in (HIT, MISS):
        axes.axhline(edge, color=MUTED, linewidth=0.8, linestyle="--")
    axes.set(xlim=(-0.7, len(values) - 0.3), ylim=(0, 2))
    axes.locator_params("x", integer=True, min_n_ticks=1)


def _plot_reconstructions(case: Relabelling, path: Path) -> None:
    shape = read_matrix(case.store.folder / layout.INPUTS).shape[1:]
    images, tags = [case.store.images[case.rows[0]]], [("the image", "")]
    for vector in (case.labels[0], case.truths[0]):
        for ghosts in VARIANTS:
            rebuilt = to_array(read_arrow(case.path(ghosts, True, 0))[0]["reconstruction"])
            images.append(rebuilt[vector].reshape(shape))
            tags.append((f"vector {case.store.classes[vector]}", f"ghosts: {ghosts}"))
    axes = new_axes(*grid_inches(len(images), len(images), 2))
    draw_grid(axes, images, tags, columns=len(images), colours=(INK, MUTED))
    add_heading(
        axes,
        "Reconstructions of the relabelled image",
        "From the vector of its wrong label, then from that of its true class.",
    )
    save(axes, path)
