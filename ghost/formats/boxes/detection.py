"""A detection set as a source: each box is a row."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from types import ModuleType

import numpy as np

from ghost.dataset.columns import ReadOptions, split_in
from ghost.dataset.listing import Listing
from ghost.dataset.overlaps import overlap_groups
from ghost.errors import GhostError
from ghost.files.csv_in import column_key, quoted
from ghost.formats.boxes import coco, voc, yolo
from ghost.formats.boxes.base import Box, Edits, Scene
from ghost.formats.nesting import CONTAINERS
from ghost.formats.request import WriteRequest
from ghost.formats.tree import Archive, Folder, Plan
from ghost.formats.walk import is_image_name, printable, walk
from ghost.images.crops import Crop
from ghost.images.pixels import Block, Item
from ghost.log import log
from ghost.progress import counted

FORMS = (coco, voc, yolo)
BOXES_A_BLOCK = 64  # at least; an image's boxes are never parted


def forms_in(tree: Folder, files: list[str]) -> dict[ModuleType, list[str]]:
    return {form: found for form in FORMS if (found := form.annotation_files(tree, files))}


def _images_of(tree: Folder, given: ReadOptions) -> Folder:
    """A folder of annotations alone has its images in a folder beside it."""
    if given.image_root:
        return Folder(Path(given.image_root))
    if isinstance(tree, Archive) or any(map(is_image_name, tree.files)):
        return tree
    home = tree.path.parent
    beside = [
        f
        for f in home.iterdir()
        if f.is_dir() and (column_key(f.name) in CONTAINERS or split_in(f.name))
    ]
    return Folder(
        home, [f"{folder.name}/{file}" for folder in sorted(beside) for file in walk(folder)]
    )


def _read(
    tree: Folder, files: list[str], given: ReadOptions
) -> tuple[ModuleType, Folder, list[Scene]]:
    found = forms_in(tree, files)
    if len(found) != 1:
        forms = [
            f"{form.NAME} in {posixpath.dirname(own[0]) or '.'}" for form, own in found.items()
        ]
        raise GhostError(
            f"{tree.path} has boxes as {quoted(forms)}; pass --subset with one's folder"
            if found
            else f"{tree.path} has no boxes as COCO JSON, Pascal VOC or YOLO there"
        )
    [(form, annotations)], images = found.items(), _images_of(tree, given)
    scenes = list(form.read(tree, images, annotations))
    scenes = [scenes[at] for at in images.fastest_order([scene.image for scene in scenes])]
    is_pooled = given.split == "none" or not any(
        scene.split in ("train", "") for scene in scenes if scene.image != scene.file
    )
    for scene in scenes:
        scene.split = "train" if is_pooled else scene.split or "train"
    return form, images, scenes


def _rows(scenes: list[Scene]) -> list[tuple[Scene, Box]]:
    return [
        (s, box) for s in scenes for box in ([Box(0, problem=s.problem)] if s.problem else s.boxes)
    ]


def list_boxes(tree: Folder, files: list[str], given: ReadOptions) -> Listing:
    form, images, scenes = _read(tree, files, given)
    rows, counts, ids = _rows(scenes), Counter[str](), []
    for scene, _ in rows:
        ids.append(printable(scene.image) + f"#{counts[scene.image]}" * (not scene.problem))
        counts[scene.image] += 1
    rectangles = np.array([box.rectangle for _, box in rows], float).reshape(-1, 4)
    groups = overlap_groups(
        np.unique([s.image for s, _ in rows], return_inverse=True)[1], rectangles
    )

    def crops(wanted: list[tuple[Scene, Box]]) -> Iterator[list[Item]]:
        runs = [list(own) for _, own in groupby(wanted, lambda row: id(row[0]))]
        wholes = (
            whole for block in images.blocks([run[0][0].image for run in runs]) for whole in block
        )
        for run, whole in zip(runs, wholes, strict=True):
            yield [Crop(whole, box.rectangle, scene.size) for scene, box in run]

    def read() -> Iterator[Block]:
        by_image = crops(rows)
        for block in by_image:
            while len(block) < BOXES_A_BLOCK and (more := list(islice(by_image, 1))):
                block += more[0]
            yield block

    empty = sum(not scene.boxes and scene.image != scene.file for scene in scenes)
    return Listing(
        ids,
        [scene.split for scene, _ in rows],
        [box.label for _, box in rows],
        read,
        together=[ids[first] if first >= 0 else "" for first in groups.tolist()],
        files=images.paths([scene.image for scene, _ in rows]),
        pick=lambda wanted: (crop for run in crops([rows[row] for row in wanted]) for crop in run),
        own_columns={"difficult": [str(int(box.is_difficult)) for _, box in rows]}
        if form is voc
        else {},
        problems={row: box.problem for row, (_, box) in enumerate(rows) if box.problem},
        understood=f"boxes as {form.NAME}, on {counted(len(counts), 'image')}"
        f"{f' ({empty:,} more have none)' * bool(empty)}. Each box counts as an image",
        boxes=rectangles,
    )


def files_read(tree: Folder, files: list[str], given: ReadOptions) -> list[str]:
    images = _images_of(tree, given)
    return [
        *(tree.paths(files) or ()),
        *(images.paths(list(filter(is_image_name, images.files))) or ()),
    ]


def write_boxes(job: WriteRequest) -> None:
    tree, source = job.source.tree, job.source
    form, _, scenes = _read(tree, source.box_files(job.options), job.options)
    rows, edits = _rows(scenes), defaultdict[str, Edits](dict)
    for row, label in job.edits.items():
        edits[rows[row][0].file][rows[row][1].key] = label
    files = list(edits)
    files = [files[at] for at in tree.fastest_order(files)]
    edited: Plan = {
        file: form.edit(tree, file, content, edits[file])
        for file, content in zip(files, tree.contents(files), strict=True)
    }
    if not source.is_whole_tree:
        job.carry_out({str(job.file): edited.get(source.path.name, source.path.name)})
        return
    job.carry_out({file: file for file in tree.files} | edited)
    if form is yolo and yolo.names_its_own_folder(tree):
        log.warning("`path` in the YAML file is copied as it was; point it at the new set")
