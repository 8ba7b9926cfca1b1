"""WebDataset: tar files in which a sample is the members that share a name up to its first dot."""

import io
import json
import posixpath
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ghost.dataset.blocks import spread
from ghost.dataset.columns import (
    NO_LABEL,
    NO_SPLIT,
    Header,
    ReadOptions,
    read_splits,
    split_in_cell,
    splits_by_name,
    unknown_split,
)
from ghost.dataset.model import Dataset, class_annotations, image_table
from ghost.dataset.several import combined_label_problems
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats import hub
from ghost.formats.base import COLUMN_OPTIONS, Format
from ghost.formats.match import Match, Sureness
from ghost.formats.nesting import folder_labels
from ghost.formats.request import WriteRequest
from ghost.formats.shard_counts import corrected_counts, listed_shards
from ghost.formats.sharding import Sharding
from ghost.formats.text_table import cell_of, value_like
from ghost.formats.tree import (
    TAR_SUFFIXES,
    Archive,
    Folder,
    Member,
    Plan,
    add_member,
    archive_suffix,
    copy_member,
    new_archive,
    open_archive,
)
from ghost.formats.walk import is_image_name, printable
from ghost.images.items import Item

NUMBER_PARTS = ("cls", "cls2", "class", "label")
TEXT_PARTS = (*NUMBER_PARTS, "txt", "json")  # never a pickle


class Sample(NamedTuple):
    key: str
    members: dict[str, tuple[str, Member]]  # by what follows the first dot, in lower case

    @property
    def has_image(self) -> bool:
        return any(is_image_name(name) for name, _ in self.members.values())


class WebDataset(Format):
    name = "WebDataset"
    options = (*COLUMN_OPTIONS, "subset")

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        if isinstance(tree, Archive):
            if tree.suffix == ".zip":
                return None
            if _mostly_have(NUMBER_PARTS, tree):
                return Match(Sureness.DECLARED, tree)
            has_texts = folder_labels(tree) is None and _mostly_have(TEXT_PARTS, tree)
            return Match(Sureness.LIKELY, tree) if has_texts else None
        shards = [file for file in tree.offered() if archive_suffix(file) in TAR_SUFFIXES]
        if not shards:
            return None
        try:
            first = open_archive(tree.path / shards[0])
        except GhostError:
            if tree.images:  # then they are the set
                return None
            raise
        # One tar with a text file for each image may be YOLO's, and is looked into on its own.
        is_plain = len(shards) > 1 or _mostly_have((*NUMBER_PARTS, "json"), first)
        if not is_plain or not self.detect(first, options):
            return None
        rows = len(_samples(first)) * len(shards)
        is_rival = folder_labels(tree) is not None and 2 * len(tree.images) > rows
        sureness = Sureness.LIKELY if is_rival else Sureness.DECLARED
        return Match(
            sureness, tree, shards, remedy="give the path of the shards' folder, or of one"
        )

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        return _read(match, options)

    def write(self, request: WriteRequest) -> None:
        _write(request)

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        infos = match.tree.paths(["_info.json", "info.json", "README.md"]) or ()
        return [*super().files_read(match, options), *infos]

    def guess_images(self, match: Match) -> int:
        return match.packed_images()


def _key(name: str) -> str:
    return posixpath.join(posixpath.dirname(name), posixpath.basename(name).partition(".")[0])


def _groups(archive: Archive) -> list[Sample]:
    """A key that comes again starts another sample, unless it only brings the missing parts."""
    groups, latest = [], dict[str, Sample]()
    for key, run in groupby(archive.listed, lambda entry: _key(entry[0])):
        entries = [(name[len(key) + 1 :].lower(), (name, member)) for name, member in run]
        is_new = key not in latest or not latest[key].members.keys().isdisjoint(dict(entries))
        for part, entry in entries:
            if is_new or part in latest[key].members:
                latest[key], is_new = Sample(key, {}), False
                groups.append(latest[key])
            latest[key].members[part] = entry
    return groups


def _samples(archive: Archive) -> list[Sample]:
    return [group for group in _groups(archive) if group.has_image]


def _mostly_have(parts: tuple[str, ...], archive: Archive) -> bool:
    samples = _samples(archive)
    return sum(not s.members.keys().isdisjoint(parts) for s in samples) > len(samples) / 2


