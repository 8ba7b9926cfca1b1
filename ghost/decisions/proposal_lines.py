"""The lines of a decisions file that are about proposals: their cells, in both directions."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.decisions.history import Choice
from ghost.decisions.lines import ProposalLine, box_cell
from ghost.decisions.pixel_hashes import pixel_hashes_of
from ghost.errors import GhostError
from ghost.files.csv_in import Row, Sheet, column_key
from ghost.images.crops import Rectangle
from ghost.results.proposal_decisions import (
    KINDS,
    MOVABLE,
    WITH_A_CLASS,
    OnProposals,
    Places,
    ProposalDecision,
    is_within,
    rounded,
)
from ghost.results.store import Store
from ghost.tasks.base import RECTANGLE

PROPOSAL_ID = re.compile(rf"(.*)#({'|'.join(KINDS)})-([0-9a-f]{{10}})", re.DOTALL)
KIND_OF_ACTION = {"add": "missing_box", "move": "loose_box", "repaint": "wrong_region"}
UNMOVED = 0.06  # pixels; a table's numbers are rounded
LONGEST_CELL = 32_000  # a spreadsheet cuts a cell at 32,767 characters
_READ: tuple[str, ...] = (
    "id",
    "action",
    "kind",
    "image",
    "label",
    "old_label",
    "suggested",
    "picture",
)
_READ += ("box", "old_box", "mask")
_REGION_COLUMN = re.compile(r"region([0-9]{0,6})")


def proposal_cells(
    store: Store, decisions: Sequence[ProposalDecision], stays: np.ndarray | None = None
) -> pa.Table:
    """Return the rows of a decisions file for these decisions, with every cell as text."""
    columns = {
        "id": [decision.id for decision in decisions],
        "action": ["accept" if decision.is_accepted else "reject" for decision in decisions],
        "label": [decision.label for decision in decisions],
        "old_label": [decision.old_label for decision in decisions],
        "picture": image_hashes(store, [decision.image for decision in decisions], stays),
        "kind": [decision.kind for decision in decisions],
        "image": [decision.image for decision in decisions],
        "box": [box_cell(decision.box) for decision in decisions],
        "old_box": [box_cell(decision.old_box) for decision in decisions],
        "mask": [decision.mask for decision in decisions],
        **region_cells([decision.region for decision in decisions]),
    }
    return pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()})


def with_proposal_cells(table: pa.Table, store: Store) -> pa.Table:
    """Give each proposal in an audit's table the cells by which a later audit finds its fault."""
    places = Places(store)
    rows = pc.index_in(table["id"], places.proposals["id"].combine_chunks())
    if rows.null_count == len(rows):
        return table
    cells = proposal_cells(store, places.accepted(places.proposals.take(rows.drop_null())))
    is_proposal = rows.is_valid().to_numpy()
    cells = cells.take(pa.array(is_proposal.cumsum() - 1, mask=~is_proposal))
    pictures = pc.coalesce(cells["picture"], table["picture"])
    table = table.set_column(table.column_names.index("picture"), "picture", pictures)
    for name in cells.column_names[cells.column_names.index("old_box") :]:
        if pc.any(pc.not_equal(cells[name], "")).as_py():
            table = table.append_column(name, cells[name])
    return table


def image_hashes(store: Store, images: list[str], stays: np.ndarray | None = None) -> list[str]:
    """Return the `picture` cell of each of these whole images, in a set of those that stay."""
    if not images:
        return []
    rows = Places(store).image_rows
    among = slice(None) if stays is None else stays
    return pixel_hashes_of(store.images_store, np.array([rows[image] for image in images]), among)


def region_cells(regions: Sequence[str | None]) -> dict[str, list[str]]:
    """Return `region`, and `region_2` and so on if one is too long. A letter keeps each text."""
    longest = max(map(len, filter(None, regions)), default=1)
    return {
        f"region_{number + 1}" if number else "region": [
            part and f"r{part}"
            for part in ((region or "")[start : start + LONGEST_CELL] for region in regions)
        ]
        for number, start in enumerate(range(0, longest, LONGEST_CELL))
    }


