"""The figures of a result folder."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes

from ghost.analysis.sanity import nearest_candidates, sanity_cells
from ghost.analysis.suspects import suspect_rows
from ghost.presentation.figures.grid import TAG_COLOURS, draw_grid, grid_inches
from ghost.presentation.figures.matrix import draw_matrix, draw_top_pairs
from ghost.presentation.figures.style import (
    ACCENT,
    ALERT,
    INK,
    MUTED,
    add_heading,
    new_axes,
    plain,
    save,
    statement,
)
from ghost.presentation.selection import MOST_CLASSES_IN_A_SQUARE, by_hits, sanity_rows
from ghost.results import layout
from ghost.results.readers import read_audit, read_result
from ghost.results.store import Store, class_numbers

TOP_PAIRS = 30
COLUMNS = 10
GRID_IMAGES = 80
SUSPECT_IMAGES = 60
TWIN_PAIRS = 24
NEAREST_IMAGES = 20

_VOID = (
    "With two classes the ghost rule is void: the only other class is always the ghost, so the "
    "counts would mean nothing. The search for wrong labels still works: see suspects.png."
)


def sanity_figure(folder: Path) -> Axes:
    table, notes = read_result(Store.open(folder), layout.GHOSTS)
    classes, cells = notes["classes"], sanity_cells(table)
    title = _title("Sanity matrix", notes)
    if len(classes) == 2 or not len(cells):
        return _without_a_matrix(folder, table, notes, title)
    counts = cells["count"].to_numpy()
    trained = table["split"].to_pylist().count("train")
    caption = f"{counts.sum():,} of {trained:,} training images have {_rule(notes)}."
    if len(classes) <= MOST_CLASSES_IN_A_SQUARE:
        square = np.zeros((len(classes), len(classes)), dtype=np.int64)
        square[tuple(class_numbers(cells[c], classes) for c in ("ghost_class", "label"))] = counts
        side = max(3.5, len(classes) * max(0.5, 0.1 * len(f"{counts.max():,}")))
        axes = new_axes(side, side)
        draw_matrix(axes, square, classes)
    else:
        top = cells.slice(0, TOP_PAIRS).to_pydict()
        axes = new_axes(5, 0.25 * len(top["count"]) + 0.1)
        draw_top_pairs(axes, top["label"], top["ghost_class"], top["count"])
        caption += (
            f" Given label → ghost class, for the largest {len(top['count'])} of {len(cells):,}"
            f" pairs among {len(classes):,} classes; sanity.csv has them all."
        )
    add_heading(axes, title, caption)
    return axes


def grid_figure(folder: Path) -> Axes:
    table, notes = read_result(Store.open(folder), layout.GHOSTS)
    counted = sanity_rows(table)
    title = _title("Images in the sanity matrix", notes)
    if len(notes["classes"]) == 2 or not len(counted):
        return _without_a_matrix(folder, table, notes, title)
    rows = by_hits(table, counted[:GRID_IMAGES])
    tags = [
        (f"{row['hits']}/{notes['seeds']} hits", row["ghost_class"], row["label"])
        for row in table.take(rows).to_pylist()
    ]
    which = f"All {len(rows)}"
    if len(rows) < len(counted):
        which = f"{len(rows)} of {len(counted):,}, the strongest of each cell in turn"
    axes = _stored_grid(folder, rows, tags)
    add_heading(
        axes,
        title,
        f"{which}, most hits first. Under each: hits (seeds with a ghost distance under "
        f"{notes['threshold']:g}), the ghost class in blue, the given label in black.",
    )
    return axes


def suspects_figure(folder: Path) -> Axes:
    table, notes = read_audit(Store.open(folder))
    flagged = suspect_rows(table)
    title = _title("Suspect labels", notes)
    if not len(flagged):
        judged = len(table) - table["verdict"].to_pylist().count("not_judged")
        return statement(
            title, f"No image was flagged; {judged:,} of {len(table):,} could be judged."
        )
    rows = flagged[:SUSPECT_IMAGES]
    tags = [
        (
            f"{row['verdict'].replace('_', ' ')}, {row['p_wrong']:.2f}",
            row["label"],
            _other_class(row),
        )
        for row in table.take(rows).to_pylist()
    ]
    axes = _stored_grid(folder, rows, tags, colours=(MUTED, INK, ACCENT))
    add_heading(
        axes,
        title,
        f"{len(rows)} of {len(flagged):,} flagged images, worst first. Under each: the verdict and "
        "the chance that the label is wrong, the given label in black, in blue the "
        "suggestion (→) or a second class that fits (or).",
    )
    return axes


TWIN_KINDS = {
    "different_labels": "labels differ",
    "across_splits": "across splits",
    "same_split": "in one split",
}


def twins_figure(folder: Path) -> Axes:
    store = Store.open(folder)
    table, notes = read_result(store, layout.TWINS)
    title = _title("Copies and related images", notes)
    if not len(table):
        return statement(title, "No image has a copy.")
    # Each kind gets an equal part of the room, so that many of one do not hide the others.
    kinds = table["kind"].to_numpy()
    turn = np.zeros(len(table), dtype=np.int64)
    for kind in set(kinds):
        turn[kinds == kind] = np.arange((kinds == kind).sum())
    shown = table.take(np.sort(np.argsort(turn, kind="stable")[:TWIN_PAIRS])).to_pylist()
    rows, tags = [], []
    for pair in shown:
        why = TWIN_KINDS[pair["kind"]]
        for side, remark in zip("ab", (why, pair["relation"]), strict=True):
            rows.append(pair[f"row_{side}"])
            tags.append((pair[f"label_{side}"], pair[f"id_{side}"], remark))
    images = store.images_store if store.notes["whole_images"] else store
    axes = _stored_grid(
        images.folder, np.array(rows), tags, colours=(INK, MUTED, ALERT), pairs=True
    )
    add_heading(
        axes,
        title,
        f"{len(shown)} of {len(table):,} pairs, side by side: those with different labels, then "
        "those in different splits, then the rest. twins.csv has them all.",
    )
    return axes


FIGURES: dict[str, Callable[[Path], Axes]] = {
    "sanity": sanity_figure,
    "grid": grid_figure,
    "suspects": suspects_figure,
    "twins": twins_figure,
}


def plot(name: str, folder: Path) -> Path:
    """Write `folder/<name>.png`, whatever the user's matplotlibrc says."""
    path = folder / f"{name}.png"
    with matplotlib.style.context("default"):
        save(FIGURES[name](folder), path)
    return path


