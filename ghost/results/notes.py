"""The types of the audit table: its columns, and the notes in its metadata."""

from typing import Any, Literal, NotRequired, TypedDict

import pyarrow as pa

# "bounds" are the bounds on the number of wrong labels, and "related" the related images.
# The others are the kinds of proposal.
Check = Literal[
    "labels", "bounds", "copies", "related", "flaws", "strangers",
    "missing_box", "loose_box", "background_box",
    "wrong_region", "shifted_mask", "other_mask", "mask_size", "unknown_colours", "no_mask",
]  # fmt: skip

ROW_COLUMNS = ("id", "split", "index", "label")  # as the store's index has them
GHOST_COLUMNS = pa.schema(
    {
        "ghost_class": pa.string(),
        "ghost_votes": pa.int32(),
        "ghost_mean": pa.float64(),
        "ghost_std": pa.float64(),
        "hits": pa.int32(),
        "in_sanity": pa.bool_(),
    }
)
VERDICT_COLUMNS = pa.schema(
    {
        "p_wrong": pa.float64(),
        "suggested": pa.string(),
        "verdict": pa.string(),
        "rival": pa.string(),
        "p_suggested": pa.float64(),
        "flaws": pa.list_(pa.string()),
        "copy_group": pa.int64(),
        "strangeness": pa.float64(),
        "reason": pa.string(),
        "p_rival": pa.float64(),
        "p_ghost": pa.float64(),
        "fits_rival": pa.bool_(),
        "decision": pa.string(),
        "related_group": pa.int64(),
        "conflict": pa.bool_(),
    }
)


class EnsembleNotes(TypedDict):
    name: str  # of the data set
    classes: list[str]
    settings: dict[str, Any]
    audit_id: str  # of the store that this is about
    seeds: int  # 0 until they are trained
    threshold: float | None
    findings: list[str]


class AuditNotes(EnsembleNotes):
    checked: list[Check]  # what is missing here was not looked for, and may not pass as clean
    self_check: dict[str, Any] | None
    is_weak: bool
    unvouched: list[tuple[str, str]]  # the splits and classes whose suggestions need a person
    decided: int  # how many decisions the audit was given
    filed: list[tuple[int, str | None]]  # by row: for unlabelled images, and for two labels
    on_proposals: NotRequired[list[dict[str, Any]]]  # the decisions on proposals, if it had any


def with_empty_columns(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Append each column of `schema` that the table lacks, with no values."""
    for field in schema:
        if field.name not in table.column_names:
            table = table.append_column(field, pa.nulls(len(table), field.type))
    return table
