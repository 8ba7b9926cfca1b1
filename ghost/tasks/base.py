"""What a task is, and the table of issues that every task gives."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pyarrow as pa

RECTANGLE = ("x", "y", "width", "height")
ISSUES = pa.schema(
    {
        "id": pa.string(),
        "image": pa.string(),
        "kind": pa.string(),
        "label": pa.string(),
        "suggested": pa.string(),
        "chance": pa.float64(),  # empty for a kind that has no calibrated one
        **dict.fromkeys(RECTANGLE, pa.float64()),
        "row": pa.int64(),  # of the audit table; empty for an image that has no row there
    }
)


class Task(ABC):
    noun: str  # for the rows of the audit table, in the plural
    columns: tuple[str, ...] = ()  # of the store's index, which the audit table ends with
    steps: str | None = None  # a module whose ACTIONS replace those of the steps that they name

    @abstractmethod
    def fits(self, index: pa.Table) -> bool:
        """Whether the store with this index holds annotations of this kind."""

    @abstractmethod
    def issues(self, audit: pa.Table) -> pa.Table:
        """The rows of an audit table that are worth a look, as `ISSUES`."""


def issue_table(count: int, **columns: Any) -> pa.Table:
    """`ISSUES` from the columns that are known. A string stands for every row."""
    filled = {
        name: np.full(count, values, object) if isinstance(values, str) else values
        for name, values in columns.items()
    }
    return pa.table(
        {field.name: filled.get(field.name, pa.nulls(count, field.type)) for field in ISSUES}
    ).cast(ISSUES)