def read_box(cell: str, where: str) -> Rectangle | None:
    """Return None for an empty cell. A comma within a number is its decimal point."""
    if not (parts := [part.rstrip(",") for part in cell.split()]):
        return None
    try:
        box = rounded(float(part.replace(",", ".")) for part in parts)
    except ValueError:
        box = None
    if box is None or len(box) != 4 or not all(map(math.isfinite, box)):
        raise GhostError(
            f"{where}: the box {cell!r} is not four numbers, x y width height. If a spreadsheet "
            "has made a date of one, clear all four, which takes the box as it was proposed"
        )
    return box


def proposal_line_reader(sheet: Sheet, is_copy: bool) -> Callable[[Row], ProposalLine | None]:
    """Return a function from a row to its line, or to None if it is about a label.

    In a copy of an audit's table, `label` is what is there now, and `suggested` is accepted.
    """
    places = {name: sheet.find(name) for name in (*_READ, *RECTANGLE)}
    matches = (_REGION_COLUMN.fullmatch(column_key(name)) for name in sheet.header)
    regions = sorted((int(found[1] or 1), at) for at, found in enumerate(matches) if found)

    def line_of(row: Row) -> ProposalLine | None:
        cells = {name: "" if at is None else row.cells[at] for name, at in places.items()}
        action, kind = (cells[name].strip().lower() for name in ("action", "kind"))
        if named := PROPOSAL_ID.fullmatch(cells["id"].strip()):
            kind = named[2]
        elif not kind and not is_copy:
            kind = KIND_OF_ACTION.get(action, "")
        if kind not in KINDS or not (named or action not in ("keep", "relabel", "drop")):
            return None
        label, old_label = cells["label"], cells["old_label"]
        if is_copy and places["old_label"] is None:
            is_typed_over = action == "relabel" or (kind == "missing_box" and label.strip())
            label, old_label = (label, "") if is_typed_over else (cells["suggested"], label)
        return ProposalLine(
            *(sheet.where(row), cells["id"], action, kind, cells["image"], label, old_label),
            picture=cells["picture"].strip(),
            box=cells["box"].strip() or " ".join(cells[side] for side in RECTANGLE),
            old_box=cells["old_box"],
            mask=cells["mask"].strip().lower(),
            region="".join(row.cells[at].strip().removeprefix("r") for _, at in regions),
        )

    return line_of


def proposal_choices(store: Store, decisions: OnProposals) -> dict[str, Choice]:
    """Return each decision as the page has it: with a class or a box only if it is another."""
    places = Places(store)
    return {name: choice_of(d, places.proposed(name)) for name, d in decisions.items()}


def choice_of(decision: ProposalDecision, proposed: ProposalDecision | None) -> Choice:
    """Return how a decision differs from the proposal that it is on, if there is one."""
    if not decision.is_accepted:
        return "reject", ""
    label = "" if proposed and decision.label == proposed.label else decision.label
    is_unmoved = proposed and is_within(UNMOVED, decision.box, proposed.box)
    if decision.kind in MOVABLE and decision.box and not is_unmoved:
        return "accept", label, decision.box
    return "accept", label


def chosen(
    proposed: ProposalDecision, action: str, label: str, box: Iterable[float] | None
) -> ProposalDecision:
    """Return the decision that a choice makes of a proposal."""
    if action == "reject":
        return replace(proposed, is_accepted=False, label="", is_inherited=False)
    label = (label or proposed.label) * (proposed.kind in WITH_A_CLASS)
    place = cast(Rectangle, rounded(box)) if box else proposed.box
    return replace(proposed, is_accepted=True, label=label, box=place, is_inherited=False)
