"""The suspected faults of boxes and masks, each with the change that would mend it."""

import hashlib
from typing import Any, Literal, TypedDict, cast, get_args

import pyarrow as pa

from ghost.dataset.model import BOX
from ghost.files.arrow import write_arrow
from ghost.results import layout
from ghost.results.readers import read_result
from ghost.results.store import Store, class_numbers

BoxKind = Literal["missing_box", "loose_box", "background_box"]
MaskKind = Literal[
    "wrong_region", "shifted_mask", "other_mask", "mask_size", "unknown_colours", "no_mask"
]
BOX_KINDS: tuple[str, ...] = get_args(BoxKind)
MASK_KINDS: tuple[str, ...] = get_args(MaskKind)
SCHEMA = pa.schema(
    {
        "id": pa.string(),  # `<image>#<kind>-<hash>`, which never names another fault
        "image": pa.string(),  # its id in the store of whole images
        "kind": pa.string(),
        "annotation": pa.string(),  # the id of the given box that it is about
        "label": pa.string(),  # what is there now; null where nothing is
        "suggested": pa.string(),
        "chance": pa.float64(),  # that it is a fault
        "box": BOX,  # the proposed box, or that around the region, in the upright image's pixels
        "region": pa.string(),  # COCO's compressed run lengths, over the whole upright image
        "remark": pa.string(),  # one plain sentence
    }
)


class ProposalNotes(TypedDict):
    checked: list[str]  # the kinds that were looked for; no other may pass as clean
    remarks: list[str]  # about the whole set, such as why a kind or a class was not checked
    figures: dict[str, Any]  # for summary.json


def write_proposals(store: Store, table: pa.Table, notes: ProposalNotes) -> None:
    """Write a table with any of `SCHEMA`'s columns, surest first. The ids are given here."""
    columns = {
        field.name: table[field.name].cast(field.type)
        if field.name in table.column_names
        else pa.nulls(len(table), field.type)
        for field in SCHEMA
    }
    table = pa.table(columns).sort_by([("chance", "descending")])
    images = store.images_store
    digests = images.full_digests[class_numbers(table["image"], images.index["id"].to_pylist())]
    content = table.drop_columns(["id", "chance", "remark"])
    rows = zip(*content.to_pydict().values(), digests.tolist(), strict=True)
    table = table.set_column(0, "id", pa.array([proposal_id(*row) for row in rows], pa.string()))
    path, about = store.folder / layout.PROPOSALS, {"audit_id": store.audit_id}
    write_arrow(path, table, classes=store.classes, settings={}, **about, **notes)


def read_proposals(store: Store) -> tuple[pa.Table, ProposalNotes]:
    """Return all candidates, the unlikely ones too. Without the file, nothing was checked."""
    if not (store.folder / layout.PROPOSALS).exists():
        return SCHEMA.empty_table(), ProposalNotes(checked=[], remarks=[], figures={})
    table, notes = read_result(store, layout.PROPOSALS)
    return table, cast(ProposalNotes, {key: notes[key] for key in ProposalNotes.__annotations__})


def proposal_id(image: str, kind: str, *content: object) -> str:
    """An id that follows from the content, so that a later audit gives it to no other fault."""
    return f"{image}#{kind}-{hashlib.sha256(repr(content).encode()).hexdigest()[:10]}"
