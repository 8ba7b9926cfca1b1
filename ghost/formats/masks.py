"""Telling segmentation masks from the images that they lie beside."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ghost.errors import GhostError
from ghost.files.csv_in import column_key
from ghost.formats.nesting import PICTURE_FOLDER, folders_of
from ghost.formats.tree import Folder, in_subset
from ghost.images.codecs import USUAL_SIDE, Decoded, Unreadable, decode_file, own_limits

_MASK_NAME = re.compile(
    r"mask|annot|label|seg|trimap|ground_?truth|(?<![a-z])(gt|ann)", re.IGNORECASE
)
# What follows the image's name. `_L` is CamVid's.
_MASK_ENDING = re.compile(
    r"[_.\- ]((?i:masks?|seg|segmentation|gt|labels?|annot|annotation|trimap)|L)([_-]?\d{1,2})?$"
)
_PAIRS_TO_INSPECT = 4
_FEW_COLOURS, _MANY_COLOURS = 40, 200
_OTHER_FOLDERS = 8  # where more hold one name, each class numbers its files afresh
_PAIRED_SHARE = 0.8  # of the files of a type or a folder; a stray pair says nothing
_BY_ENDING = ("_mask", "")


def find_masks(tree: Folder, subset: str | None = None) -> dict[str, str]:
    """Each mask's image. Names pair them, and a few pairs' pixels decide where names cannot."""
    if (key := (find_masks, subset)) not in tree.memo:
        images, found = in_subset(tree.images, subset), dict[str, str]()
        for parts, pairs in _pairs(images).items():
            if _are_masks(tree, parts, pairs, len(images)):
                found |= pairs
        tree.memo[key] = found
    return tree.memo[key]


def refuse_masks(tree: Folder, subset: str | None, remedy: str) -> None:
    for mask, image in (masks := find_masks(tree, subset)).items():
        raise GhostError(
            f"{tree.path} has {len(masks):,} masks, such as {mask!r} for {image!r}, and masks "
            f"cannot be audited yet. If the images have classes too, {remedy}"
        )


def is_named_for_masks(name: str) -> bool:
    return bool(_MASK_NAME.search(name))


def _pairs(images: list[str]) -> dict[tuple[str, str], dict[str, str]]:
    """Possible masks and their images, by the parts in which their paths differ."""
    by_stem = defaultdict(list)
    for image in images:
        by_stem[image.rpartition("/")[2].rpartition(".")[0]].append(image)
    pairs: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    has_hints = len({image.rpartition(".")[2] for image in images}) > 1 or any(
        map(is_named_for_masks, {image.rpartition("/")[0] for image in images})
    )
    for stem, files in by_stem.items():
        bare = _MASK_ENDING.sub("", stem)
        if bare == stem and len(files) > _OTHER_FOLDERS and not has_hints:
            continue
        if bare in by_stem and (len(files) > 1 or bare != stem):
            for file, other, parts in _namesakes(files, by_stem[bare]):
                suffixes = posixpath.splitext(file)[1], posixpath.splitext(other)[1]
                pairs[parts or (suffixes if bare == stem else _BY_ENDING)][file] = other
    if not pairs:
        return {}
    sizes = Counter(posixpath.splitext(image)[1] for image in images)
    for folders, count in Counter(map(folders_of, images)).items():
        sizes.update(dict.fromkeys(folders, count))
    return {
        parts: found
        for parts, found in pairs.items()
        if parts == _BY_ENDING or len(found) >= max(2, _PAIRED_SHARE * sizes[parts[0]])
    }


def _namesakes(
    files: list[str], others: list[str]
) -> Iterator[tuple[str, str, tuple[str, str] | None]]:
    """Pairs in one folder; and those whose paths differ in one folder, with its two names."""
    beside, apart = defaultdict(list), defaultdict(list)
    for other in others:
        beside[chain := folders_of(other)].append(other)
        for at, name in enumerate(chain):
            apart[chain[:at], chain[at + 1 :]].append((name, other))
    for file in files:
        chain = folders_of(file)
        yield from ((file, other, None) for other in beside[chain] if other != file)
        for at, name in enumerate(chain):
            if len(found := apart[chain[:at], chain[at + 1 :]]) <= _OTHER_FOLDERS:
                yield from ((file, other, (name, its)) for its, other in found if its != name)


def _are_masks(tree: Folder, parts: tuple[str, str], pairs: dict[str, str], images: int) -> bool:
    mask_part, image_part = parts
    is_named = is_named_for_masks(mask_part) and not is_named_for_masks(image_part)
    if parts == _BY_ENDING:
        if 4 * len(pairs) > images:
            return True
    elif is_named:
        ending = column_key(mask_part).removeprefix(column_key(image_part))
        # trainannot is surely about train, but face_mask may be a class beside face.
        is_annex = ending != column_key(mask_part) and not ending.startswith("mask")
        if is_annex or PICTURE_FOLDER.fullmatch(image_part):
            return True
    fewest_colours = _FEW_COLOURS if is_named or mask_part.startswith(".") else _MANY_COLOURS
    for mask, image in list(pairs.items())[:: max(1, len(pairs) // _PAIRS_TO_INSPECT)]:
        if not (first := _decoded(tree, mask)) or not _is_flat(first, is_named):
            return False
        if not (second := _decoded(tree, image)) or second.size != first.size:
            return False
        if len(_colours(second)) <= fewest_colours:
            return False
    return True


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
