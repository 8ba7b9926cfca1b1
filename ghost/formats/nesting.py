"""Which of the folders above an image is its class, and which its split."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from ghost.dataset.columns import NO_SPLIT, ReadOptions, split_in, split_named, unknown_split
from ghost.errors import GhostError
from ghost.files.csv_in import column_key, quoted
from ghost.formats.tree import Folder, in_subset

# Alone in a split's folder, these hold its images and name no class.
CONTAINERS = {"images", "image", "imgs", "img", "data", "files", "photos", "jpegimages"}
CONTAINERS |= {"all", "unknown", "unlabeled", "unlabelled"}

PICTURE_FOLDER = re.compile(r"(jpeg)?images?|imgs?|obj(_\w+_data)?", re.IGNORECASE)

Folders = tuple[str, ...]


class Place(NamedTuple):
    split: str
    label: str = ""
    level: int = 0  # of the class among the folders
    problem: str | None = None


def folders_of(image: str) -> Folders:
    return tuple(image.split("/")[:-1])


def folder_labels(tree: Folder, subset: str | None = None) -> dict[str, str] | None:
    """Each image's class by its folders; None unless they look like two or more classes."""
    if (key := (folder_labels, subset)) not in tree.memo:
        tree.memo[key] = _folder_labels(tree, [] if tree.named else in_subset(tree.images, subset))
    return tree.memo[key]


def _folder_labels(tree: Folder, images: list[str]) -> dict[str, str] | None:
    try:
        found = places(tree.path, images, ReadOptions())
    except GhostError:  # they may be classes, and the reader says what would settle it
        return {}
    classes = {place.label for place in found.values()} - {""}
    if len(classes) < 2 or any(map(PICTURE_FOLDER.fullmatch, classes)):
        return None
    return {image: found[folders_of(image)].label for image in images}


def places(root: Path, images: list[str], options: ReadOptions) -> dict[Folders, Place]:
    """For each chain of folders that holds images."""
    chains = set(map(folders_of, images))
    pools = options.split == "none"
    if options.class_level:
        return {chain: _at_level(chain, options.class_level - 1, pools) for chain in chains}
    start = _wrappers(chains)
    below: dict[str, set[Folders]] = defaultdict(set)
    for chain in chains:
        if len(chain) > start:
            below[chain[start]].add(chain[start + 1 :])
    depths = {top: _containers(top, below) for top in below}
    inside = {top: {c[depths[top]] for c in below[top] if len(c) > depths[top]} for top in below}
    if not _are_splits(root, inside, pools, start):
        _refuse_several_sets(root, below, start)
        if len(below) == 1 and column_key(*below) in CONTAINERS:
            return {chain: _unlabelled("train") for chain in chains}
        return {
            chain: _class_first(chain, start, _splits_come_second(below), pools) for chain in chains
        }
    return {
        chain: _in_split(chain, start, start + 1 + depths[chain[start]], pools)
        if len(chain) > start
        else _unlabelled("train")
        for chain in chains
    }


def _unlabelled(split: str, level: int = 0) -> Place:
    return Place(split, level=level)


def _at_level(chain: Folders, level: int, pools: bool) -> Place:
    split = "train" if pools else next(filter(None, map(split_in, chain[:level])), "train")
    return Place(split, chain[level], level) if len(chain) > level else _unlabelled(split)


def _class_first(chain: Folders, level: int, splits_follow: bool, pools: bool) -> Place:
    if len(chain) <= level:
        return _unlabelled("train")
    split = split_named(chain[level + 1]) if splits_follow and not pools else None
    return Place(split or "train", chain[level], level)


def _in_split(chain: Folders, start: int, level: int, pools: bool) -> Place:
    split = "train" if pools else split_in(chain[start])
    if len(chain) <= level:
        return _unlabelled(split or NO_SPLIT, level)
    return Place(
        split or NO_SPLIT, chain[level], level, None if split else unknown_split(chain[start])
    )


def _wrappers(chains: set[Folders]) -> int:
    """How many folders, such as data/, merely hold all the rest."""
    depth = 0
    while True:
        tops, next_ones = (
            {c[level] for c in chains if len(c) > level} for level in (depth, depth + 1)
        )
        if len(tops) != 1 or split_named(*tops) or not next_ones:
            return depth
        if len(next_ones) == 1 and any(len(chain) == depth + 1 for chain in chains):
            return depth
        depth += 1


def _containers(top: str, below: dict[str, set[Folders]]) -> int:
    """How many folders lie between a split's and its classes', as in train/images/cat."""
    depth, chains = 0, below[top]
    while len(names := {chain[depth] for chain in chains if len(chain) > depth}) == 1:
        name = names.pop()
        siblings = (
            {chain[0] for chain in others if chain}
            for other, others in below.items()
            if other != top
        )
        is_a_class = any(name in names and len(names) > 1 for names in siblings)
        is_echo = name == top or (split_in(name) and split_in(name) == split_in(top))
        if is_a_class or not (is_echo or column_key(name) in CONTAINERS):
            break
        depth += 1
    return depth


def _are_splits(root: Path, inside: dict[str, set[str]], pools: bool, start: int) -> bool:
    """Of the top folders, options the names in each. A class may well be called train."""
    exact, nested = set(filter(split_named, inside)), {top for top in inside if inside[top]}
    splits = {top: split_in(top) for top in inside}
    if exact == inside.keys():
        return bool(nested) or not pools
    if len(exact & nested) > 1:
        return True
    trained = {name for top in nested if splits[top] == "train" for name in inside[top]}
    others = [top for top in inside if splits[top] != "train"]
    if all(splits.values()) and others and len(others) < len(inside):
        return bool(trained) or not pools
    alike = [top for top in others if inside[top] & trained]
    if len(trained) < 2 or not alike:
        return False
    if len(others) == 1 or any(map(splits.get, alike)) or pools:
        return True
    raise GhostError(
        f"cannot tell whether {quoted(inside, 6)} in {root} are classes or splits, since one is "
        f"called train and they hold like folders. Pass --class-level {start + 1} if they are "
        "classes, or --split-column none if the folders in them are"
    )


def _splits_come_second(below: dict[str, set[Folders]]) -> bool:
    seconds = {chain[0] if chain else "" for chains in below.values() for chain in chains}
    return all(map(split_named, seconds)) and len(seconds) > 1


def _refuse_several_sets(root: Path, below: dict[str, set[Folders]], start: int) -> None:
    def holds_a_set(chains: set[Folders]) -> bool:
        return len({c[0] for c in chains if len(c) > 1 and split_named(c[0])}) > 1

    if sets := [top for top, chains in below.items() if holds_a_set(chains)]:
        raise GhostError(
            f"{root} has splits of class folders under {quoted(sets, 6)}, beside other images. "
            f"Pass --subset {sets[0]} for one of them, or --class-level {start + 1} if "
            "they are classes"
        )
