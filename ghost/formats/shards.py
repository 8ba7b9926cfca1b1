"""Parquet and Arrow files that hold image bytes, as Hugging Face stores them."""

import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pyarrow as pa

from ghost.dataset.blocks import spread
from ghost.dataset.cells import as_text
from ghost.dataset.columns import (
    IMAGE_NAMES,
    LABEL_NAMES,
    NO_LABEL,
    NO_SPLIT,
    TAG_NAMES,
    Header,
    ReadOptions,
    named_like,
    read_splits,
    splits_by_name,
    unknown_split,
)
from ghost.dataset.model import Dataset, image_annotations, image_table, numbered_ids
from ghost.dataset.several import combined_label_problems
from ghost.dataset.tags import (
    Tagging,
    refuse_tags_in_numbers,
    tag_columns,
    tags_in_cells,
    tags_in_columns,
)
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats import hub
from ghost.formats.base import TAGGED_OPTIONS, Format
from ghost.formats.card import card_of
from ghost.formats.match import Match, Sureness
from ghost.formats.nesting import folder_labels
from ghost.formats.request import WriteRequest, log_beside
from ghost.formats.shard import Shard as Shard
from ghost.formats.shard import holds_bytes, is_text
from ghost.formats.shard_writing import write_shards
from ghost.formats.table_detection import contradicts_folders
from ghost.formats.table_finding import metadata_tables, path_parquets
from ghost.formats.tree import Archive, Folder
from ghost.formats.walk import is_image_name
from ghost.progress import counted


class Shards(Format):
    name = "Parquet or Arrow"
    options: tuple[str, ...] = (*TAGGED_OPTIONS, "image_root", "subset")
    suffixes = (".parquet", ".pq", ".arrow", ".feather", ".ipc")

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        # `datasets` leaves the results of `map` and `filter` beside a saved set, as cache-*.arrow.
        files = [
            file
            for file in tree.offered()
            if file.lower().endswith(self.suffixes)
            and (tree.named or not posixpath.basename(file).startswith("cache-"))
        ]
        if not tree.named:
            files = [file for file in files if not metadata_tables([file])]
        if not files:
            return None
        if tree.named or not tree.images:
            return Match(Sureness.DECLARED, tree, files, single_file=tree.named)
        return _match_beside_images(tree, files, options)

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        if isinstance(match.tree, Archive):
            raise GhostError(
                f"{match.path} holds {quoted(match.files, 3)}, which cannot be read in place; "
                "unpack it"
            )
        return _read(match, options)

    def write(self, request: WriteRequest) -> None:
        named, shards = shards_of(request.match, request.options)
        split_column = request.data.columns.split
        if request.options.split == "none":  # a copy with new splits must still correct it
            with suppress(GhostError):
                split_column = _choose_columns(
                    [*shards.values()], replace(request.options, split=None)
                ).split
        write_shards(request, named, shards, split_column)

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        linked = linked_files(match.tree.path, hub.chosen_shards(match, options), options)
        return [*super().files_read(match, options), str(match.tree.path / "README.md"), *linked]

    def guess_images(self, match: Match) -> int:
        return match.packed_images()


def _match_beside_images(tree: Folder, files: list[str], options: ReadOptions) -> Match | None:
    """The images may be illustrations, a set of their own, or those that the shards name."""
    has_classes = folder_labels(tree) is not None
    if isinstance(tree, Archive):
        return None if has_classes else Match(Sureness.POSSIBLE, tree, files)
    remedy = f"give the path of {posixpath.commonpath(files) or 'one file'}"
    shards = {file: Shard(tree.path / file) for file in files}
    packed, labelling = [], []
    for file, shard in shards.items():
        with suppress(GhostError):
            if shard.holds_images:
                packed.append(file)
            elif _choose_columns([shard], options):
                labelling.append(file)
    if packed and card_of(tree).declared(packed):
        return Match(Sureness.DECLARED, tree, packed, remedy=remedy)
    if packed and labelling and not options.class_level:
        raise GhostError(
            f"{tree.path} has one set in {quoted(packed, 2)} and another in "
            f"{quoted(labelling, 2)}; give one's path"
        )
    if packed:
        is_rival = has_classes and 2 * len(tree.images) > sum(shards[f].rows for f in packed)
        return Match(
            Sureness.LIKELY if is_rival else Sureness.DECLARED, tree, packed, remedy=remedy
        )
    if not labelling:
        return None if has_classes else Match(Sureness.POSSIBLE, tree, files)
    files = labelling
    if log_beside(files[0]) in tree.files or (options.label and options.label != NO_LABEL):
        return Match(Sureness.DECLARED, tree, files, remedy=remedy)
    if has_classes and not any(contradicts_folders(tree, f, options) for f in path_parquets(tree)):
        return None
    return Match(Sureness.LIKELY, tree, files, remedy=remedy)


def shards_of(match: Match, options: ReadOptions) -> tuple[dict[str, str], dict[str, Shard]]:
    """The name that each shard's split is read from, and the shard."""
    root, classes = match.tree.path, {}
    if match.single_file:
        named = {match.single_file: match.single_file}
    else:
        config, named = (card := card_of(match.tree)).chosen(match.files, options.subset)
        classes = card.class_names(config)
    return named, {file: Shard(root / file, classes) for file in named}


