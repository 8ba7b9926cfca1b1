"""Decisions on suspected faults of boxes and masks. Each says by itself where its fault lies."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ghost.errors import GhostError
from ghost.files.arrow import DamagedFile, to_array
from ghost.formats.boxes.shapes import edges_of
from ghost.images.crops import Rectangle
from ghost.results import layout
from ghost.results.masks import Masks
from ghost.results.migrate import read_upgraded
from ghost.results.proposals import (
    BOX_KINDS,
    MASK_KINDS,
    SCHEMA,
    ProposalNotes,
    read_proposals,
)
from ghost.results.readers import read_result
from ghost.results.store import Store

UNWANTED_IMAGE = "unwanted_image"  # a whole image of a set of boxes, dropped in a labelling tool
KINDS = (*BOX_KINDS, *MASK_KINDS, UNWANTED_IMAGE)
MOVABLE = ("missing_box", "loose_box")
WITH_A_CLASS = (*MOVABLE, "wrong_region")
ABOUT_A_BOX = ("loose_box", "background_box")
WHOLE_MASK_KINDS = tuple(
    kind for kind in MASK_KINDS if kind != "wrong_region"
)  # no edit mends them
SAME_FAULT = 0.5  # the intersection over union from which two proposals are of one fault
MOSTLY = 0.8


@dataclass(frozen=True)
class ProposalDecision:
    """Boxes are in the upright image's pixels."""

    id: str  # the proposal's, if the audit has one for this fault
    kind: str
    image: str
    is_accepted: bool
    label: str = ""  # the class to give
    old_label: str = ""
    box: Rectangle | None = None
    old_box: Rectangle | None = None  # where the `annotation` lies
    annotation: str | None = None
    region: str | None = None
    mask: str = ""  # a hash of the mask, if the decision is about all of it
    is_inherited: bool = False  # from the set that this one is a corrected copy of


OnProposals = dict[str, ProposalDecision]  # by id


def current_proposals(store: Store) -> tuple[pa.Table, ProposalNotes]:
    """Return the proposals. Those of an earlier state of the source count as none checked."""
    try:
        return read_proposals(store)
    except DamagedFile:
        raise
    except GhostError:
        return SCHEMA.empty_table(), ProposalNotes(checked=[], remarks=[], figures={})


def as_proposed(store: Store, rows: Iterable[int]) -> list[ProposalDecision]:
    """Return the decisions that would accept these rows of the proposals, unchanged."""
    places = Places(store)
    return places.accepted(places.proposals.take(np.fromiter(rows, np.intp)))


def taken_on_proposals(store: Store) -> OnProposals:
    """Return the decisions on proposals that the audit was run with."""
    if not (store.folder / layout.AUDIT).exists():
        return {}
    saved = read_upgraded(store.folder, layout.AUDIT)[1].get("on_proposals", ())
    if saved:
        read_result(store, layout.AUDIT)  # which refuses them if the images have changed since
    return {
        fields["id"]: ProposalDecision(
            **fields | {name: rounded(fields[name]) for name in ("box", "old_box")}
        )
        for fields in saved
    }


def as_notes(decisions: OnProposals) -> list[dict[str, Any]]:
    """Return what `taken_on_proposals` reads."""
    return [*map(asdict, decisions.values())]


