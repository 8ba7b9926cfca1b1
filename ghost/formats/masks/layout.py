"""The images of a segmentation set, with the split and perhaps the class of each."""

import posixpath
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from ghost.dataset.columns import NO_SPLIT, ReadOptions
from ghost.errors import GhostError
from ghost.formats.masks.lists import Lists
from ghost.formats.masks.names import plain_folders, split_within, split_word
from ghost.formats.masks.series import Chosen, choose_masks
from ghost.formats.nesting import folders_of, places
from ghost.formats.tree import Folder, in_subset

_MOST_CLASS_FOLDERS = 200
_FEWEST_IN_A_CLASS = 2  # on average
_LEAST_CLASS_SHARE = 0.1  # of the masked images, for a folder without masks to be a class


@dataclass(frozen=True)
class MaskLayout:
    chosen: Chosen
    images: list[str]  # one that is listed for two splits is there twice
    splits: list[str]
    problems: dict[int, str]
    expected: list[bool]  # whether each ought to have a mask
    lists: Lists
    is_split_by_lists: bool
    labels: list[str]  # of the class folders; empty if there are none
    left_out: list[str]  # pictures that lie apart from the set's

    @property
    def repeats(self) -> list[tuple[int, int]]:
        """The two rows of each image that is listed for two splits."""
        return [(row, row + 1) for row, (a, b) in enumerate(pairwise(self.images)) if a == b]


def mask_layout(tree: Folder, options: ReadOptions) -> MaskLayout | None:
    """Return what the folders and lists say of each image; None if the tree has no masks."""
    if (key := (mask_layout, options)) not in tree.memo:
        chosen = choose_masks(tree, options.subset)
        tree.memo[key] = chosen and _layout(tree, chosen, options)
    return tree.memo[key]


def _layout(tree: Folder, chosen: Chosen, options: ReadOptions) -> MaskLayout:
    masks = chosen.files
    images = [file for file in tree.images if file not in masks]
    images = in_subset(images, options.subset) or images
    homes = _homes(images, chosen)
    left_out = [image for image in images if posixpath.dirname(image) not in homes]
    images = [image for image in images if posixpath.dirname(image) in homes]
    images = [images[at] for at in tree.fastest_order(images)]
    owners = {image: image for image in images}
    for group in (chosen.masks, chosen.others):
        owners |= {mask: image for image, files in group.items() for mask in files}
    lists, problems = Lists(tree, owners), dict[int, str]()
    by_folder = [
        split_within(image) or split_within(chosen.masks.get(image, [""])[0]) for image in images
    ]
    every = lists.splits() if len(set(by_folder)) < 2 else {}
    listed = {image: its[-1] for image, its in every.items()}
    has_lists = len(set(listed.values())) > 1 or (bool(listed) and lists.names_members)
    splits = [listed.get(image) for image in images] if has_lists else by_folder
    if options.split == "none" or ("train" not in splits and (has_lists or None not in splits)):
        splits = ["train"] * len(images)
    elif has_lists:  # an image is there again in its other split, so that the leak is counted
        rows = []
        for image, split in zip(images, splits, strict=True):
            rows.append((image, split))
            if len(every.get(image, ())) > 1:
                rows.append((image, every[image][0]))
        images, splits = [image for image, _ in rows], [split for _, split in rows]
    for row, image in enumerate(images if has_lists else ()):
        if image not in listed and (splits[row] is None or image not in chosen.masks):
            why = "no list has it; --split-column none trains on it"
            problems[row] = why if image in chosen.masks else "it has no mask, and no list has it"
    final = [x or (NO_SPLIT if row in problems else "train") for row, x in enumerate(splits)]
    expected = expected_masks(images, final, chosen)
    labels = _class_folders(tree, images, final, is_asked=options.task == "classes")
    return MaskLayout(chosen, images, final, problems, expected, lists, has_lists, labels, left_out)


def expected_masks(images: list[str], splits: list[str], chosen: Chosen) -> list[bool]:
    """Return whether each image ought to have a mask. A whole folder or split may have none."""
    homes = [(posixpath.dirname(image), split) for image, split in zip(images, splits, strict=True)]
    masked = {home for home, image in zip(homes, images, strict=True) if image in chosen.masks}
    sizes, masked_splits = Counter(homes), {split for _, split in masked}
    return [home in masked or (sizes[home] == 1 and home[1] in masked_splits) for home in homes]


def _homes(images: list[str], chosen: Chosen) -> set[str]:
    """The folders of the set's images. A class may have no masks, as healthy/ beside tumour/."""
    shapes = set(map(_shape, set(map(posixpath.dirname, chosen.masks))))
    sizes, least = Counter(map(posixpath.dirname, images)), _LEAST_CLASS_SHARE * len(chosen.masks)
    masks = {_shape(posixpath.dirname(x)) for files in chosen.masks.values() for x in files}
    # A folder that the masks' paths have too is a class or a patient, and no kind of picture.
    classes = {x for shape in masks for x in shape if plain_folders(x) and x.lower() != "data"}
    return {
        home
        for home, size in sizes.items()
        if _is_near(_shape(home), shapes, classes if size > max(1, least) else set())
    }


def _shape(folder: str) -> tuple[str, ...]:
    return tuple("" if split_word(part) else part for part in folder.split("/"))


def _is_near(shape: tuple[str, ...], shapes: set[tuple[str, ...]], classes: set[str]) -> bool:
    """Whether a folder lies as those with masked images do, unlike a README's pictures."""
    if shape in shapes:
        return True
    alike = [other for other in shapes if len(other) == len(shape)]
    # Only a level at which the masked folders differ, as classes or patients do, is free.
    levels = [set(names) for names in zip(*alike, strict=True)]
    return bool(alike) and all(
        name in names or len(names) > 1 or names <= classes
        for name, names in zip(shape, levels, strict=True)
    )


def _class_folders(tree: Folder, images: list[str], splits: list[str], is_asked: bool) -> list[str]:
    """Each image's class, unless the folders look like patients, tiles or places."""
    try:
        found = places(tree.path, images, ReadOptions())
    except GhostError:
        return []
    labels = [found[folders_of(image)].label for image in images]
    classes, by_split = set(labels), defaultdict(set)
    for label, split in zip(labels, splits, strict=True):
        by_split[split].add(label)
    if is_asked and len(classes - {""}) > 1:
        return labels
    are_words = all(x and not re.search(r"\d", x) and plain_folders(x) for x in classes)
    are_shared = all(names & by_split["train"] for names in list(by_split.values()))
    most = min(_MOST_CLASS_FOLDERS, len(images) // _FEWEST_IN_A_CLASS)
    is_splits = any(map(split_word, classes))
    return labels if 1 < len(classes) <= most and are_words and are_shared and not is_splits else []
