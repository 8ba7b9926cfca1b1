"""A folder per class, with or without train/, val/ and test/ above."""

from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath

from ghost.data.classes import loose_name
from ghost.data.columns import NO_SPLIT, split_named
from ghost.data.listing import Listing, file_blocks
from ghost.data.walk import is_image_name, printable
from ghost.errors import GhostError
from ghost.formats.job import CHANGE_LOG, Job


def class_depth(images: list[str]) -> int:
    """1 if the top folders are splits, 0 if they are classes (of which one may be 'train')."""
    tops = {image.partition("/")[0] for image in images if "/" in image}
    splits = {top for top in tops if split_named(top)}
    nested = {image.partition("/")[0] for image in images if image.count("/") > 1}
    return int(splits == tops or len(splits & nested) > 1)


def class_of(image: str, depth: int) -> str:
    """The name of the image's class folder; '' if it is in none."""
    folders = image.split("/")[:-1]
    return folders[depth] if len(folders) > depth else ""


def list_folder(root: Path, files: list[str]) -> Listing:
    images = list(filter(is_image_name, files))
    depth = class_depth(images)
    ids = list(map(printable, images))
    splits, labels, problems = [], [], {}
    for row, image in enumerate(ids):
        split = split_named(image.partition("/")[0]) if depth else "train"
        splits.append(split or NO_SPLIT)
        labels.append(class_of(image, depth))
        if not labels[-1]:
            problems[row] = "no label: not inside a class folder"
        elif not split:
            problems[row] = "not inside train/, val/ or test/"
    if images and not any(labels):
        raise GhostError(
            f"{root} has images but no class folders; put each class in a folder of its own, "
            "or give the path of a CSV file of paths and labels"
        )
    paths = [f"{root}/{image}" for image in images]
    return Listing(
        ids,
        splits,
        labels,
        partial(file_blocks, paths),
        problems=problems,
        warnings=[] if depth else _split_like_warnings(ids),
    )


def _split_like_warnings(ids: list[str]) -> list[str]:
    nested = {image.partition("/")[0] for image in ids if image.count("/") > 1}
    return [
        f"the folder {top!r} is read as a class, because the folders beside it are not splits; "
        "if it holds the class folders, audit it alone"
        for top in sorted(nested)
        if split_named(top)
    ]


def write_folder(job: Job) -> dict[int, str]:
    """Copy the folder with the edits made, and return the new id of each row that moved."""
    images = list(filter(is_image_name, job.source.files))
    depth = class_depth(images)
    folder_of = {job.listing.labels[row]: class_of(x, depth) for row, x in enumerate(images)}
    edited = {images[row] for row in job.edits}
    unchanged = [file for file in job.source.files if file not in edited]
    taken = set(map(loose_name, [*unchanged, CHANGE_LOG]))
    for file in unchanged:
        job.copy(job.source.path / file, _free_name(file, taken) if file == CHANGE_LOG else file)
    moved = {}
    for row, label in job.edits.items():
        if label is not None:
            parts = images[row].split("/")
            parts[depth] = folder_of[label]
            target = _free_name("/".join(parts), taken)
            job.copy(job.source.path / images[row], target)
            moved[row] = printable(target)
    return moved


def _free_name(wanted: str, taken: set[str]) -> str:
    """Claim `wanted`, or name-2, name-3...; free even on a disk that ignores case."""
    path, name = PurePosixPath(wanted), wanted
    numbers = count(2)
    while loose_name(name) in taken:
        name = str(path.with_stem(f"{path.stem}-{next(numbers)}"))
    taken.add(loose_name(name))
    return name
