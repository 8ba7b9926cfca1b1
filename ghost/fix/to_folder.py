"""Writes corrected class folders."""

from itertools import count
from pathlib import PurePosixPath

from ghost.data.classes import loose_name
from ghost.data.folder import class_depth, class_of
from ghost.data.sources import CHANGE_LOG
from ghost.data.walk import is_image_name, printable
from ghost.fix.job import Job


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
