"""The audit as the page's script reads it: columns and lists, packed as bytes."""

import base64
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ghost.analysis.suspects import WORTH_READING_FROM
from ghost.analysis.verdicts import VERDICTS
from ghost.checks.flaws import FLAWS, flaw_matrix
from ghost.decisions.shifted_ids import shifts_of
from ghost.presentation.groups import joined
from ghost.presentation.scenes import Scenes
from ghost.presentation.table import PageTable
from ghost.results.answers import answers_of, has_answers
from ghost.results.proposal_decisions import MOVABLE, WHOLE_MASK_KINDS, WITH_A_CLASS
from ghost.results.reviewed_proposals import PROPOSED_KINDS
from ghost.results.rows import split_names
from ghost.results.store import class_numbers

NO_CHANCE = 65_535
KINDS = [
    {
        "name": name,
        "hasClass": name in WITH_A_CLASS,
        "isMovable": name in MOVABLE,
        "isOfAWholeMask": name in WHOLE_MASK_KINDS,
    }
    for name in PROPOSED_KINDS
]
_BOX = ("boxX", "boxY", "boxWidth", "boxHeight")
_CLASSES = {"label": "label", "suggested": "suggested", "rival": "rival", "ghost": "ghost_class"}
_CHANCES = {"pWrong": "p_wrong", "pRival": "p_rival", "pGhost": "p_ghost"}


def packed(page: PageTable, rows: np.ndarray) -> dict[str, Any]:
    """Only these rows, in the form that data.js describes."""
    store, places = page.store, np.full(len(page), -1)
    places[rows] = np.arange(len(rows))
    lists = {name: places[listed] for name, listed in page.lists.items()}
    columns = {name: values[rows] for name, values in _columns(page).items()}
    if page.scenes:  # these two hold rows, which get their new places
        columns |= {name: np.append(0, places + 1)[columns[name]] for name in ("image", "subject")}
    mask_classes, parts = _mask_classes(page, rows)
    columns |= parts
    return {
        "ids": page.ids.take(rows).to_pylist(),
        "firstImage": int(np.searchsorted(rows, len(store))),
        "firstProposal": int(np.searchsorted(rows, page.first_proposal)),
        "isOfMasks": store.has_masks,
        "knowsSizes": not page.scenes or page.scenes.images is not None,
        "colours": [*page.colours.items()],
        "maskClasses": page.mask_classes,
        "background": _background(page),
        "kinds": KINDS,
        "remarks": _remarks(page, rows),
        "answers": _answers(page, rows),
        "classes": store.classes,
        "labels": page.label_names,
        "hasTags": store.has_tags,
        "holdsTwoLabels": store.notes["holds_two_labels"],
        "splits": _splits(page),
        "verdicts": VERDICTS,
        "flaws": FLAWS,
        "stopBelow": WORTH_READING_FROM,
        "isWhole": bool((places[: len(store)] >= 0).all()),
        "hasEveryCopy": bool((lists["copies"] >= 0).all()),
        "hasShiftedIds": any(shifts_of(store)),
        "noun": "box" if store.has_boxes else "image",
        "totals": page.totals,
        "columns": {name: _packed(values) for name, values in columns.items()},
        "lists": {name: _packed(listed[listed >= 0]) for name, listed in lists.items()}
        | {"in_masks": _packed(mask_classes)},
        "digests": _packed(store.full_digests[rows[rows < len(store)]], "<u8")
        if store.has_full_digests
        else None,
    }


def _answers(page: PageTable, rows: np.ndarray) -> list[str]:
    """Each row's votes in words, where several people have answered."""
    if not has_answers(page.labelled):
        return []
    votes = answers_of(page.labelled).described()
    return [votes[row] if row < len(votes) else "" for row in rows.tolist()]


def _background(page: PageTable) -> str | None:
    masks = page.scenes.masks if page.scenes else None
    return None if masks is None or masks.background is None else masks.classes[masks.background]


def _remarks(page: PageTable, rows: np.ndarray) -> dict[int, str]:
    first = int(np.searchsorted(rows, page.first_proposal))
    remarks = page.proposals.table["remark"].take(rows[first:] - page.first_proposal).to_pylist()
    return {place: remark for place, remark in enumerate(remarks, first) if remark}


