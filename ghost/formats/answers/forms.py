"""The formats that can hold answers: text tables, Parquet and Arrow, and Label Studio's JSON.

Each reads its rows with no labels, and gathers them by image. A corrected copy has every answer
as it was, and the labels in a column apart.
"""

import hashlib
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from ghost.dataset.columns import NO_LABEL, ReadOptions, named_like
from ghost.dataset.edits import Add, RowEdits
from ghost.dataset.model import Dataset, class_annotations
from ghost.dataset.several import combined_labels
from ghost.errors import GhostError
from ghost.formats.answers.cells import read_answers
from ghost.formats.answers.columns import (
    ANNOTATOR_NAMES,
    ANSWER_FLAGS,
    FINAL_LABEL,
    asks_for_answers,
    choose_columns,
)
from ghost.formats.answers.gathering import Gathered, without_answers
from ghost.formats.base import Format
from ghost.formats.label_studio_table import exports_in
from ghost.formats.match import Match, Sureness
from ghost.formats.request import WriteRequest
from ghost.formats.shard import Shard
from ghost.formats.shard_writing import write_shards
from ghost.formats.shards import Shards, shards_of
from ghost.formats.table import Tables, rows_of
from ghost.formats.table_writing import Rows, table_plan
from ghost.formats.text_table import cell_of
from ghost.formats.tree import Folder
from ghost.formats.walk import printable

_MAY_NAME_PEOPLE = re.compile("|".join(n[:6] for n in ANNOTATOR_NAMES).encode(), re.IGNORECASE)
_HEADER_BYTES = 16_384


def _unlabelled(options: ReadOptions) -> ReadOptions:
    return replace(options, label=NO_LABEL, task="classes")


class TableRows:
    """The rows of a table as text."""

    def __init__(self, form: Format, match: Match, options: ReadOptions) -> None:
        self.match, self.options = match, options
        self.data = form.read(match, _unlabelled(options))

    @property
    def columns(self) -> list[str]:
        return self.data.own_names

    def cells(self, column: str) -> list[str]:
        return self.data.own_column(column)

    def classes(self, column: str) -> list[str] | None:
        """What the column's numbers stand for."""
        return None

    @cached_property
    def names(self) -> list[str]:
        """Of each row's image."""
        return self.data.images["id"].to_pylist()

    def keys(self, may_repeat: bool) -> Sequence[Hashable]:
        """The same for the rows of one image."""
        return self.names

    def has_several_people(self) -> bool:
        """Whether a column names annotators, and some image is listed under two of them."""
        for column in named_like(self.columns, ANNOTATOR_NAMES):
            people = defaultdict(set)
            for name, annotator in zip(self.names, self.cells(column), strict=True):
                people[name].add(annotator.strip())
            if any(len(found) > 1 for name, found in people.items() if name):
                return True
        return False

    def gathered(self) -> Gathered:
        path = self.match.tree.path / self.match.files[0]
        columns = choose_columns(path, self.columns, self.options)
        label = columns.label
        answers = read_answers(path, columns, self.cells, self.classes(label) if label else None)
        labels = self.cells(label) if label else [""] * len(self.names)
        keys = self.keys(may_repeat=bool(columns.annotator))
        combined = combined_labels({answer.label for answer in answers})
        if combined and self.options.task != "classes":
            raise GhostError(
                f"{path} has answers that hold several labels, such as {min(combined)!r}, but each "
                "annotator may give an image only one; --task classes takes it for one class"
            )
        return Gathered(path, self.data, columns, self.names, keys, answers, labels)


class ShardRows(TableRows):
    @cached_property
    def shards(self) -> list[Shard]:
        return [*shards_of(self.match, self.options)[1].values()]

    @property
    def columns(self) -> list[str]:
        taken = (self.data.columns.image, self.data.columns.split)
        names = (name for name in self.shards[0].schema.names if name not in taken)
        return [name for name in names if all(name in s.schema.names for s in self.shards)]

    def cells(self, column: str) -> list[str]:
        if column in self.data.own_names:
            return super().cells(column)
        batches = (batch for shard in self.shards for batch in shard.batches([column]))
        values = (x for batch in batches for x in batch[column].to_pylist(maps_as_pydicts="lossy"))
        return [*map(cell_of, values)]

    def classes(self, column: str) -> list[str] | None:
        return self.shards[0].class_names(column)

    @cached_property
    def names(self) -> list[str]:
        names = [name for shard in self.shards for name in shard.image_names(self.data.columns)]
        if len(set(names) - {""}) == len(self.data.images):
            return self.data.images["id"].to_pylist()
        return names if len(names) == len(self.data.images) else [""] * len(self.data.images)

    def keys(self, may_repeat: bool) -> Sequence[Hashable]:
        """Different images may be stored under one name, or under none."""
        if not may_repeat:
            return range(len(self.names))
        items = (item for block in self.data.read() for item in block)
        contents: Iterable[Any] = (
            hashlib.sha256(x).digest() if isinstance(x, bytes) else x for x in items
        )
        return list(zip(self.names, contents, strict=True))