def linked_files(root: Path, files: Iterable[str], options: ReadOptions) -> list[str]:
    """The image files that these shards name and do not hold."""
    found = []
    for shard in (Shard(root / file) for file in files):
        shard.find_files(column := _image_column(shard, options.image), options.image_root)
        if shard.saved_root or shard.located:
            found += [
                cell for block in shard.images(column) for cell in block if isinstance(cell, str)
            ]
    return found


def _image_column(shard: Shard, options: str | None) -> str:
    header = Header(shard.path, shard.schema.names)
    usable = [field.name for field in shard.schema if holds_bytes(field.type)]
    if not usable:
        usable = [
            name
            for first in islice(shard.batches(), 1)
            for name in (field.name for field in shard.schema if is_text(field.type))
            if any(map(is_image_name, as_text(first[name][:100], name, shard.path)))
        ]
    if not usable:
        raise GhostError(
            f"{shard.path} has no column of image bytes or paths; its columns are "
            f"{quoted(header.names)}"
        )
    image = header.choose("image", options, named_like(usable, IMAGE_NAMES), usable)
    if image not in usable:
        raise GhostError(f"{shard.path}: the image bytes are in {quoted(usable)}, not {image!r}")
    return image


def _choose_columns(shards: list[Shard], options: ReadOptions) -> ReadOptions:
    first = shards[0]

    def cells(name: str) -> Iterator[str]:
        """One shard may hold a single split."""
        return (cell for shard in shards if shard.holds_words(name) for cell in shard.text(name))

    typed_labels = [name for name in first.schema.names if first.class_names(name)]
    if len(typed_labels) > 1:  # a class outranks the lists of tags beside it
        typed_labels = [name for name in typed_labels if not first.holds_lists(name)]
    header = Header(first.path, first.schema.names, cells)
    if _tag_columns(shards, options):
        options = replace(options, label=NO_LABEL)
    return header.complete(options, _image_column(first, options.image), typed_labels)


def _tag_columns(shards: list[Shard], options: ReadOptions) -> list[str]:
    """Those with a 0 or 1 for a tag each, where no column is named or typed for the labels."""
    names = [n for n in shards[0].schema.names if all(n in s.schema.names for s in shards)]
    is_typed = sum(bool(shards[0].class_names(name)) for name in names) == 1
    if options.label or is_typed or named_like(names, (*LABEL_NAMES, *TAG_NAMES)):
        return []

    def cells(name: str) -> list[str]:
        is_number = pa.types.is_primitive(shards[0].schema.field(name).type)
        return [x for shard in shards for x in shard.plain_text(name)] if is_number else ["text"]

    image = _image_column(shards[0], options.image)
    return tag_columns([name for name in names if name != image], cells, options)


def _tagging(
    shards: list[Shard], column: str | None, labels: list[str], options: ReadOptions
) -> Tagging | None:
    if column is None:
        names = _tag_columns(shards, options)
        marks = {name: [x for shard in shards for x in shard.plain_text(name)] for name in names}
        return tags_in_columns(marks) if marks else None
    numbered = shards[0].class_names(column)
    if shards[0].holds_lists(column):
        return tags_in_cells(labels, column, options, numbered, are_lists=True)
    if pa.types.is_primitive(shards[0].schema.field(column).type):
        refuse_tags_in_numbers(column, options)
        return None
    return tags_in_cells(labels, column, options)


def _read(match: Match, options: ReadOptions) -> Dataset:
    files, by_file = shards_of(match, options)
    shards = list(by_file.values())
    columns = _choose_columns(shards, options)
    needed = {name for name in vars(columns).values() if name}
    names, splits, labels, groups, together = [], [], [], [], []
    sizes, extras = [], []
    problems: dict[int, str] = {}
    named = splits_by_name([*files.values()], options)
    for file, shard, split in zip(files, shards, named, strict=True):
        if not needed <= set(shard.schema.names):
            raise GhostError(f"{shard.path} does not have the same columns as {shards[0].path}")
        shard.find_files(str(columns.image), options.image_root)
        its_labels = shard.labels(columns.label) if columns.label else [NO_LABEL] * shard.rows
        labels += its_labels
        sizes.append(len(its_labels))
        extras.append(shard.own_columns(columns))
        home = "" if options.image_root else posixpath.dirname(file)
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
            splits += [split] * len(its_labels)
    ids = names if len(set(names) - {""}) == len(labels) else numbered_ids(splits)
    classes = shards[0].class_names(columns.label) if columns.label else None
    tagging = _tagging(shards, columns.label, labels, options)
    if not classes and not tagging:
        problems |= combined_label_problems(labels, options)
    marked = _tag_columns(shards, options)
    own_columns = {
        name: [cell for extra in extras for cell in extra[name]]
        for name in extras[0]
        if all(name in extra for extra in extras) and name not in marked
    }
    return Dataset(
        image_table(
            ids, splits, problems, own_columns, group=groups or None, together=together or None
        ),
        image_annotations(ids, labels, tagging),
        lambda: (block for shard in shards for block in shard.images(str(columns.image))),
        lambda rows: (
            item
            for part, inside in spread(rows, sizes)
            for item in shards[part].images_at(str(columns.image), inside)
        ),
        columns=columns,
        numbered_classes=classes,
        tagging=tagging,
        holds_two_labels=not tagging and not classes and shards[0].holds_words(str(columns.label)),
        warnings=hub.gap_warnings(match, list(files)),
        description=f"{counted(len(files), 'file')}, with images in column {columns.image!r} and "
        + (f"tags in {tagging.description}" if tagging else f"labels in column {columns.label!r}"),
    )
