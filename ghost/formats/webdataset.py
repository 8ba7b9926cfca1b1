"""WebDataset: tar files in which a sample is the members that share a name up to its first dot."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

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
from ghost.dataset.model import Dataset, image_annotations, image_table
from ghost.dataset.several import combined_label_problems
from ghost.dataset.tags import tags_in_cells
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats import hub
from ghost.formats.base import TAGGED_OPTIONS, Format
from ghost.formats.match import Match, Sureness
from ghost.formats.nesting import folder_labels
from ghost.formats.request import WriteRequest
from ghost.formats.shard_counts import listed_shards
from ghost.formats.tar_samples import (
    NUMBER_PARTS,
    TEXT_PARTS,
    Sample,
    TarShard,
    header_of,
    mostly_have,
    samples_of,
)
from ghost.formats.tree import (
    TAR_SUFFIXES,
    Archive,
    Folder,
    archive_suffix,
    open_archive,
)
from ghost.formats.walk import is_image_name, printable
from ghost.formats.webdataset_writing import write_samples
from ghost.images.items import Item


class WebDataset(Format):
    name = "WebDataset"
    options = (*TAGGED_OPTIONS, "subset")

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        if isinstance(tree, Archive):
            if tree.suffix == ".zip":
                return None
            if mostly_have(NUMBER_PARTS, tree):
                return Match(Sureness.DECLARED, tree)
            has_texts = folder_labels(tree) is None and mostly_have(TEXT_PARTS, tree)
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
        is_plain = len(shards) > 1 or mostly_have((*NUMBER_PARTS, "json"), first)
        if not is_plain or not self.detect(first, options):
            return None
        rows = len(samples_of(first)) * len(shards)
        is_rival = folder_labels(tree) is not None and 2 * len(tree.images) > rows
        sureness = Sureness.LIKELY if is_rival else Sureness.DECLARED
        return Match(
            sureness, tree, shards, remedy="give the path of the shards' folder, or of one"
        )

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        return _read(match, options)

    def write(self, request: WriteRequest) -> None:
        write_samples(request, *_shards(request.match, request.options))

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        infos = match.tree.paths(["_info.json", "info.json", "README.md"]) or ()
        return [*super().files_read(match, options), *infos]

    def guess_images(self, match: Match) -> int:
        return match.packed_images()


def _shards(match: Match, options: ReadOptions) -> tuple[dict[str, str], dict[str, TarShard]]:
    """The name that each shard's split is read from, and the shard."""
    path = match.tree.path
    if isinstance(match.tree, Archive):
        return {path.name: path.name}, {path.name: TarShard(path)}
    named = listed_shards(match, options) or hub.chosen_shards(match, options)
    return named, {file: TarShard(path / file) for file in named}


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
    header = header_of(path := next(iter(shards.values())).archive.path, fields)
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
    tagging = tags_in_cells(labels, columns.label, options)
    return Dataset(
        image_table(
            ids,
            splits,
            problems | ({} if tagging else combined_label_problems(labels, options)),
            {n: column(n) or [] for n in header.names if n not in (columns.label, columns.split)},
            group=column(columns.group),
            together=column(columns.together),
        ),
        image_annotations(ids, labels, tagging),
        lambda: (b for file, shard in shards.items() for b in shard.archive.blocks(members[file])),
        pick,
        columns=columns,
        tagging=tagging,
        description="WebDataset, with "
        + (f"tags in {tagging.description}" if tagging else f"labels in {columns.label!r}"),
        warnings=hub.gap_warnings(match, list(named)),
    )