class Shard:
    def __init__(self, path: Path) -> None:
        self.archive = Archive(path)
        self.groups = _groups(self.archive)
        self.samples = [group for group in self.groups if group.has_image]
        wanted = {s.members[p][1] for s in self.samples for p in TEXT_PARTS if p in s.members}
        members = list(dict.fromkeys(m for _, m in self.archive.listed if m in wanted))
        self.texts: dict[Member, Any] = dict(zip(members, self.archive.items(members), strict=True))

    def value(self, sample: Sample, part: str) -> Any:
        name, member = sample.members[part]
        try:
            if not isinstance(content := self.texts[member], bytes):
                raise ValueError(content)
            return json.loads(content) if part == "json" else content.decode().strip()
        except (ValueError, RecursionError) as error:
            raise GhostError(f"cannot read {name} in {self.archive.path}: {error}") from error

    def fields(self, sample: Sample) -> dict[str, str]:
        """Its short texts by their parts' names, and its JSON object's values by their keys."""
        found: dict[str, str] = {}
        for part in [part for part in TEXT_PARTS if part in sample.members]:
            value = self.value(sample, part)
            values = value if isinstance(value, dict) else {part: value}
            found = {key: cell_of(cell) for key, cell in values.items()} | found
        return found

    def edited(
        self, sample: Sample, cells: dict[str, str], model: dict[str, Any]
    ) -> dict[str, bytes]:
        """The new content of parts. A field is changed wherever the sample holds it.

        `model` is the JSON of the set's other samples, for a field that this one lacks.
        """
        parts, old = {}, self.value(sample, "json") if "json" in sample.members else {}
        record = dict(old) if isinstance(old, dict) else old
        for field, cell in cells.items():
            is_key = isinstance(record, dict) and (field in record or field in model)
            if field != "json" and field in TEXT_PARTS and (field in sample.members or not is_key):
                text = self.texts[sample.members[field][1]] if field in sample.members else b""
                parts[field] = cell.encode() + text[len(text.rstrip()) :]
            if is_key:
                record[field] = value_like(model.get(field, ""), cell)
            elif field == "json":
                record = value_like(record, cell)
        return parts | ({"json": json.dumps(record).encode()} if record != old else {})


def _shards(match: Match, options: ReadOptions) -> tuple[dict[str, str], dict[str, Shard]]:
    """The name that each shard's split is read from, and the shard."""
    path = match.tree.path
    if isinstance(match.tree, Archive):
        return {path.name: path.name}, {path.name: Shard(path)}
    named = listed_shards(match, options) or hub.chosen_shards(match, options)
    return named, {file: Shard(path / file) for file in named}


def _header(path: Path, fields: list[dict[str, str]]) -> Header:
    names = list(dict.fromkeys(key for cells in fields for key in cells))
    return Header(path, names, lambda name: (cells.get(name, "") for cells in fields))


def _image_parts(path: Path, samples: list[Sample], options: ReadOptions) -> list[str]:
    """Of which a sample has any one."""
    parts = sorted(
        {p for s in samples for p, (name, _) in s.members.items() if is_image_name(name)}
    )
    kinds = [part for part in parts if "." not in part]
    if options.image or not kinds:
        kinds = [Header(path, parts).choose("image", options.image, parts)]
    if any(len(sample.members.keys() & kinds) > 1 for sample in samples):
        raise GhostError(
            f"the samples of {path} have several images, {quoted(kinds)}; pass --image-column"
        )
    return kinds


