"""A folder per class, with or without train/, val/ and test/ above."""

from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import PurePosixPath

from ghost.dataset.classes import loose_name
from ghost.dataset.columns import NO_LABEL, NO_SPLIT, ReadOptions, split_named
from ghost.dataset.listing import Listing
from ghost.errors import GhostError
from ghost.formats.companions import Companions
from ghost.formats.image_table import ImageTable
from ghost.formats.nesting import Place, folders_of, places
from ghost.formats.request import WriteRequest
from ghost.formats.table_finding import annotation_lists, side_tables
from ghost.formats.tree import Folder, Plan
from ghost.formats.walk import is_image_name, printable


def _placed(tree: Folder, files: list[str], given: ReadOptions) -> tuple[list[str], list[Place]]:
    images = list(filter(is_image_name, files))
    found = places(tree.path, images, given)
    return images, [found[folders_of(image)] for image in images]


def list_folder(tree: Folder, files: list[str], given: ReadOptions) -> Listing:
    images, placed = _placed(tree, files, given)
    labels = [place.label for place in placed]
    problems = {row: place.problem for row, place in enumerate(placed) if place.problem}
    if problems:  # Tiny ImageNet's val/ has a list in place of class folders
        listed: dict[str, str] = {}
        for name in annotation_lists(files):
            with suppress(GhostError):
                table = ImageTable(tree, name, ReadOptions(label="2"))
                listed |= dict(zip(table.files, table.labels, strict=True))
        for row in [row for row in problems if not labels[row] and images[row] in listed]:
            labels[row] = listed[images[row]]
            del problems[row]
    if images and not any(labels):
        raise GhostError(
            f"{tree.path} has images but no class folders; put each class in a folder of its own, "
            "or give the path of a CSV file of paths and labels"
        )
    return Listing(
        list(map(printable, images)),
        [place.split for place in placed],
        labels,
        partial(tree.blocks, images),
        files=tree.paths(images),
        pick=lambda rows: (item for b in tree.blocks([images[row] for row in rows]) for item in b),
        problems=problems,
        warnings=_doubts(images, placed),
        understood="class folders",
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


def write_folder(job: WriteRequest) -> dict[int, str]:
    """Plan the folder with the edits made, and return the new id of each row that moved."""
    tree, given = job.source.tree, job.options
    images, placed = _placed(tree, job.source.files_of(given), given)
    folder_of = {printable(place.label): place.label for place in placed}
    is_listed = {row: bool(job.listing.labels[row] and not placed[row].label) for row in job.edits}
    leaving = {images[row] for row, new in job.edits.items() if new is None or not is_listed[row]}
    homes = {
        p.split: image.split("/")[: p.level]
        for image, p in zip(images, placed, strict=True)
        if p.label
    }
    companions = Companions(tree.files)
    gone = leaving | companions.only_of(leaving)
    plan: Plan = {file: file for file in tree.files if file not in gone}
    taken, moved = set(map(loose_name, plan)), {}
    for row, label in job.edits.items():
        if label is None or images[row] not in leaving:
            continue
        parts, place = images[row].split("/"), placed[row]
        if not place.label:  # it is filed in its own split if it has one, or else for training
            own = (
                parts[: place.level] if place.level and place.split != NO_SPLIT else homes["train"]
            )
            parts, place = [*own, "", parts[-1]], place._replace(level=len(own))
        parts[place.level] = folder_of.get(label, label)
        targets = _free_names("/".join(parts), images[row], companions.of(images[row]), taken)
        plan |= targets
        moved[row] = next(iter(targets))
    for name in side_tables(tree.files):
        with suppress(GhostError):  # then it is no table of these images
            plan[name] = _following(job, name, images, moved)
    job.carry_out(plan)
    return {row: printable(name) for row, name in moved.items()}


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
    tree = job.source.tree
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
        (job.listing.labels[r], cell)
        for r, cell in zip(rows, table.labels, strict=True)
        if r is not None
    )
    spelling = {label: cell for (label, cell), _ in reversed(pairs.most_common())}
    has_classes = table.has_named_labels or len(pairs) == len(spelling) == len(
        set(spelling.values())
    )
    changed: dict[int, list[str] | None] = {}
    for line, row in enumerate(rows):
        if row is None or row not in job.edits:
            continue
        label, cells = job.edits[row], None
        if label is not None:
            cells = table.cells(line, spelling.get(label, label) if has_classes else None)
            if row in moved:
                cells[table.image_at] = table.cell_for(line, moved[row])
        changed[line] = cells
    return table.text.rewritten(changed)
