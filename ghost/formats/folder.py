"""A folder per class, with or without train/, val/ and test/ above."""

import posixpath
from dataclasses import replace
from functools import partial
from pathlib import Path

from ghost.dataset.columns import NO_LABEL, ReadOptions, split_named
from ghost.dataset.model import Dataset, class_annotations, image_table
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.base import Format
from ghost.formats.companions import Companions
from ghost.formats.folder_layout import FolderLayout, describing_tables, folder_layout
from ghost.formats.folder_writing import Refiling, folder_plan
from ghost.formats.masks.names import is_named_for_masks
from ghost.formats.masks.pairing import doubts_about_masks
from ghost.formats.match import Match, Sureness
from ghost.formats.nesting import folder_labels, folders_of
from ghost.formats.request import WriteRequest
from ghost.formats.table_finding import (
    ANNOTATION_WORDS,
    inner_tables,
    is_result,
    top_tables,
)
from ghost.formats.tree import Folder
from ghost.formats.walk import printable

NO_CLASS_FOLDER = "no label: not inside a class folder"
_REMEDY = "pass --class-level N, where the class is the Nth folder of an image's path"
_DATA_SUFFIXES = (".json", ".xml", ".mat", ".xls", ".xlsx", ".yaml", ".yml", ".pkl", ".h5", ".csv")
_FILES_TO_INSPECT, _BYTES_TO_INSPECT = 20, 16 << 20


class ClassFolders(Format):
    name = "class folders"
    options = ("subset", "class_level")

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        if tree.named:
            return None
        has_classes = folder_labels(tree, options.subset) is not None
        sureness = Sureness.LIKELY if has_classes else Sureness.LAST_RESORT
        companions = Companions(sorted({*tree.files} - {*tree.images}))  # it needs no images
        images = tree.images if companions.others else []
        return Match(
            Sureness.CERTAIN if options.class_level else sureness,
            tree,
            explains=[file for image in images for file in companions.of(image)],
            remedy=_REMEDY,
        )

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        tree, layout = match.tree, folder_layout(match.tree, options)
        if not options.class_level and options.label != NO_LABEL:
            _refuse_unread_annotations(match, layout)
        ids = list(map(printable, layout.images))
        problems = {row: place.problem for row, place in enumerate(layout.places) if place.problem}
        is_settled = options.class_level or options.label == NO_LABEL or options.task == "classes"
        doubts = [] if is_settled else doubts_about_masks(tree, options.subset)
        return Dataset(
            image_table(ids, layout.splits, problems, file=tree.printable_paths(layout.images)),
            class_annotations(ids, layout.labels),
            partial(tree.blocks, layout.images),
            tree.picker(layout.images),
            description="class folders" if any(layout.labels) else "images in no class folders",
            warnings=[*_doubts(layout), *_passed_over(tree, layout), *doubts],
            why_unlabelled=NO_CLASS_FOLDER,
        )

    def write(self, request: WriteRequest) -> None:
        request.carry_out(folder_plan(request)[0])

    def new_ids(self, request: WriteRequest) -> dict[int, str]:
        return {row: printable(name) for row, name in folder_plan(request)[1].items()}

    def copy_to_read(self, request: WriteRequest) -> tuple[Path, ReadOptions] | None:
        copy = super().copy_to_read(request)
        if copy and copy[1].class_level and (refiling := Refiling(request)).is_laid_out_anew:
            return copy[0], replace(copy[1], class_level=len(refiling.wrapper) + 2)
        return copy

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        tree = match.tree
        return tree.paths([*tree.images, *describing_tables(tree), "README.md"]) or [str(tree.path)]


def _refuse_unread_annotations(match: Match, layout: FolderLayout) -> None:
    """Files in no known format that speak of these images. Their folders may be no classes."""
    tree, images = match.tree, layout.images
    inner = inner_tables(tree.files)
    for side in layout.tables:
        if (table := side.table).name in inner and not side.agrees_with(layout.labels):
            raise GhostError(
                f"{tree.path} has {table.name!r}, which says other things of its images than "
                f"their folders do. To audit that table, give its path; for the folders, {_REMEDY}"
            )
        for at, files in table.other_files().items():
            if is_named_for_masks(column := table.sheet.header[at]) and set(files) & set(images):
                raise GhostError(
                    f"column {column!r} of {tree.path / table.name} names masks, but they are not "
                    f"named as their images are. If the images have classes too, {_REMEDY}"
                )
    has_classes = len(set(layout.labels) - {""}) > 1
    known = {side.table.name for side in layout.tables} | set(match.explains if has_classes else ())
    suspects = [
        file
        for file in tree.files
        if file.lower().endswith(_DATA_SUFFIXES) and file not in known and not is_result(file)
        if not has_classes or (ANNOTATION_WORDS.search(file) and not file.endswith(".csv"))
    ][:_FILES_TO_INSPECT]
    some = images[:: max(1, len(images) // _FILES_TO_INSPECT)]
    names = [printable(posixpath.basename(image)).encode() for image in some]
    for file, head in zip(suspects, tree.heads(suspects, _BYTES_TO_INSPECT), strict=True):
        is_plain = file in match.explains or (not has_classes and ANNOTATION_WORDS.search(file))
        if images and (is_plain or any(map(head.__contains__, names))):
            raise GhostError(
                f"{tree.path} has {file!r}, which seems to annotate its images but is in no known "
                f"format. To read the folders alone, {_REMEDY}"
            )


def _passed_over(tree: Folder, layout: FolderLayout) -> list[str]:
    followed = {
        side.table.name
        for side in layout.tables
        if side.spellings is not None or side.agrees_with_splits(layout.splits)
    }
    found = [f"{len(layout.masks):,} masks go with their images, and are not audited"]
    if unread := [name for name in top_tables(tree.files) if name not in followed]:
        return found * bool(layout.masks) + [
            f"the labels are the folders' names, and {quoted(unread)} is not read; "
            "to audit a table, give its own path"
        ]
    return found * bool(layout.masks)


def _doubts(layout: FolderLayout) -> list[str]:
    inner: dict[str, set[str]] = {}
    for folders, place in dict(
        zip(map(folders_of, layout.images), layout.places, strict=True)
    ).items():
        if place.label:
            inner.setdefault(place.label, set()).update(folders[place.level + 1 :][:1])
    level = max((place.level for place in layout.places), default=0) + 2
    remedy = f"if the folders in it are the classes, pass --class-level {level}"
    doubts = [
        f"the folder {name!r} is read as a class; {remedy}"
        for name in inner
        if inner[name] and split_named(name)
    ]
    shared = set.intersection(*inner.values()) if len(inner) > 1 else set()
    if not doubts and len(shared) > 1 and not all(map(split_named, shared)):
        doubts.append(
            f"each class's folder holds the same folders, such as {min(shared)!r}; {remedy}"
        )
    return doubts