def _other_class(row: dict) -> str:
    if row["suggested"] != row["label"]:
        return f"→ {row['suggested']}"
    return f"or {row['rival']}" if row["verdict"] == "ambiguous" else ""


def _title(subject: str, notes: Mapping[str, Any]) -> str:
    return f"{subject}: {plain(notes['name'], 40)}"


def _rule(notes: dict) -> str:
    seeds = "the one seed" if notes["seeds"] == 1 else f"all {notes['seeds']} seeds"
    return f"the same ghost class in {seeds}, at a mean distance under {notes['threshold']:g}"


def _without_a_matrix(folder: Path, table: pa.Table, notes: dict, title: str) -> Axes:
    """Why there is none, and the images that came nearest."""
    if len(notes["classes"]) == 2:
        return statement(title, _VOID)
    warnings = [line for line in notes["findings"] if line.startswith("Warning")]
    why = " ".join([f"The matrix is empty: no training image has {_rule(notes)}.", *warnings])
    agreed = nearest_candidates(table, notes["seeds"])
    if not len(rows := agreed[:NEAREST_IMAGES]):
        return statement(title, f"{why} The seeds agree on no image's ghost class.")
    tags = [
        (f"{row['ghost_mean']:.2f}", row["ghost_class"], row["label"])
        for row in table.take(rows).to_pylist()
    ]
    axes = _stored_grid(folder, rows, tags)
    add_heading(
        axes,
        title,
        f"{why} The seeds agree on {len(agreed):,}, and these come nearest. Under each: the mean "
        "ghost distance, the ghost class in blue, the given label in black.",
    )
    return axes


def _stored_grid(
    folder: Path,
    rows: np.ndarray,
    tags: Sequence[Sequence[str]],
    *,
    colours: Sequence[str] = TAG_COLOURS,
    pairs: bool = False,
) -> Axes:
    store = Store.open(folder)
    width, height = (store.index[name].to_numpy()[rows] for name in ("width", "height"))
    columns = min(COLUMNS - 2 * pairs, max(6, len(rows)))
    axes = new_axes(*grid_inches(len(rows), columns, len(tags[0]), pairs=pairs))
    images, aspects = store.pictures(rows), width / height
    draw_grid(axes, images, tags, columns=columns, aspects=aspects, pairs=pairs, colours=colours)
    return axes