def _read(match: Match, options: ReadOptions) -> Dataset:
    named, shards = _shards(match, options)
    rows = [(file, sample) for file, shard in shards.items() for sample in shard.samples]
    fields = [shards[file].fields(sample) for file, sample in rows]
    header = _header(path := next(iter(shards.values())).archive.path, fields)
    if not header.names and options.label != NO_LABEL:
        raise GhostError(f"{path} has no labels: no .cls, .json or .txt file beside its images")
    kinds = _image_parts(path, [sample for _, sample in rows], options)
    label = options.label or next((name for name in NUMBER_PARTS if name in header.names), None)
    columns = header.complete(replace(options, label=label), "", [])
    images = [next((s.members[k] for k in kinds if k in s.members), ("", "")) for _, s in rows]
    members: dict[str, list[Any]] = {file: [] for file in shards}
    for (file, _), (_, member) in zip(rows, images, strict=True):
        members[file].append(member)

    def column(name: str | None) -> list[str] | None:
        return None if name is None else list(header.cells(name))

    def pick(wanted: np.ndarray) -> Iterator[Item]:
        for at, inside in spread(wanted, [*map(len, members.values())]):
            file = list(shards)[at]
            yield from shards[file].archive.items(members[file][row] for row in inside)

    names, seen, ids = [name for name, _ in images], Counter[str](), []
    are_distinct = len(set(names)) == len(names)
    for (file, _), name in zip(rows, names, strict=True):
        seen[name := name if are_distinct else f"{file}/{name}"] += 1
        ids.append(printable(name) + f" ({seen[name]})" * (seen[name] > 1))
    by_name = dict(zip(named, splits_by_name([*named.values()], options), strict=True))
    splits, problems = [by_name[file] for file, _ in rows], {}
    if columns.split:
        splits = read_splits(column(columns.split) or [], columns.split, path)
    else:
        problems = {
            r: unknown_split(named[f]) for r, (f, _) in enumerate(rows) if splits[r] == NO_SPLIT
        }
    labels = column(columns.label) or [NO_LABEL] * len(rows)
    return Dataset(
        image_table(
            ids,
            splits,
            problems | combined_label_problems(labels, path),
            {n: column(n) or [] for n in header.names if n not in (columns.label, columns.split)},
            group=column(columns.group),
            together=column(columns.together),
        ),
        class_annotations(ids, labels),
        lambda: (b for file, shard in shards.items() for b in shard.archive.blocks(members[file])),
        pick,
        columns=columns,
        description=f"WebDataset, with labels in {columns.label!r}",
        warnings=hub.gap_warnings(match, list(named)),
    )


def _write(request: WriteRequest) -> None:
    tree, (named, shards) = request.match.tree, _shards(request.match, request.options)
    samples = [(shard, sample) for shard in shards.values() for sample in shard.samples]
    model: dict[str, Any] = {}
    for record in (shard.value(s, "json") for shard, s in samples if "json" in s.members):
        if isinstance(record, dict):
            model |= {key: value for key, value in record.items() if value not in (None, "")}
    header = _header(tree.path, [shard.fields(sample) for shard, sample in samples])
    split_column = request.data.columns.split
    if request.options.split == "none":
        with suppress(GhostError):
            split_column = header.split_column(ReadOptions(request.data.columns.label), "")
    old_splits = list(header.cells(split_column)) if split_column and request.edits.splits else []
    spellings = {split_in_cell(cell): cell for cell in old_splits}

    def new_cells(row: int) -> dict[str, str]:
        cells, split = {}, request.splits[row]
        if label := request.new_labels.get(row):
            cells = {str(request.data.columns.label): label} | request.restated(label)
        if old_splits and split not in (split_in_cell(old_splits[row]), NO_SPLIT):
            cells[str(split_column)] = spellings.get(split, split)
        return cells

    sizes = {file: len(shard.samples) for file, shard in shards.items()}
    sharding = Sharding(request, named, sizes, bool(split_column))
    # A client joins neighbours of one key, so a sample that would meet its own key gets another.
    last_keys: dict[str, str] = {}
    with sharding.writers(lambda path, _: new_archive(path, archive_suffix(path.name))) as each:
        for file, first, writers in each:
            shard, row = shards[file], first - 1
            with shard.archive.opened() as old:
                for sample in shard.groups:
                    target, parts = sharding.names[file], dict[str, bytes]()
                    if sample.has_image:
                        row += 1
                        target = sharding.targets[file][row - first] or ""
                        if cells := new_cells(row):
                            parts = shard.edited(sample, cells, model)
                    if target not in writers:
                        continue
                    key = sample.key + "-2" * (last_keys.get(target) == sample.key)
                    last_keys[target] = key
                    for part in dict.fromkeys([*sample.members, *parts]):
                        name, member = sample.members.get(part, (f"{sample.key}.{part}", None))
                        name, new = key + name[len(sample.key) :], writers[target]
                        if part in parts:
                            add_member(new, name, io.BytesIO(parts[part]), len(parts[part]), member)
                        elif member:
                            copy_member(old, member, new, name)
    if not isinstance(tree, Archive):
        plan: Plan = {file: file for file in tree.files if file not in named}
        plan |= request.corrected_card(sizes, sharding.holdings) | corrected_counts(tree, sharding)
        request.carry_out(plan)
