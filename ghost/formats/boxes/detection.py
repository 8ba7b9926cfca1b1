"""What the forms of detection sets share: from their scenes to a Dataset, and back."""

import posixpath
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from types import ModuleType

from ghost.dataset.columns import ReadOptions, split_in
from ghost.dataset.edits import Relabel, Remove
from ghost.dataset.model import Dataset, annotation_table, image_table
from ghost.files.csv_in import column_key
from ghost.formats.base import Format
from ghost.formats.boxes import coco, voc, yolo
from ghost.formats.boxes.base import Box, FileEdits, Scene
from ghost.formats.match import Match, Sureness
from ghost.formats.nesting import CONTAINERS, folder_labels
from ghost.formats.request import WriteRequest
from ghost.formats.tree import Archive, Folder, Plan
from ghost.formats.walk import is_image_name, printable, walk
from ghost.log import log
from ghost.progress import counted


class BoxFormat(Format):
    options = ("image_root", "subset")
    edits = (Relabel, Remove)

    def __init__(self, form: ModuleType, suffixes: tuple[str, ...] = ()) -> None:
        self.form, self.name, self.suffixes = form, form.NAME, suffixes

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        if tree.named and self.form is yolo and tree.named.lower().endswith(yolo.SETTINGS_SUFFIXES):
            tree = Folder(tree.path)
        elif tree.named and not tree.named.lower().endswith(self.suffixes):
            return None
        if not (files := self.form.annotation_files(tree, tree.offered(options.subset))):
            return None
        return Match(
            # The images in class folders may have boxes as companions.
            Sureness.POSSIBLE if folder_labels(tree) else Sureness.DECLARED,
            tree,
            files,
            explains=[file for file in tree.offered() if file.endswith(".txt")],
            single_file=tree.named,
            remedy=f"pass --subset {posixpath.dirname(files[0]) or 'with its folder'}",
        )

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        return _dataset(self.form, *_scenes(self.form, match, options))

    def write(self, request: WriteRequest) -> None:
        _write(self.form, request)

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        tree, images = match.tree, _images_of(match.tree, options)
        return [
            *(tree.paths(tree.offered(options.subset)) or [str(tree.path)]),
            *(images.paths(list(filter(is_image_name, images.files))) or ()),
        ]


BOX_FORMATS = (BoxFormat(coco, (".json",)), BoxFormat(voc), BoxFormat(yolo))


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


def _scenes(form: ModuleType, match: Match, given: ReadOptions) -> tuple[Folder, list[Scene]]:
    """A scene for each row of `Dataset.images`, and the tree that holds those images."""
    images = _images_of(match.tree, given)
    scenes = list(form.read(match.tree, images, match.files))
    scenes = [scene for scene in scenes if scene.image != scene.file or _boxes(scene)]
    scenes = [scenes[at] for at in images.fastest_order([scene.image for scene in scenes])]
    is_pooled = given.split == "none" or not any(
        scene.split in ("train", "") for scene in scenes if scene.image != scene.file
    )
    for scene in scenes:
        scene.split = "train" if is_pooled else scene.split or "train"
    return images, scenes


def _boxes(scene: Scene) -> list[Box]:
    """A file that cannot be read counts as one box, so that it is reported."""
    return [Box(0, problem=scene.problem)] if scene.problem else scene.boxes


def _dataset(form: ModuleType, images: Folder, scenes: list[Scene]) -> Dataset:
    listed, counts, image_ids, ids = Counter[str](), Counter[str](), [], []
    for scene in scenes:
        name = printable(scene.image)
        listed[name] += 1  # two files of annotations may name one image
        image_ids.append(name + f" ({listed[name]})" * (listed[name] > 1))
        for _ in _boxes(scene):
            ids.append(name + f"#{counts[name]}" * (not scene.problem))
            counts[name] += 1
    boxes, files = [box for s in scenes for box in _boxes(s)], [scene.image for scene in scenes]
    empty = sum(not _boxes(scene) for scene in scenes)
    return Dataset(
        image_table(
            image_ids,
            [scene.split for scene in scenes],
            {row: s.problem or "no image" for row, s in enumerate(scenes) if s.image == s.file},
            file=images.printable_paths(files),
            stated_size=[scene.size for scene in scenes],
        ),
        annotation_table(
            ids,
            [row for row, scene in enumerate(scenes) for _ in _boxes(scene)],
            [box.label for box in boxes],
            {row: box.problem for row, box in enumerate(boxes) if box.problem},
            {"difficult": [str(int(box.is_difficult)) for box in boxes]} if form is voc else {},
            box=[box.rectangle for box in boxes],
        ),
        partial(images.blocks, files),
        images.picker(files),
        description=f"boxes as {form.NAME}, on {counted(len(counts), 'image')}"
        f"{f' ({empty:,} more have none)' * bool(empty)}. Each box counts as an image",
    )


def _write(form: ModuleType, job: WriteRequest) -> None:
    tree, (_, scenes) = job.match.tree, _scenes(form, job.match, job.options)
    places = [(scene.file, box.key) for scene in scenes for box in _boxes(scene)]
    edits = defaultdict[str, FileEdits](FileEdits)
    for row, label in job.edits.relabelled.items():
        edits[places[row][0]].labels[places[row][1]] = label
    for row in job.edits.removed:
        edits[places[row][0]].removed.add(places[row][1])
    files = list(edits)
    files = [files[at] for at in tree.fastest_order(files)]
    edited: Plan = {
        file: form.edit(tree, file, content, edits[file])
        for file, content in zip(files, tree.contents(files), strict=True)
    }
    if name := job.match.single_file:
        job.carry_out({str(job.file): edited.get(name, name)})
        return
    job.carry_out({file: file for file in tree.files} | edited)
    if form is yolo and yolo.names_its_own_folder(tree):
        log.warning("`path` in the YAML file is copied as it was; point it at the new set")