class Places:
    """The images, boxes and proposals of an audit, for finding what a decision is about."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @cached_property
    def proposals(self) -> pa.Table:
        return current_proposals(self.store)[0]

    @cached_property
    def proposal_rows(self) -> dict[str, int]:
        return _numbered(self.proposals["id"])

    @cached_property
    def image_rows(self) -> dict[str, int]:
        return _numbered(self.store.images_store.index["id"])

    @cached_property
    def box_rows(self) -> dict[str, int]:
        return _numbered(self.store.index["id"]) if self.store.has_boxes else {}

    @cached_property
    def boxes(self) -> np.ndarray:
        """[rows, 4]: each of the store's boxes, in the upright image's pixels."""
        sizes = self._sizes[self.store.image_rows]
        return to_array(self.store.index["view"]) * np.tile(sizes, 2)

    def size(self, image: str) -> tuple[int, int]:
        """Return the upright image's width and height."""
        width, height = self._sizes[self.image_rows[image]].tolist()
        return width, height

    def boxes_on(self, image: str) -> list[tuple[str, str, Rectangle]]:
        """Return the id, the label and the place of each box of an image."""
        ids, labels = self.store.index["id"], self.store.index["label"]
        return [
            (ids[row].as_py(), labels[row].as_py(), cast(Rectangle, rounded(self.boxes[row])))
            for row in self._boxes_by_image.get(image, ())
        ]

    @cached_property
    def masks(self) -> Masks | None:
        return Masks.of(self.store)

    def mask_hash(self, image: str) -> str:
        """Return a hash of an image's mask. It goes by the classes' names, not their numbers."""
        if self.masks is None or (mask := self.masks[self.image_rows[image]]) is None:
            return "none"
        names = np.array([zlib.crc32(name.encode()) for name in (*self.masks.classes, "")], "<u4")
        return f"m{zlib.crc32(names[mask].tobytes()):08x}"

    def proposed(self, proposal: str) -> ProposalDecision | None:
        """Return the decision that would accept the proposal with this id, if there is one."""
        row = self.proposal_rows.get(proposal)
        return None if row is None else self.accepted(self.proposals.slice(row, 1))[0]

    def proposed_on(self, image: str) -> list[ProposalDecision]:
        """Return the same for each proposal on an image."""
        rows = self._proposals_by_image.get(image, ())
        return [found for row in rows for found in self.accepted(self.proposals.slice(row, 1))]

    def accepted(self, proposals: pa.Table) -> list[ProposalDecision]:
        """Return the decisions that would accept these proposals."""
        decisions = []
        for row in proposals.to_pylist():
            kind, old_label = row["kind"], row["label"] or ""
            given = self.box_rows.get(row["annotation"])
            label = row["suggested"] or old_label * (kind == "loose_box")
            decisions.append(
                ProposalDecision(
                    *(row["id"], kind, row["image"], True),
                    label=label * (kind in WITH_A_CLASS),
                    old_label=old_label,
                    box=rounded(row["box"]),
                    old_box=None if given is None else rounded(self.boxes[given]),
                    annotation=None if given is None else row["annotation"],
                    region=row["region"],
                    mask=self.mask_hash(row["image"]) if kind in WHOLE_MASK_KINDS else "",
                )
            )
        return decisions

    def likeness(self, first: ProposalDecision, second: ProposalDecision) -> float:
        """Return how surely two decisions are about one fault, from 0 to 1."""
        if (first.image, first.kind) != (second.image, second.kind):
            return 0
        if first.kind in ABOUT_A_BOX:
            return float(first.annotation == second.annotation)
        if first.kind == "wrong_region" and first.region and second.region:
            return _region_overlap(first.region, second.region, self.size(first.image))
        if first.kind in WITH_A_CLASS and first.box and second.box:
            return overlap(first.box, second.box)
        return float(first.kind not in WITH_A_CLASS)

    def settles(self, decision: ProposalDecision, proposed: ProposalDecision) -> bool:
        """Return whether a proposal is of a decided fault, or lies mostly in a decided region."""
        if self.likeness(decision, proposed) >= SAME_FAULT:
            return True
        if not (
            decision.kind == proposed.kind == "wrong_region" and decision.region and proposed.region
        ):
            return False
        size = self.size(decision.image)
        return _region_overlap(proposed.region, decision.region, size, of_first=True) >= MOSTLY

    @cached_property
    def _sizes(self) -> np.ndarray:
        return self.store.images_store.sizes

    @cached_property
    def _boxes_by_image(self) -> dict[str, list[int]]:
        return _grouped(self.store.index["image"]) if self.store.has_boxes else {}

    @cached_property
    def _proposals_by_image(self) -> dict[str, list[int]]:
        return _grouped(self.proposals["image"])


def rounded(box: Iterable[float] | None) -> Rectangle | None:
    """To hundredths of a pixel, which is what a decisions file holds."""
    return None if box is None else cast(Rectangle, tuple(round(float(n), 2) + 0.0 for n in box))


def overlap(first: Rectangle, second: Rectangle) -> float:
    """Return the intersection over union of two boxes."""
    a, b = edges_of(first), edges_of(second)
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / (first[2] * first[3] + second[2] * second[3] - shared) if shared else 0


def _region_overlap(
    first: str, second: str, size: tuple[int, int], of_first: bool = False
) -> float:
    """The intersection over the union, or over the first region."""
    from pycocotools import mask

    regions = ([{"size": size[::-1], "counts": region}] for region in (first, second))
    return float(mask.iou(*regions, [of_first])[0, 0])


def is_within(pixels: float, first: Rectangle | None, second: Rectangle | None) -> bool:
    """Return whether each edge of one box is within so many pixels of the other's."""
    if first is None or second is None:
        return first is second
    return all(abs(a - b) <= pixels for a, b in zip(edges_of(first), edges_of(second), strict=True))


def _numbered(ids: pa.ChunkedArray) -> dict[str, int]:
    return {name: row for row, name in enumerate(ids.to_pylist())}


def _grouped(images: pa.ChunkedArray) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, image in enumerate(images.to_pylist()):
        rows[image].append(row)
    return dict(rows)
