"""The proof of concept's table, and Figures 5 and 6."""

from pathlib import Path

import numpy as np
import pyarrow as pa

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
    distances = {
        ghosts: np.stack(
            [to_array(read_arrow(case.path(ghosts, False, s))[0]["distance"]) for s in range(seeds)]
        )
        for ghosts in VARIANTS
    }
    _plot_seeds(case, distances, out / "poc_seeds.png")
    _plot_reconstructions(case, out / "poc_reconstructions.png")
    rows = [_summary(case, ghosts, values) for ghosts, values in distances.items()]
    write_csv(out / "poc.csv", pa.Table.from_pylist(rows))


def _summary(case: Relabelling, ghosts: str, distances: np.ndarray) -> dict[str, object]:
    others = np.where(np.arange(distances.shape[1]) == case.label, np.inf, distances)
    return {
        "ghosts": ghosts,
        "id": case.store.index["id"][case.row].as_py(),
        "truth": case.store.classes[case.truth],
        "label": case.store.classes[case.label],
        "seeds": len(distances),
        "ghost_is_truth": int((others.argmin(axis=1) == case.truth).sum()),
        "label_distance": float(distances[:, case.label].mean()),
        "truth_distance": float(distances[:, case.truth].mean()),
    }


def _plot_seeds(case: Relabelling, distances: dict[str, np.ndarray], path: Path) -> None:
    figure, names = new_figure(10, 3.6), [plain(name, 20) for name in case.store.classes]
    panels = figure.subplots(1, len(VARIANTS), sharey=True)
    for axes, (ghosts, values) in zip(panels, distances.items(), strict=True):
        others = np.delete(values, [case.label, case.truth], axis=1)
        axes.plot(others, ".", color=MUTED, alpha=0.3)
        axes.plot(
            values[:, case.label], "s", color=ALERT, label=f"given label, {names[case.label]}"
        )
        axes.plot(
            values[:, case.truth], "o", color=ACCENT, label=f"true class, {names[case.truth]}"
        )
        for edge in (HIT, MISS):
            axes.axhline(edge, color=MUTED, linewidth=0.8, linestyle="--")
        axes.set(title=VARIANTS[ghosts], xlabel="Seed", ylim=(0, 2))
        axes.locator_params("x", integer=True)
    panels[0].set_ylabel("Distance to the centre")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.suptitle("The relabelled image in each seed. Dashes mark the hit and miss zones.")
    save(figure, path)


def _plot_reconstructions(case: Relabelling, path: Path) -> None:
    shape = read_matrix(case.store.folder / layout.INPUTS).shape[1:]
    images, tags = [case.store.images[case.row]], [("the image", "")]
    for vector in (case.label, case.truth):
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
