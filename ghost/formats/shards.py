"""Parquet and Arrow files that hold image bytes, as Hugging Face stores them."""

import json
import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ghost.dataset.blocks import picked, rows_per_block, spread
from ghost.dataset.cells import as_text
from ghost.dataset.columns import (
    IMAGE_NAMES,
    NO_LABEL,
    NO_SPLIT,
    Header,
    ReadOptions,
    named_like,
    read_splits,
    splits_by_name,
    unknown_split,
)
from ghost.dataset.model import Dataset, class_annotations, image_table, numbered_ids
from ghost.dataset.several import combined_label_problems
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats import hub
from ghost.formats.base import COLUMN_OPTIONS, Format
from ghost.formats.locate import locate
from ghost.formats.match import Match, Sureness
from ghost.formats.nesting import folder_labels
from ghost.formats.request import WriteRequest
from ghost.formats.tree import Archive, Folder
from ghost.formats.walk import is_image_name
from ghost.images.pixels import Block, Item
from ghost.progress import counted

_MAX_ROWS_PER_BLOCK = 256
# In a table that `ghost.audit` saved from memory: the folder that its relative paths start in.
IMAGE_ROOT = b"ghost_image_root"


class Shard:
    """One file, in any of three containers: 'parquet', or Arrow's 'file' or 'stream'."""

    def __init__(self, path: Path) -> None:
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
        """What the numbers of a Hugging Face ClassLabel column stand for."""
        try:
            features = json.loads(self.schema.metadata[b"huggingface"])["info"]["features"]
            names = [str(name) for name in features[column]["names"]]
        except (KeyError, TypeError, ValueError):
            return None
        if not pa.types.is_integer(self.schema.field(column).type):
            return None
        counts = Counter(names)  # ImageNet has two classes called 'crane'
        return [name if counts[name] == 1 else f"{name} ({i})" for i, name in enumerate(names)]

    def text(self, column: str) -> list[str]:
        cells = [
            cell
            for batch in self.batches([column])
            for cell in as_text(batch[column], column, self.path)
        ]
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
        if _is_text(kind):
            return self.text(image)
        if pa.types.is_struct(kind) and kind.get_field_index("path") >= 0:
            wanted = f"{image}.path" if self.container == "parquet" else image
            parts = (pc.struct_field(batch[image], "path") for batch in self.batches([wanted]))
            return [name for part in parts for name in as_text(part, image, self.path)]
        beside = named_like(self.schema.names, IMAGE_NAMES)
        texts = [name for name in beside if _is_text(self.schema.field(name).type)]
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
            for group, own in spread(
                rows, [parquet.metadata.row_group(g).num_rows for g in groups]
            ):
                batches = parquet.iter_batches(64, [group], [column], use_threads=False)
                for cell in picked((batch[column] for batch in batches), own):
                    yield self._image(cast(pa.Scalar, cell).as_py())

    def own_columns(self, columns: ReadOptions) -> dict[str, list[str]]:
        return {
            field.name: self.text(field.name)
            for field in self.schema
            if field.name not in (columns.image, columns.label, columns.split)
            and (
                _is_text(field.type)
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


class Shards(Format):
    name = "Parquet or Arrow"
    options = (*COLUMN_OPTIONS, "image_root", "subset")
    suffixes = (".parquet", ".pq", ".arrow", ".feather", ".ipc")

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        # `datasets` leaves the results of `map` and `filter` beside a saved set, as cache-*.arrow.
        files = [
            file
            for file in tree.offered()
            if file.lower().endswith(self.suffixes)
            and (tree.named or not posixpath.basename(file).startswith("cache-"))
        ]
        if not files or (not tree.named and folder_labels(tree) is not None):
            return None
        return Match(Sureness.DECLARED, tree, files, single_file=tree.named)

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        if isinstance(match.tree, Archive):
            raise GhostError(
                f"{match.path} holds {quoted(match.files, 3)}, which cannot be read in place; "
                "unpack it"
            )
        return _read(match.tree.path, hub.chosen_shards(match, options), options)

    def write(self, request: WriteRequest) -> None:
        _write(request)

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        linked = linked_files(match.tree.path, hub.chosen_shards(match, options), options)
        return [*super().files_read(match, options), *linked]

    def guess_images(self, match: Match) -> int:
        return match.packed_images()


def linked_files(root: Path, files: Iterable[str], given: ReadOptions) -> list[str]:
    """The image files that these shards name and do not hold."""
    found = []
    for shard in (Shard(root / file) for file in files):
        shard.find_files(column := _image_column(shard, given.image), given.image_root)
        if shard.saved_root or shard.located:
            found += [
                cell for block in shard.images(column) for cell in block if isinstance(cell, str)
            ]
    return found


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0 and _holds_bytes(kind.field("bytes").type)
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def _image_column(shard: Shard, given: str | None) -> str:
    header = Header(shard.path, shard.schema.names)
    usable = [field.name for field in shard.schema if _holds_bytes(field.type)]
    if not usable:
        usable = [
            name
            for first in islice(shard.batches(), 1)
            for name in (field.name for field in shard.schema if _is_text(field.type))
            if any(map(is_image_name, as_text(first[name][:100], name, shard.path)))
        ]
    if not usable:
        raise GhostError(
            f"{shard.path} has no column of image bytes or paths; its columns are "
            f"{quoted(header.names)}"
        )
    image = header.choose("image", given, named_like(usable, IMAGE_NAMES), usable)
    if image not in usable:
        raise GhostError(f"{shard.path}: the image bytes are in {quoted(usable)}, not {image!r}")
    return image


def _choose_columns(shard: Shard, given: ReadOptions) -> ReadOptions:
    header = Header(shard.path, shard.schema.names)
    typed_labels = [name for name in header.names if shard.class_names(name)]
    return header.complete(given, _image_column(shard, given.image), typed_labels)


def _read(root: Path, files: dict[str, str], given: ReadOptions) -> Dataset:
    """`files` lie under `root`, each with the name that gives its split where there are several."""
    shards = [Shard(root / file) for file in files]
    columns = _choose_columns(shards[0], given)
    names, splits, labels, groups, together = [], [], [], [], []
    sizes, extras = [], []
    problems: dict[int, str] = {}
    named = splits_by_name([*files.values()], given)
    for file, shard, split in zip(files, shards, named, strict=True):
        if _choose_columns(shard, given) != columns:
            raise GhostError(f"{shard.path} does not have the same columns as {shards[0].path}")
        shard.find_files(str(columns.image), given.image_root)
        if columns.label is None:
            own = [NO_LABEL] * sum(map(len, shard.batches([str(columns.image)])))
        else:
            own = shard.text(columns.label)
        labels += own
        sizes.append(len(own))
        extras.append(shard.own_columns(columns))
        home = "" if given.image_root else posixpath.dirname(file)
        names += [
            posixpath.join(home, shard.located[name]) if name in shard.located else name
            for name in shard.image_names(columns)
        ]
        groups += shard.text(columns.group) if columns.group else []
        together += shard.text(columns.together) if columns.together else []
        if columns.split:
            splits += read_splits(shard.text(columns.split), columns.split, shard.path)
        else:
            if split == NO_SPLIT:
                problems |= dict.fromkeys(
                    range(len(splits), len(labels)), unknown_split(files[file])
                )
            splits += [split] * len(own)
    ids = names if len(set(names) - {""}) == len(labels) else numbered_ids(splits)
    classes = shards[0].class_names(columns.label) if columns.label else None
    if not classes:
        problems |= combined_label_problems(labels, shards[0].path)
    own_columns = {
        name: [cell for own in extras for cell in own[name]]
        for name in extras[0]
        if all(name in own for own in extras)
    }
    return Dataset(
        image_table(
            ids, splits, problems, own_columns, group=groups or None, together=together or None
        ),
        class_annotations(ids, labels),
        lambda: (block for shard in shards for block in shard.images(str(columns.image))),
        lambda rows: (
            item
            for part, own in spread(rows, sizes)
            for item in shards[part].images_at(str(columns.image), own)
        ),
        columns=columns,
        numbered_classes=classes,
        description=f"{counted(len(files), 'file')}, with images in column {columns.image!r} and "
        f"labels in column {columns.label!r}",
    )


_WRITERS = {"parquet": pq.ParquetWriter, "file": pa.ipc.new_file, "stream": pa.ipc.new_stream}


def _write(job: WriteRequest) -> None:
    root, files = job.match.tree.path, hub.chosen_shards(job.match, job.options)
    start = 0
    for file in files:
        start = _write_shard(job, Shard(root / file), job.scratch / (job.file or file), start)
    # Hugging Face's cache-*.arrow would hold the old labels.
    others = {
        f
        for f in job.match.tree.offered()
        if f not in files and not Path(f).name.startswith("cache-")
    }
    named = set() if job.options.image_root else _linked_beside(job, root, files)
    dropped = {job.data.images["id"][row].as_py() for row in job.edits.dropped}
    if named and not job.stands_alone and job.home != root:
        raise GhostError(
            f"{job.match.path} names its images by relative paths, so --out must be a folder, "
            "or lie beside it"
        )
    job.carry_out(
        {file: file for file in (others | named) - (named & dropped)} if job.stands_alone else {}
    )


def _linked_beside(job: WriteRequest, root: Path, files: Iterable[str]) -> set[str]:
    """The images under `root` that a copy elsewhere would no longer find."""
    found = set()
    for file in files:
        (shard := Shard(root / file)).find_files(str(job.data.columns.image), None)
        found |= {
            posixpath.join(posixpath.dirname(file), name)
            for cell, name in shard.located.items()
            if name
            and not name.startswith(("/", "../"))
            and not Folder(root).has(cell if cell[0] == "/" else "")
        }
    return found


def _write_shard(job: WriteRequest, shard: Shard, target: Path, start: int) -> int:
    """Write the shard that begins at row `start` of the source; return where the next begins."""
    column = str(job.data.columns.label)
    field, position = shard.schema.field(column), shard.schema.get_field_index(column)
    values = _stored_values(shard, field, sorted(set(job.new_labels.values())))
    target.parent.mkdir(parents=True, exist_ok=True)
    with _WRITERS[shard.container](str(target), shard.schema) as writer:
        for batch in shard.batches():
            labels, stays = job.edits_in(start, len(batch))
            start += len(batch)
            cells = _relabelled(batch[column], labels, values)
            edited = batch.set_column(position, field, cells)
            writer.write_batch(edited.filter(pa.array(stays, pa.bool_())))
    return start


def _stored_values(shard: Shard, field: pa.Field, labels: list[str]) -> dict[str, Any]:
    """Each label as this shard's column would hold it."""
    try:
        if names := shard.class_names(field.name):
            return {label: names.index(label) for label in labels}
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        return dict(zip(labels, pa.array(labels, pa.string()).cast(kind).to_pylist(), strict=True))
    except ValueError as error:
        raise GhostError(
            f"column {field.name!r} of {shard.path} cannot hold the new labels: {error}"
        ) from error


def _relabelled(cells: pa.Array, labels: dict[int, str], values: dict[str, Any]) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        # Every batch gains the same entries: an Arrow file has one dictionary for them all.
        known = dict.fromkeys([*cells.dictionary.to_pylist(), *values.values()])
        number = {value: i for i, value in enumerate(known)}
        indices = _relabelled(cells.indices, labels, {k: number[v] for k, v in values.items()})
        dictionary = pa.array(list(known), cells.type.value_type)
        return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=cells.type.ordered)
    edited = cells.to_pylist()
    for row, label in labels.items():
        edited[row] = values[label]
    return pa.array(edited, cells.type)
