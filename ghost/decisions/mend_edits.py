"""Mends as edits of the source, as rows of the log of changes, and in words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from PIL import Image

from ghost.dataset.edits import Add, Edit, MoveBox, Repaint
from ghost.dataset.regions import box_around, decode_region, encode_region
from ghost.decisions.lines import box_cell
from ghost.decisions.proposal_changes import Mend
from ghost.decisions.proposal_lines import KIND_OF_ACTION, proposal_cells
from ghost.decisions.proposal_reading import ROUNDING
from ghost.decisions.reading import with_rows
from ghost.images.crops import Rectangle
from ghost.results.proposal_decisions import Places, ProposalDecision, is_within
from ghost.results.store import Store

ACTION_OF_KIND = {kind: action for action, kind in KIND_OF_ACTION.items()}


def mend_edits(mends: Sequence[Mend], store: Store) -> list[Edit]:
    """Return an edit for each mend, in their order."""
    places = Places(store)
    return [_edit(mend.decision, places) for mend in mends]


def _edit(decision: ProposalDecision, places: Places) -> Edit:
    image, label, box, region = decision.image, decision.label, decision.box, decision.region
    if decision.kind == "wrong_region" and region:
        return Repaint(image, label, region, over_void=not decision.old_label)
    if decision.kind == "loose_box" and decision.annotation and box:
        return MoveBox(decision.annotation, box, is_upright=True)
    outline = _stretched(region, box, places.size(image)) if region and box else None
    return Add(image, label, box, outline, is_upright=True)


def _stretched(region: str, box: Rectangle, size: tuple[int, int]) -> str | None:
    """An object's outline follows its box, if a person has nudged that."""
    pixels = decode_region(region, size)
    if not pixels.any():
        return None
    x, y, width, height = around = box_around(pixels)
    if is_within(ROUNDING, around, box):
        return region
    across, down = width / box[2], height / box[3]
    matrix = across, 0, x - box[0] * across, 0, down, y - box[1] * down
    pixels = np.asarray(Image.fromarray(pixels).transform(size, Image.Transform.AFFINE, matrix))
    return encode_region(pixels) if pixels.any() else None


def with_mends(changes: pa.Table, store: Store, mends: Sequence[Mend]) -> pa.Table:
    """Return the log of changes with a row for each mend, which reads as its decision does."""
    if not mends:
        return changes
    decisions = [mend.decision for mend in mends]
    # Another class for a moved box has a row of its own.
    cells = proposal_cells(
        store, [replace(d, label="") if d.kind == "loose_box" else d for d in decisions]
    )
    columns = {name: cells[name] for name in cells.column_names} | {
        "id": [d.annotation if d.kind == "loose_box" else d.image for d in decisions],
        "action": [ACTION_OF_KIND[decision.kind] for decision in decisions],
        "reason": [mend.reason for mend in mends],
        "moved_to": [box_cell(d.box) * (d.kind != "wrong_region") for d in decisions],
    }
    return with_rows(changes, pa.table(columns))


def mends_in_words(mends: Sequence[Mend]) -> list[str]:
    """Return such parts as '3 boxes added'."""
    counts = Counter(mend.decision.kind for mend in mends)
    words = {
        "missing_box": ("box added", "boxes added"),
        "loose_box": ("box moved", "boxes moved"),
        "wrong_region": ("region repainted", "regions repainted"),
    }
    return [f"{n:,} {what[n != 1]}" for kind, what in words.items() if (n := counts[kind])]
