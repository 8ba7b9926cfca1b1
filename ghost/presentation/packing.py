"""The audit as the page's script reads it: columns and lists, packed as bytes."""

import base64
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ghost.analysis.suspects import WORTH_READING_FROM
from ghost.analysis.verdicts import VERDICTS
from ghost.checks.flaws import FLAWS, flaw_matrix
from ghost.decisions.shifted_ids import shifts_of
from ghost.files.arrow import to_array
from ghost.presentation.groups import joined
from ghost.presentation.table import PageTable
from ghost.results.answers import answers_of, has_answers
from ghost.results.rows import split_names
from ghost.results.store import Store, class_numbers

NO_CHANCE = 65_535
_CLASSES = {"label": "label", "suggested": "suggested", "rival": "rival", "ghost": "ghost_class"}
_CHANCES = {"pWrong": "p_wrong", "pRival": "p_rival", "pGhost": "p_ghost"}


def packed(page: PageTable, rows: np.ndarray) -> dict[str, Any]:
    """Only these rows, in the form that data.js describes."""
    store, places = page.store, np.full(len(page.store), -1)
    places[rows] = np.arange(len(rows))
    lists = {name: places[listed] for name, listed in page.lists.items()}
    return {
        "ids": store.index["id"].take(rows).to_pylist(),
        "answers": _answers(page, rows),
        "classes": store.classes,
        "labels": page.label_names,
        "hasTags": store.has_tags,
        "holdsTwoLabels": store.notes["holds_two_labels"],
        "splits": split_names(store),
        "verdicts": VERDICTS,
        "flaws": FLAWS,
        "stopBelow": WORTH_READING_FROM,
        "isWhole": len(rows) == len(store),
        "hasEveryCopy": bool((lists["copies"] >= 0).all()),
        "hasShiftedIds": any(shifts_of(store)),
        "noun": "box" if store.has_boxes else "image",
        "totals": page.totals,
        "columns": {name: _packed(values[rows]) for name, values in _columns(page).items()},
        "lists": {name: _packed(listed[listed >= 0]) for name, listed in lists.items()},
        "digests": _packed(store.full_digests[rows], "<u8") if store.has_full_digests else None,
    }


def _answers(page: PageTable, rows: np.ndarray) -> list[str]:
    """Each row's votes in words, where several people have answered."""
    if not has_answers(page.labelled):
        return []
    votes = answers_of(page.labelled).described()
    return [votes[row] if row < len(votes) else "" for row in rows.tolist()]


def _columns(page: PageTable) -> dict[str, np.ndarray]:
    store, table = page.store, page.table

    def chances(column: str) -> np.ndarray:
        known = pc.coalesce(table[column], table["p_wrong"].cast(table[column].type))
        return np.nan_to_num(np.ceil(known.to_numpy() * (NO_CHANCE - 1)), nan=NO_CHANCE)

    _, each, counts = np.unique(store.full_digests, return_inverse=True, return_counts=True)
    points = np.zeros((len(store), 2), int)
    if page.feature_map:
        points[page.feature_map.rows] = page.feature_map.points
    return {
        **{n: class_numbers(table[c], page.label_names) + 1 for n, c in _CLASSES.items()},
        **{name: chances(column) for name, column in _CHANCES.items()},
        "split": class_numbers(table["split"], split_names(store)),
        "verdict": class_numbers(table["verdict"], list(VERDICTS)),
        "votes": table["ghost_votes"].fill_null(0).to_numpy(),
        "hits": table["hits"].fill_null(0).to_numpy(),
        "width": store.sizes[:, 0],
        "height": store.sizes[:, 1],
        "flaws": flaw_matrix(table["flaws"]) @ (1 << np.arange(len(FLAWS))),
        "reason": class_numbers(table["reason"], list(FLAWS)) + 1,
        "copies": _group_numbers(page.groups.copies, len(store)),
        "related": _group_numbers(page.groups.related, len(store)),
        "disputed": np.pad(page.groups.is_disputed, (0, len(store) - len(page.labelled))),
        "x": points[:, 0],
        "y": points[:, 1],
        "identical": counts[each],
        **(_box_columns(store) if store.has_boxes else {}),
    }


def _box_columns(store: Store) -> dict[str, np.ndarray]:
    """Each edge's distance from its side of the image."""
    corners, sides = np.split(to_array(store.index["view"]), 2, axis=1)
    edges = (np.hstack([corners, 1 - corners - sides]).clip(0, 1) * NO_CHANCE).round().T
    named = dict(zip(("left", "top", "right", "bottom"), edges, strict=True))
    return named | {
        "scene": store.scenes,
        "aspect": np.ceil(1000 * store.index["aspect"].to_numpy()),
    }


def _packed(values: np.ndarray, kind: str | None = None) -> dict[str, str]:
    values = values.astype(kind or np.min_scalar_type(int(values.max(initial=0))))
    return {"type": values.dtype.name, "bytes": base64.b64encode(values.tobytes()).decode()}


def _group_numbers(groups: list[np.ndarray], count: int) -> np.ndarray:
    """From 1, with 0 for a row that is in none."""
    numbers = np.zeros(count, int)
    numbers[joined(groups)] = np.repeat(np.arange(len(groups)) + 1, [*map(len, groups)])
    return numbers