def _splits(page: PageTable) -> list[str]:
    """A split may have images, and no box."""
    of_images = page.scenes.index["split"].unique().to_pylist() if page.scenes else []
    return list(dict.fromkeys([*split_names(page.store), *of_images]))


def _columns(page: PageTable) -> dict[str, np.ndarray]:
    """For all the page's rows, with zeros where a column does not apply."""
    parts = [(0, _audit_columns(page))]
    if page.scenes:
        parts += _scene_columns(page, page.scenes)
    columns: dict[str, np.ndarray] = {}
    for first, part in parts:
        for name, values in part.items():
            kind = np.float32 if name in _BOX else np.uint32
            columns.setdefault(name, np.zeros(len(page), kind))[first:][: len(values)] = values
    return columns


def _scene_columns(page: PageTable, scenes: Scenes) -> list[tuple[int, dict[str, np.ndarray]]]:
    """Each part comes with the row from which it stands. A row is held as its number plus one."""
    table, splits = page.proposals.table, class_numbers(scenes.index["split"], _splits(page))
    numbers = page.scene_numbers
    of_all = {"image": np.where(numbers < 0, 0, page.first_scene + numbers + 1)}
    of_images = {"split": splits, "width": scenes.sizes[:, 0], "height": scenes.sizes[:, 1]}
    of_proposals = {
        **{
            name: class_numbers(table[name], page.label_names) + 1
            for name in ("label", "suggested")
        },
        **dict(zip(_BOX, page.proposals.boxes.T, strict=True)),
        **dict(zip(("width", "height"), np.ceil(page.windows[:, 2:]).T, strict=True)),
        "pWrong": np.ceil(table["chance"].to_numpy() * (NO_CHANCE - 1)),
        "split": splits[page.proposals.images],
        "kind": class_numbers(table["kind"], list(PROPOSED_KINDS)),
        "subject": page.proposals.subjects + 1,
    }
    return [
        (0, of_all | dict(zip(_BOX, scenes.boxes.T, strict=True))),
        (page.first_scene, of_images),
        (page.first_proposal, of_proposals),
    ]


def _mask_classes(page: PageTable, rows: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The classes of these rows' masks in one list, the largest first; and where each row's end."""
    if not page.scenes or (masks := page.scenes.masks) is None:
        return np.arange(0), {}
    places = np.flatnonzero((rows >= page.first_scene) & (rows < page.first_scene + len(masks)))
    found = masks.table.select(["present", "pixels"]).take(rows[places] - page.first_scene)
    classes, pixels = (pc.list_flatten(column).to_numpy() for column in found.columns)
    owners = places[pc.list_parent_indices(found["present"].combine_chunks()).to_numpy()]
    order = np.lexsort((-pixels, owners))
    order = order[(classes[order] >= 0) & (classes[order] != masks.background)]
    ends = np.bincount(owners[order], minlength=len(rows)).cumsum()
    return classes[order], {"maskEnd": ends}


def _audit_columns(page: PageTable) -> dict[str, np.ndarray]:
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
        "split": class_numbers(table["split"], _splits(page)),
        "verdict": class_numbers(table["verdict"], list(VERDICTS)),
        "votes": table["ghost_votes"].fill_null(0).to_numpy(),
        "hits": table["hits"].fill_null(0).to_numpy(),
        "width": store.sizes[:, 0],
        "height": store.sizes[:, 1],
        "flaws": flaw_matrix(table["flaws"]) @ (1 << np.arange(len(FLAWS))),
        "reason": class_numbers(table["reason"], list(FLAWS)) + 1,
        "copies": _group_numbers(page.groups.copies, len(page)),
        "related": _group_numbers(page.groups.related, len(page)),
        "disputed": page.groups.is_disputed,
        "x": points[:, 0],
        "y": points[:, 1],
        "identical": counts[each],
    }


def _packed(values: np.ndarray, kind: str | None = None) -> dict[str, str]:
    if values.dtype != np.float32:
        values = values.astype(kind or np.min_scalar_type(int(values.max(initial=0))))
    return {"type": values.dtype.name, "bytes": base64.b64encode(values.tobytes()).decode()}


def _group_numbers(groups: list[np.ndarray], count: int) -> np.ndarray:
    """From 1, with 0 for a row that is in none."""
    numbers = np.zeros(count, int)
    numbers[joined(groups)] = np.repeat(np.arange(len(groups)) + 1, [*map(len, groups)])
    return numbers
