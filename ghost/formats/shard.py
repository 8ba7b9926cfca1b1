"""One Parquet or Arrow file, read a column or a few rows at a time."""

import json
import os
import posixpath
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ghost.dataset.blocks import picked, rows_per_block, spread
from ghost.dataset.cells import as_text, is_list
from ghost.dataset.columns import (
    IMAGE_NAMES,
    ReadOptions,
    named_like,
)
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.locate import locate
from ghost.formats.text_table import cell_of
from ghost.formats.tree import Folder
from ghost.images.items import Block, Item

_MAX_ROWS_PER_BLOCK = 256
# In a table that `ghost.audit` saved from memory: the folder that its relative paths start in.
IMAGE_ROOT = b"ghost_image_root"


class Shard:
    """One file, in any of three containers: 'parquet', or Arrow's 'file' or 'stream'.

    `card_classes` has what a card says that each column's numbers stand for.
    """

    def __init__(self, path: Path, card_classes: dict[str, list[str]] | None = None) -> None:
        self.card_classes = card_classes or {}
        self.path, self.root = path, str(path.parent)
        self.located: dict[str, str] = {}
        with self._reading(), path.open("rb") as file:
            self.container = {b"PAR1": "parquet", b"ARRO": "file"}.get(file.read(4), "stream")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise GhostError(f"cannot read {self.path} as Parquet or Arrow: {error}") from error

    @cached_property
    def schema(self) -> pa.Schema:
        with self._reading(), pa.OSFile(str(self.path)) as file:
            if self.container == "parquet":
                return pq.read_schema(file)
            return (pa.ipc.open_file if self.container == "file" else pa.ipc.open_stream)(
                file
            ).schema

    @cached_property
    def rows(self) -> int:
        if self.container != "parquet":
            return sum(map(len, self.batches(self.schema.names[-1:])))
        with self._reading():
            return pq.read_metadata(self.path).num_rows

    @property
    def holds_images(self) -> bool:
        """Their bytes, and not only their paths."""
        columns = [field.name for field in self.schema if holds_bytes(field.type)]
        for batch in filter(len, self.batches(columns)) if columns else ():
            cells = batch.slice(0, 1).to_pylist()[0].values()
            return any(cell["bytes"] if isinstance(cell, dict) else cell for cell in cells)
        return False

    def holds_words(self, column: str) -> bool:
        if column not in self.schema.names:
            return False
        kind = self.schema.field(column).type
        has_names = not is_list(kind) and bool(self.class_names(column))
        return is_text(kind) or pa.types.is_dictionary(kind) or has_names

    def holds_lists(self, column: str) -> bool:
        return is_list(self.schema.field(column).type)

    def labels(self, column: str) -> list[str]:
        """As `text`, but a list of tags is JSON, with its numbers left as they are."""
        if not self.holds_lists(column):
            return self.text(column)
        if pa.types.is_nested(self.schema.field(column).type.value_type):
            raise GhostError(
                f"{self.path}: {column!r} must hold words or numbers, or lists of them"
            )
        return [cell_of(x) for batch in self.batches([column]) for x in batch[column].to_pylist()]

    def plain_text(self, column: str) -> list[str]:
        """As `text`, but with a ClassLabel's numbers left as they are."""
        batches = self.batches([column])
        return [cell for batch in batches for cell in as_text(batch[column], column, self.path)]

    @property
    def meanings(self) -> list[tuple[str, pa.DataType, list[str] | None]]:
        """Equal for shards among which a row may move."""
        return [(field.name, field.type, self.class_names(field.name)) for field in self.schema]

    def batches(self, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        """A few megabytes at a time, of only these columns."""
        with self._reading(), pa.OSFile(str(self.path)) as file:
            if self.container == "parquet":
                parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
                step = rows_per_block(file.size() // max(1, parquet.metadata.num_rows))
                yield from parquet.iter_batches(step, columns=columns, use_threads=False)
                return
            fields = [self.schema.get_field_index(name) for name in columns or ()]
            options = pa.ipc.IpcReadOptions(included_fields=fields)
            if self.container == "file":
                reader = pa.ipc.open_file(file, options=options)
                yield from map(reader.get_batch, range(reader.num_record_batches))
            else:
                yield from pa.ipc.open_stream(file, options=options)

    @property
    def saved_root(self) -> str | None:
        root = (self.schema.metadata or {}).get(IMAGE_ROOT)
        return root and os.fsdecode(root)

    def find_files(self, column: str, root: str | None) -> None:
        """Where the images are, if this shard names them and does not hold them."""
        self.root = root or self.saved_root or str(self.path.parent)
        first = next(
            (batch[column][0].as_py() for batch in self.batches([column]) if len(batch)), b""
        )
        if isinstance(first, str) or (isinstance(first, dict) and first["bytes"] is None):
            names, where = (
                self.image_names(ReadOptions(image=column)),
                f"column {column!r} of {self.path}",
            )
            if self.saved_root and not root:
                return
            hints: list[tuple[str | None, str]] = [(None, "")] * len(names)
            found, _ = locate(Folder(Path(self.root)), "", names, hints, where)
            self.located = dict(zip(names, found, strict=True))

    def class_names(self, column: str) -> list[str] | None:
        """What the numbers of a Hugging Face ClassLabel, or of a list of them, stand for."""
        names = self.card_classes.get(column)
        if names is None:
            try:
                features = json.loads(self.schema.metadata[b"huggingface"])["info"]["features"]
                feature = features[column]
                feature = (
                    feature[0] if isinstance(feature, list) else feature.get("feature", feature)
                )
                names = [str(name) for name in feature["names"]]
            except (LookupError, AttributeError, TypeError, ValueError):
                return None
        kind = self.schema.field(column).type
        if not pa.types.is_integer(kind.value_type if is_list(kind) else kind):
            return None
        counts = Counter(names)  # ImageNet has two classes called 'crane'
        return [name if counts[name] == 1 else f"{name} ({i})" for i, name in enumerate(names)]

    def text(self, column: str) -> list[str]:
        cells = self.plain_text(column)
        if (names := self.class_names(column)) is None:
            return cells
        meanings = {"": "", "-1": ""} | {str(i): name for i, name in enumerate(names)}
        if unknown := sorted(set(cells) - meanings.keys()):
            raise GhostError(
                f"{self.path}: column {column!r} holds {quoted(unknown)}, but its metadata "
                f"names only {len(names)} classes"
            )
        return [meanings[cell] for cell in cells]

    def image_names(self, columns: ReadOptions) -> list[str]:
        """The file name stored with each image; an empty list where there are none."""
        image = str(columns.image)
        kind = self.schema.field(image).type
        if is_text(kind):
            return self.text(image)
        if pa.types.is_struct(kind) and kind.get_field_index("path") >= 0:
            wanted = f"{image}.path" if self.container == "parquet" else image
            parts = (pc.struct_field(batch[image], "path") for batch in self.batches([wanted]))
            return [name for part in parts for name in as_text(part, image, self.path)]
        beside = named_like(self.schema.names, IMAGE_NAMES)
        texts = [name for name in beside if is_text(self.schema.field(name).type)]
        return self.text(texts[0]) if len(texts) == 1 and texts[0] != columns.label else []

    def images(self, column: str) -> Iterator[Block]:
        for batch in self.batches([column]):
            cells = batch[column]
            step = min(_MAX_ROWS_PER_BLOCK, rows_per_block(cells.nbytes // max(1, len(cells))))
            for start in range(0, len(cells), step):
                yield [self._image(cell) for cell in cells[start : start + step].to_pylist()]

    def images_at(self, column: str, rows: np.ndarray) -> Iterator[Item]:
        """It reads only the row groups or batches that hold these rising rows."""
        with self._reading(), pa.memory_map(str(self.path)) as file:
            if self.container != "parquet":
                opened = pa.ipc.open_file if self.container == "file" else pa.ipc.open_stream
                cells = opened(file).read_all()[column]
                yield from (self._image(cells[row].as_py()) for row in rows.tolist())
                return
            parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            groups = range(parquet.num_row_groups)
            for group, inside in spread(
                rows, [parquet.metadata.row_group(g).num_rows for g in groups]
            ):
                batches = parquet.iter_batches(64, [group], [column], use_threads=False)
                for cell in picked((batch[column] for batch in batches), inside):
                    yield self._image(cast(pa.Scalar, cell).as_py())

    def own_columns(self, columns: ReadOptions) -> dict[str, list[str]]:
        return {
            field.name: self.text(field.name)
            for field in self.schema
            if field.name not in (columns.image, columns.label, columns.split)
            and (
                is_text(field.type)
                or pa.types.is_primitive(field.type)
                or pa.types.is_dictionary(field.type)
            )
        }

    def _image(self, cell: dict | bytes | str | None) -> bytes | str | None:
        """The image's bytes, or else the path of its file."""
        if isinstance(cell, dict):
            cell = cell.get("path") if cell["bytes"] is None else cell["bytes"]
        return (
            posixpath.join(self.root, self.located.get(cell, cell))
            if isinstance(cell, str)
            else cell
        )


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        inner = kind.field("bytes").type if kind.get_field_index("bytes") >= 0 else None
        return inner is not None and (pa.types.is_null(inner) or holds_bytes(inner))
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())