class Answered(Format):
    """A format whose rows hold answers."""

    plain: Format
    source: type[TableRows] = TableRows

    def __init__(self) -> None:
        self.name, self.options = self.plain.name, (*self.plain.options, *ANSWER_FLAGS)

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        return None  # `with_answers` chooses it

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        return self.source(self.plain, match, options).gathered().dataset()

    @abstractmethod
    def may_name_people(self, match: Match, options: ReadOptions) -> bool:
        """A quick look at the columns, which spares most sets a second reading."""

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        return self.plain.files_read(match, _unlabelled(options))

    def guess_images(self, match: Match) -> int:
        return self.plain.guess_images(match)

    def _by_row(self, request: WriteRequest) -> tuple[WriteRequest, list[int]]:
        """The request for the table's rows, and the image of each. Labels go to a column apart."""
        found = self.source(self.plain, request.match, request.options).gathered()
        column, edits, rows = found.columns.label or FINAL_LABEL, RowEdits(), found.rows
        settled = found.settled_labels if column == FINAL_LABEL else found.image_labels
        for row, image in enumerate(found.image_of):
            if image in request.edits.dropped:
                edits.dropped.add(row)
                continue
            if image in request.edits.splits:
                edits.splits[row] = request.edits.splits[image]
            if (label := request.new_labels.get(image, settled[image])) != found.own_labels[row]:
                edits.added |= {row: [Add(found.ids[image], label)]} if label else {}
        # Columns such as `label_id` follow a set's own label, but never one made from answers.
        labels = found.own_labels if column != FINAL_LABEL else []
        data = replace(
            rows,
            images=without_answers(rows, found.columns),
            annotations=class_annotations(rows.images["id"].to_pylist(), labels),
            columns=replace(rows.columns, label=column),
        )
        options = _unlabelled(request.options)
        return replace(request, options=options, data=data, edits=edits), found.image_of


class AnswerTables(Answered):
    plain = Tables()

    def may_name_people(self, match: Match, options: ReadOptions) -> bool:
        name = match.files[0]
        content = match.tree.read(name)
        start = content if name.endswith(".parquet") else content[:_HEADER_BYTES]
        return bool(_MAY_NAME_PEOPLE.search(start))

    def write(self, request: WriteRequest) -> None:
        by_row = self._by_row(request)[0]
        by_row.carry_out(table_plan(by_row, _with_label_column(by_row))[0])

    def new_ids(self, request: WriteRequest) -> dict[int, str]:
        if not request.edits.splits:
            return {}
        by_row, image_of = self._by_row(request)
        moved = table_plan(by_row, _with_label_column(by_row))[1]
        return {image_of[row]: printable(file) for row, file in moved.items()}


def _with_label_column(request: WriteRequest) -> Rows:
    rows, column = rows_of(request), str(request.data.columns.label)
    for table in {table for table, _ in rows}:
        if column not in table.sheet.header:
            if not table.text.has_header:
                raise GhostError(f"{table.sheet.path} needs a header, to gain a column of labels")
            table.text = table.text.with_column(column)
            table.sheet = table.text.sheet
        table.columns = replace(table.columns, label=column)
    return rows


class LabelStudioExport(AnswerTables):
    suffixes = (".json",)

    def __init__(self) -> None:
        super().__init__()
        self.name = "a Label Studio export"

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        if len(files := exports_in(tree)) != 1:
            return None
        sureness = Sureness.DECLARED if tree.named else Sureness.POSSIBLE
        return Match(sureness, tree, files, single_file=files[0])


class _WithFinalLabel(Shard):
    """A shard as if it had that column, with blank cells."""

    @cached_property
    def schema(self) -> pa.Schema:
        return Shard(self.path).schema.append(pa.field(FINAL_LABEL, pa.string()))

    def batches(self, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        for batch in Shard(self.path).batches(columns):
            blank = pa.nulls(len(batch), pa.string())
            yield batch if columns else batch.append_column(FINAL_LABEL, blank)

    @cached_property
    def rows(self) -> int:
        return Shard(self.path).rows


class AnswerShards(Answered):
    plain, source = Shards(), ShardRows

    def may_name_people(self, match: Match, options: ReadOptions) -> bool:
        first = Shard(match.tree.path / match.files[0])
        return bool(named_like(first.schema.names, ANNOTATOR_NAMES))

    def write(self, request: WriteRequest) -> None:
        by_row = self._by_row(request)[0]
        named, shards = shards_of(request.match, request.options)
        for file, shard in shards.items():
            if by_row.data.columns.label not in shard.schema.names:
                _require_free_columns(request.match)
                shards[file] = _WithFinalLabel(shard.path, shard.card_classes)
        write_shards(by_row, named, shards, by_row.data.columns.split)


def _require_free_columns(match: Match) -> None:
    """`datasets` refuses files that have a column which their card does not list."""
    cards = (f for f in match.tree.offered() if Path(f).name in ("README.md", "dataset_info.json"))
    for card in () if match.single_file else cards:
        if re.search(rb'^\s*"?features"?:', match.tree.read(card), re.MULTILINE):
            raise GhostError(
                f"the labels need a column of their own, but {card} fixes the columns; add a "
                f"blank one of strings called {FINAL_LABEL!r} to the set, and audit it again"
            )


def with_answers(form: Format, match: Match, options: ReadOptions) -> Format:
    """The format to read a set by, once it is known whether its rows hold people's answers."""
    answered = {Tables: AnswerTables(), Shards: AnswerShards()}.get(type(form))
    if answered is None or (options.annotator == "none" and not asks_for_answers(options)):
        return form
    if asks_for_answers(options):
        if options.task == "tags":
            raise GhostError("several annotators can each give an image one class, but not tags")
        return answered
    if options.task == "tags":
        return form
    try:
        if options.label != NO_LABEL and answered.may_name_people(match, options):
            return answered if answered.source(form, match, options).has_several_people() else form
    except GhostError:  # reading it will say why
        pass
    return form
