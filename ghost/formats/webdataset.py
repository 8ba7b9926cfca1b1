"""WebDataset: tar files in which a sample is the members that share a name up to its first dot."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ghost.dataset.blocks import spread
from ghost.dataset.columns import (
    NO_LABEL,
    NO_SPLIT,
    Header,
    ReadOptions,
    read_splits,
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
from ghost.formats.text_table import cell_of, value_like
from ghost.formats.tree import (
    TAR_SUFFIXES,
    Archive,
    Folder,
    Plan,
    archive_suffix,
    open_archive,
    sample_key,
)
from ghost.formats.walk import is_image_name, printable
from ghost.images.pixels import Item

NUMBER_PARTS = ("cls", "cls2", "class", "label")
TEXT_PARTS = (*NUMBER_PARTS, "txt", "json")  # never a pickle
Sample = dict[str, str]  # the members' names, by what follows the first dot


def _samples(files: list[str]) -> list[Sample]:
    samples: dict[str, Sample] = defaultdict(dict)
    for file in files:
        part = posixpath.basename(file).partition(".")[2]
        samples[sample_key(file)][part.lower()] = file
    return [sample for sample in samples.values() if any(map(is_image_name, sample.values()))]


def _mostly_have(parts: tuple[str, ...], files: list[str]) -> bool:
    samples = _samples(files)
    return sum(not sample.keys().isdisjoint(parts) for sample in samples) > len(samples) / 2


class WebDataset(Format):
    name = "WebDataset"
    options = (*COLUMN_OPTIONS, "subset")

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        if isinstance(tree, Archive):
            if tree.suffix == ".zip":
                return None
            if _mostly_have(NUMBER_PARTS, tree.files):
                return Match(Sureness.DECLARED, tree)
            has_texts = folder_labels(tree) is None and _mostly_have(TEXT_PARTS, tree.files)
            return Match(Sureness.LIKELY, tree) if has_texts else None
        shards = [file for file in tree.offered() if archive_suffix(file) in TAR_SUFFIXES]
        if not shards or folder_labels(tree) is not None:
            return None
        first = open_archive(tree.path / shards[0])
        # One tar with a text file for each image may be YOLO's, and is looked into on its own.
        is_plain = len(shards) > 1 or _mostly_have((*NUMBER_PARTS, "json"), first.files)
        found = self.detect(first, options) if is_plain else None
        return found and Match(found.sureness, tree, shards)

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        return _read(*_shards(match, options), options)

    def write(self, request: WriteRequest) -> None:
        _write(request)

    def guess_images(self, match: Match) -> int:
        return match.packed_images()


def _shards(match: Match, options: ReadOptions) -> tuple[Path, dict[str, str]]:
    """A folder, and the shards under it, each with the name that its split is read from."""
    path = match.tree.path
    if isinstance(match.tree, Archive):
        return path.parent, {path.name: path.name}
    return path, hub.chosen_shards(match, options)


class Shard:
    def __init__(self, path: Path) -> None:
        self.archive = Archive(path)
        self.samples = _samples(self.archive.files)
        wanted = {
            name for sample in self.samples for part, name in sample.items() if part in TEXT_PARTS
        }
        names = [name for name in self.archive.files if name in wanted]
        self.texts = dict(zip(names, self.archive.contents(names), strict=True))

    def fields(self, sample: Sample) -> dict[str, str]:
        """Its short texts by their parts' names, and its JSON object's values by their keys."""
        found: dict[str, str] = {}
        for part in [part for part in TEXT_PARTS if part in sample]:
            try:
                text = self.texts[sample[part]].decode()
                value = json.loads(text) if part == "json" else text.strip()
            except ValueError as error:
                raise GhostError(
                    f"cannot read {sample[part]} in {self.archive.path}: {error}"
                ) from error
            own = value if isinstance(value, dict) else {part: value}
            found = {key: cell_of(cell) for key, cell in own.items()} | found
        return found

    def relabelled(self, sample: Sample, field: str, label: str) -> Plan:
        if field in TEXT_PARTS and field in sample and field != "json":
            old = self.texts[sample[field]]
            return {sample[field]: label.encode() + old[len(old.rstrip()) :]}
        key = sample_key(min(sample.values()))
        if field in TEXT_PARTS and field != "json":
            return {f"{key}.{field}": label.encode()}
        value = json.loads(self.texts[sample["json"]]) if "json" in sample else {}
        new = (
            value | {field: value_like(value.get(field), label)}
            if isinstance(value, dict)
            else value_like(value, label)
        )
        return {sample.get("json", f"{key}.json"): json.dumps(new).encode()}


def _read(root: Path, named: dict[str, str], given: ReadOptions) -> Dataset:
    files, splits = list(named), splits_by_name([*named.values()], given)
    shards = [Shard(root / file) for file in files]
    rows = [(at, sample) for at, shard in enumerate(shards) for sample in shard.samples]
    fields = [shards[at].fields(sample) for at, sample in rows]
    pictures = sorted({part for _, s in rows for part, name in s.items() if is_image_name(name)})
    names, path = list(dict.fromkeys(key for own in fields for key in own)), root / files[0]
    if not names and given.label != NO_LABEL:
        raise GhostError(f"{path} has no labels: no .cls, .json or .txt file beside its images")
    kinds = [part for part in pictures if "." not in part]  # of which a sample has any one
    if given.image or not kinds:
        kinds = [Header(path, pictures).choose("image", given.image, pictures)]
    if any(len(sample.keys() & kinds) > 1 for _, sample in rows):
        raise GhostError(
            f"the samples of {path} have several images, {quoted(kinds)}; pass --image-column"
        )
    numbers = [name for name in names if name in NUMBER_PARTS][:1]
    label = given.label or next(iter(numbers), None)
    columns = Header(path, names).complete(
        ReadOptions(label, None, given.split, given.group, given.together), "", []
    )
    images = [next((sample[kind] for kind in kinds if kind in sample), "") for _, sample in rows]
    by_shard = np.split(np.array(images, object), np.cumsum([len(s.samples) for s in shards])[:-1])

    def column(name: str | None) -> list[str] | None:
        return None if name is None else [own.get(name, "") for own in fields]

    def pick(wanted: np.ndarray) -> Iterator[Item]:
        for at, own in spread(wanted, [*map(len, by_shard)]):
            yield from shards[at].archive.items(by_shard[at][own])

    are_distinct, own_splits = len(set(images)) == len(images), column(columns.split)
    ids = [
        printable(name if are_distinct else f"{files[at]}/{name}")
        for (at, _), name in zip(rows, images, strict=True)
    ]
    labels = column(columns.label) or [NO_LABEL] * len(rows)
    problems = {
        row: unknown_split(files[at])
        for row, (at, _) in enumerate(rows)
        if splits[at] == NO_SPLIT and not own_splits
    }
    return Dataset(
        image_table(
            ids,
            read_splits(own_splits, str(columns.split), path)
            if own_splits
            else [splits[at] for at, _ in rows],
            problems | combined_label_problems(labels, path),
            {n: column(n) or [] for n in names if n not in (columns.label, columns.split)},
            group=column(columns.group),
            together=column(columns.together),
        ),
        class_annotations(ids, labels),
        lambda: (
            b
            for shard, own in zip(shards, by_shard, strict=True)
            for b in shard.archive.blocks([*own])
        ),
        pick,
        columns=columns,
        description=f"WebDataset, with labels in {columns.label!r}",
    )


def _write(job: WriteRequest) -> None:
    root, files = _shards(job.match, job.options)
    start = 0
    for file in files:
        shard = Shard(root / file)
        labels, stays = job.edits_in(start, len(shard.samples))
        start += len(shard.samples)
        gone = {
            name
            for s, kept in zip(shard.samples, stays, strict=True)
            if not kept
            for name in s.values()
        }
        plan: Plan = {name: name for name in shard.archive.files if name not in gone}
        for row, label in labels.items():
            plan |= shard.relabelled(shard.samples[row], str(job.data.columns.label), label)
        shard.archive.write_like(job.scratch / (job.file or file), plan)
    if not job.file:
        job.carry_out({file: file for file in set(job.match.tree.files) - set(files)})
