"""A folder per class, with or without train/, val/ and test/ above."""

from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import PurePosixPath

from ghost.dataset.classes import loose_name
from ghost.dataset.columns import NO_LABEL, NO_SPLIT, ReadOptions, split_named
from ghost.dataset.model import Dataset, class_annotations, image_table
from ghost.errors import GhostError
from ghost.formats.base import Format
from ghost.formats.companions import Companions
from ghost.formats.image_table import ImageTable
from ghost.formats.match import Match, Sureness
from ghost.formats.nesting import Place, folder_labels, folders_of, places
from ghost.formats.request import WriteRequest
from ghost.formats.table_finding import annotation_lists, side_tables, top_tables
from ghost.formats.tree import Folder, Plan
from ghost.formats.walk import is_image_name, printable

NO_CLASS_FOLDER = "no label: not inside a class folder"


class ClassFolders(Format):
    name = "class folders"
    options = ("subset", "class_level")

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        if tree.named:
            return None
        has_classes = folder_labels(tree, options.subset) is not None
        sureness = Sureness.LIKELY if has_classes else Sureness.LAST_RESORT
        companions = Companions(tree.files)
        return Match(
            Sureness.CERTAIN if options.class_level else sureness,
            tree,
            explains=[f for x in filter(is_image_name, tree.files) for f in companions.of(x)],
            remedy="pass --class-level N, where the class is the Nth folder of an image's path",
        )

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        return _read(match.tree, options)

    def write(self, request: WriteRequest) -> None:
        request.carry_out(_plan(request)[0])

    def new_ids(self, request: WriteRequest) -> dict[int, str]:
        return {row: printable(name) for row, name in _plan(request)[1].items()}

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        tree = match.tree
        files = [*filter(is_image_name, tree.files), *side_tables(tree.files)]
        return tree.paths(files) or [str(tree.path)]


def _placed(tree: Folder, options: ReadOptions) -> tuple[list[str], list[Place]]:
    if not (files := tree.offered(options.subset)) and options.subset:
        raise GhostError(f"{tree.path} has no folder {options.subset!r} for --subset")
    images = list(filter(is_image_name, files))
    found = places(tree.path, images, options)
    return images, [found[folders_of(image)] for image in images]


def _read(tree: Folder, options: ReadOptions) -> Dataset:
    if options.label == NO_LABEL:  # then no layout is too odd
        images = list(filter(is_image_name, tree.files))
        placed = [Place("train")] * len(images)
    else:
        images, placed = _placed(tree, options)
    labels = [printable(place.label) for place in placed]
    if not all(labels) and options.label != NO_LABEL:
        # Tiny ImageNet's val/ has a list in place of class folders.
        listed: dict[str, str] = {}
        for name in annotation_lists(tree.offered(options.subset)):
            with suppress(GhostError):
                table = ImageTable(tree, name, ReadOptions(label="2"))
                listed |= dict(zip(table.files, table.labels, strict=True))
        labels = [label or listed.get(x, "") for x, label in zip(images, labels, strict=True)]
    unread = [
        f"the labels are the folders' names, and {name!r} is not read; "
        "to audit a table, give its own path"
        for name in top_tables(tree.files)
    ]
    ids = list(map(printable, images))
    problems = {row: place.problem for row, place in enumerate(placed) if place.problem}
    return Dataset(
        image_table(ids, [p.split for p in placed], problems, file=tree.printable_paths(images)),
        class_annotations(ids, labels),
        partial(tree.blocks, images),
        tree.picker(images),
        description="class folders" if any(labels) else "images that are in no class folders",
        warnings=[*_doubts(images, placed), *unread],
        why_unlabelled=NO_CLASS_FOLDER,
    )


def _doubts(images: list[str], placed: list[Place]) -> list[str]:
    inner: dict[str, set[str]] = {}
    for folders, place in dict(zip(map(folders_of, images), placed, strict=True)).items():
        if place.label:
            inner.setdefault(place.label, set()).update(folders[place.level + 1 :][:1])
    level = max((place.level for place in placed), default=0) + 2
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


def _plan(job: WriteRequest) -> tuple[Plan, dict[int, str]]:
    """The files of the edited folder, and the new name of each image that moves."""
    tree, labels = job.match.tree, job.data.image_labels()
    images, placed = _placed(tree, job.options)
    folder_of = {printable(place.label): place.label for place in placed}
    refiled = {
        row: label
        for row, label in sorted(job.new_labels.items())
        if placed[row].label or not labels[row]  # or else a list has its label
    }
    leaving = {images[row] for row in (*refiled, *job.edits.dropped)}
    homes = {
        p.split: image.split("/")[: p.level]
        for image, p in zip(images, placed, strict=True)
        if p.label
    }
    companions = Companions(tree.files)
    gone = leaving | companions.only_of(leaving)
    plan: Plan = {file: file for file in tree.files if file not in gone}
    taken, moved = set(map(loose_name, plan)), {}
    for row, label in refiled.items():
        parts, place = images[row].split("/"), placed[row]
        if not place.label:  # it is filed in its own split if it has one, or else for training
            own = (
                parts[: place.level]
                if place.level and place.split != NO_SPLIT
                else homes.get("train", [])
            )
            parts, place = [*own, "", parts[-1]], place._replace(level=len(own))
        parts[place.level] = folder_of.get(label, label)
        targets = _free_names("/".join(parts), images[row], companions.of(images[row]), taken)
        plan |= targets
        moved[row] = next(iter(targets))
    for name in side_tables(tree.files):
        with suppress(GhostError):  # then it is no table of these images
            plan[name] = _following(job, name, images, moved)
    return plan, moved


def _free_names(wanted: str, image: str, companions: list[str], taken: set[str]) -> dict[str, str]:
    """Claim `wanted`, or name-2, name-3...; free even on a disk that ignores case."""
    path, old_stem = PurePosixPath(wanted), str(PurePosixPath(image).with_suffix(""))
    for number in count(1):
        stem = f"{path.with_suffix('')}{f'-{number}' * (number > 1)}"
        names = {stem + file.removeprefix(old_stem): file for file in (image, *companions)}
        if taken.isdisjoint(map(loose_name, names)):
            break
    taken.update(map(loose_name, names))
    return names


def _following(job: WriteRequest, name: str, images: list[str], moved: dict[int, str]) -> bytes:
    """A table that describes the folder's images, brought up to date."""
    tree, labels = job.match.tree, job.data.image_labels()
    try:
        table = ImageTable(
            tree, name, ReadOptions(label="2" if annotation_lists([name]) else None, split="none")
        )
    except GhostError:
        table = ImageTable(tree, name, ReadOptions(NO_LABEL, split="none"))
    row_of = {image: row for row, image in enumerate(images)}
    rows = [row_of.get(file) for file in table.files]
    # It may spell the classes its own way, or its second column may be no class at all.
    pairs = Counter(
        (labels[r], cell) for r, cell in zip(rows, table.labels, strict=True) if r is not None
    )
    spelling = {label: cell for (label, cell), _ in reversed(pairs.most_common())}
    has_classes = table.has_named_labels or len(pairs) == len(spelling) == len(
        set(spelling.values())
    )
    changed: dict[int, list[str] | None] = {}
    for line, row in enumerate(rows):
        if row is None or not (row in job.new_labels or row in job.edits.dropped):
            continue
        label, cells = job.new_labels.get(row), None
        if label is not None:
            cells = table.cells(line, spelling.get(label, label) if has_classes else None)
            if row in moved:
                cells[table.image_at] = table.cell_for(line, moved[row])
        changed[line] = cells
    return table.text.rewritten(changed)
