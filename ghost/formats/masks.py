"""Telling segmentation masks from the images that they lie beside."""

import posixpath
import re
from collections import defaultdict
from contextlib import suppress

import numpy as np

from ghost.errors import GhostError
from ghost.files.csv_in import column_key
from ghost.formats.nesting import PICTURE_FOLDER
from ghost.formats.tree import Folder, in_subset
from ghost.images.codecs import USUAL_SIDE, Decoded, Unreadable, decode_file, own_limits

_WORDS = r"mask|annot|label|seg|trimap|ground_?truth|(?<![a-z])(gt|ann)"
_MASK_FOLDER = re.compile(_WORDS, re.IGNORECASE)
# What follows the image's name. `_L` is CamVid's.
_MASK_ENDING = re.compile(
    r"[_.\- ]((?i:masks?|seg|segmentation|gt|labels?|annot|annotation|trimap)|L)([_-]?\d{1,2})?$"
)
_PAIRS_TO_INSPECT = 4
_FEW_COLOURS, _MANY_COLOURS = 40, 200
_OTHER_FOLDERS = 8  # where more hold one name, each class numbers its files afresh


def find_masks(tree: Folder, subset: str | None = None) -> dict[str, str]:
    """Each mask's image. Names pair them, and a few pairs' pixels decide where names cannot."""
    if (key := (find_masks, subset)) not in tree.memo:
        found = {}
        for (mask_part, image_part), pairs in _pairs(in_subset(tree.images, subset)).items():
            if _are_masks(tree, mask_part, image_part, pairs):
                found |= pairs
        tree.memo[key] = found
    return tree.memo[key]


def refuse_masks(tree: Folder, subset: str | None, remedy: str) -> None:
    for mask, image in (masks := find_masks(tree, subset)).items():
        raise GhostError(
            f"{tree.path} has {len(masks):,} masks, such as {mask!r} for {image!r}, and masks "
            f"cannot be audited yet. If the images have classes too, {remedy}"
        )


def is_named_for_masks(column: str) -> bool:
    return bool(_MASK_FOLDER.search(column))


def _pairs(images: list[str]) -> dict[tuple[str, str], dict[str, str]]:
    """Possible masks and their images, by the parts in which their paths differ."""
    by_stem = defaultdict(list)
    for image in images:
        by_stem[posixpath.splitext(posixpath.basename(image))[0]].append(image)
    pairs: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for stem, files in by_stem.items():
        bare = _MASK_ENDING.sub("", stem)
        others = by_stem.get(bare, []) if len(files) > 1 or bare != stem else []
        if not others:
            continue
        by_folder = defaultdict(list)
        for other in others:
            by_folder[posixpath.dirname(other)].append(other)
        for file in files:
            folder = posixpath.dirname(file)
            far = others if len(others) <= _OTHER_FOLDERS else []
            if not far and _MASK_FOLDER.search(folder):
                far = others[: 100 * _OTHER_FOLDERS]
            for other in {*by_folder.get(folder, ()), *far} - {file}:
                if parts := _differing_parts(file, other, bare != stem):
                    pairs[parts][file] = other
    # A stray pair says nothing, unless the mask says so in its name.
    return {
        parts: found
        for parts, found in pairs.items()
        if parts[0] == "_mask" or len(found) >= _usual_pairs(images, parts[0], found)
    }


def _differing_parts(file: str, other: str, has_ending: bool) -> tuple[str, str] | None:
    folders, other_folders = file.split("/")[:-1], other.split("/")[:-1]
    if folders == other_folders:
        suffixes = posixpath.splitext(file)[1], posixpath.splitext(other)[1]
        return ("_mask", "") if has_ending else suffixes
    differing = [pair for pair in zip(folders, other_folders, strict=False) if pair[0] != pair[1]]
    if len(differing) != 1 or len(folders) != len(other_folders):
        return None
    return ("_mask", "") if has_ending and _MASK_FOLDER.search(differing[0][0]) else differing[0]


def _usual_pairs(images: list[str], part: str, found: dict[str, str]) -> float:
    """Nearly every file of that type or folder must be paired."""
    if len(found) < 2:
        return 2
    is_suffix = part.startswith(".")
    return 0.8 * sum(x.endswith(part) if is_suffix else f"/{part}/" in f"/{x}" for x in images)


def _are_masks(tree: Folder, mask_part: str, image_part: str, pairs: dict[str, str]) -> bool:
    is_named = bool(_MASK_FOLDER.search(mask_part)) and not _MASK_FOLDER.search(image_part)
    ending = column_key(mask_part).removeprefix(column_key(image_part))
    is_annex = ending != column_key(mask_part) and not ending.startswith("mask")  # trainannot
    if mask_part == "_mask" or (is_named and (is_annex or PICTURE_FOLDER.fullmatch(image_part))):
        return True
    inspected = 0
    for mask, image in list(pairs.items())[:: max(1, len(pairs) // _PAIRS_TO_INSPECT)]:
        if not (first := _decoded(tree, mask)) or not _is_flat(first, is_named):
            return False
        if not (second := _decoded(tree, image)) or second.size != first.size:
            return False
        is_sure = is_named or mask_part.startswith(".")
        if len(_colours(second)) <= (_FEW_COLOURS if is_sure else _MANY_COLOURS):
            return False
        inspected += 1
    return inspected > 0


def _decoded(tree: Folder, name: str) -> Decoded | None:
    with suppress(Unreadable, GhostError), own_limits():
        return decode_file(tree.read(name), 16 * USUAL_SIDE, {})
    return None


def _colours(image: Decoded) -> np.ndarray:
    """How many of a sample of its pixels each has, the commonest first."""
    step = max(1, max(image.pixels.shape) // 256)
    pixels = image.pixels[::step, ::step].reshape(-1, image.pixels.shape[2]).astype(np.int64)
    return -np.sort(-np.unique(pixels @ 256 ** np.arange(pixels.shape[1]), return_counts=True)[1])


def _is_flat(image: Decoded, may_be_lossy: bool) -> bool:
    counts = _colours(image)
    return counts[:_FEW_COLOURS].sum() >= (0.95 if may_be_lossy else 1) * counts.sum()
