"""Label Studio's JSON or JSON-MIN export of choices, as a table with a row for each answer."""

import json
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ghost.errors import GhostError
from ghost.files.csv_in import Row, Sheet, quoted, text_lines
from ghost.formats.text_table import cell_of
from ghost.formats.tree import Folder

_REGIONS = (b"rectanglelabels", b"polygonlabels", b"brushlabels", b"keypointlabels")


def exports_in(tree: Folder) -> list[str]:
    """The file that was named, or those at the top, that are exports with no regions."""
    found = []
    for name in [tree.named] if tree.named else [file for file in tree.files if "/" not in file]:
        if name.lower().endswith(".json") and tree.has(name):
            content = tree.read(name)
            is_full = b'"completed_by"' in content and b'"choices"' in content
            is_short = b'"annotation_id"' in content and b'"annotator"' in content
            if (is_full or is_short) and not any(word in content for word in _REGIONS):
                found.append(name)
    return found


@dataclass(frozen=True)
class LabelStudioTable:
    """It takes the place of a `TextTable`. Only a task's data can change, never its answers."""

    path: Path
    tasks: list[dict[str, Any]]
    new_columns: tuple[str, ...] = ()
    has_header = True

    @classmethod
    def read(cls, path: Path, content: bytes) -> "LabelStudioTable":
        try:
            table = cls(path, json.loads("".join(text_lines(path, content))))
            if table.sheet.rows:
                return table
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise GhostError(f"cannot read {path} as a Label Studio export: {error!r}") from error
        raise GhostError(f"{path} has no tasks")

    @cached_property
    def _records(self) -> list[tuple[int, dict[str, Any]]]:
        """For each row, its task and its cells."""
        results = (r for task in self.tasks for _, answer in _given(task) for r in answer)
        if len(questions := {str(result.get("from_name")) for result in results}) > 1:
            raise GhostError(
                f"{self.path} answers several questions, {quoted(sorted(questions))}; export it "
                "as JSON-MIN or CSV, and name one with --label-column"
            )
        return [(at, record) for at, task in enumerate(self.tasks) for record in _rows_of(task)]

    @cached_property
    def sheet(self) -> Sheet:
        keys = (key for _, record in self._records for key in record)
        header = list(dict.fromkeys([*keys, *self.new_columns]))
        rows = [
            Row(at + 1, at + 1, [cell_of(record.get(key)) for key in header])
            for at, record in self._records
        ]
        return Sheet(self.path, header, rows, "")

    def with_column(self, name: str) -> "LabelStudioTable":
        return replace(self, new_columns=(*self.new_columns, name))

    def rewritten(self, changed: dict[int, list[str] | None], appended: Sequence = ()) -> bytes:
        tasks: dict[int, dict[str, Any]] = dict(enumerate(deepcopy(self.tasks)))
        for number, cells in changed.items():
            at, old = self._records[number][0], self.sheet.rows[number].cells
            if cells is None:
                tasks.pop(at, None)
                continue
            data = tasks[at].get("data", tasks[at])
            for key, before, cell in zip(self.sheet.header, old, cells, strict=True):
                if cell != before:
                    data[key.removeprefix("data.")] = cell
        return json.dumps([*tasks.values()], ensure_ascii=False).encode()


def _given(task: dict[str, Any]) -> Iterator[tuple[Any, list[dict[str, Any]]]]:
    """Who answered a task of a full export, and their choices. A skip is no answer."""
    for annotation in task.get("annotations", ()):
        results = [result for result in annotation["result"] if result["value"].get("choices")]
        if results and not annotation.get("was_cancelled"):
            person = annotation.get("completed_by")
            is_described = isinstance(person, dict)
            yield (person.get("email") or person.get("id")) if is_described else person, results


def _rows_of(task: dict[str, Any]) -> list[dict[str, Any]]:
    if "data" not in task:  # JSON-MIN, which has a record for each answer already
        return [task]
    ours = ("annotator", "label", "labels", "class", "category", "answer", "choice", "target")
    data = {"data." * (key in ours) + key: value for key, value in task["data"].items()}
    rows = []
    for person, results in _given(task):
        choices = results[-1]["value"]["choices"]
        answer = choices[0] if len(choices) == 1 else {"choices": choices}
        rows.append(data | {"annotator": person, "label": answer})
    return rows or [data | {"annotator": None, "label": None}]
