"""A folder per class, with or without train/, val/ and test/ above."""

from functools import partial
from pathlib import Path

from ghost.data.columns import NO_SPLIT, split_named
from ghost.data.listing import Listing, file_blocks
from ghost.data.walk import is_image_name, printable
from ghost.errors import GhostError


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
