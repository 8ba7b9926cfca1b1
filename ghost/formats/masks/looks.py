"""Whether the files that are named as masks look like masks."""

import posixpath
import re
from contextlib import suppress

import numpy as np

from ghost.errors import GhostError
from ghost.formats.masks.names import image_key, split_within
from ghost.formats.nesting import PICTURE_FOLDER, folders_of
from ghost.formats.tree import Folder
from ghost.images.codecs import USUAL_SIDE, Unreadable, decode_file, own_limits

_PAIRS_TO_INSPECT = 4
_FEW_COLOURS, _MANY_COLOURS = 40, 200
_LOSSY_COLOURS, _LOSSY_REACH, _LEAST_PAINTED = 12, 24, 0.003


def are_masks(tree: Folder, pairs: dict[str, str], is_named: bool) -> bool:
    """Return whether a few of the files are flat, and their images are not."""
    some = list(pairs.items())[:: max(1, len(pairs) // _PAIRS_TO_INSPECT)]
    verdicts = []
    for mask, image in some:
        if (pixels := _pixels(tree, mask)) is not None:
            verdicts.append(_is_mask(tree, pixels, mask, image, is_named))
            if not is_named and not verdicts[-1]:
                return False
    return 2 * sum(verdicts) > len(verdicts)


def _is_mask(tree: Folder, pixels: np.ndarray, mask: str, image: str, is_named: bool) -> bool:
    """The plainer the names are, the less the pixels have to show."""
    is_beside = posixpath.dirname(mask) == posixpath.dirname(image)
    is_plain = is_named and (is_beside or _is_plainly_apart(mask, image))
    has_few_colours = len(_colours(pixels)[0]) <= _FEW_COLOURS
    if is_plain and has_few_colours:
        return True
    if not has_few_colours and not (is_named and _is_nearly_flat(pixels)):
        return False
    if (other := _pixels(tree, image)) is None:
        return False
    # A scanned page or a product on white is nearly flat too, but then so is its namesake.
    if not has_few_colours and _roughness(pixels) > 0.8 * _roughness(other):
        return False
    fewest = _FEW_COLOURS if is_named or is_beside else _MANY_COLOURS
    return is_plain or (other.shape[:2] == pixels.shape[:2] and len(_colours(other)[0]) > fewest)


def _is_plainly_apart(mask: str, image: str) -> bool:
    """As masks/ is from images/, and trainannot/ from train/; face_mask/ may be a class."""
    own = set(folders_of(image)) - set(folders_of(mask))
    its = set(folders_of(mask)) - set(folders_of(image))
    are_pictures = all(
        PICTURE_FOLDER.fullmatch(x) or not re.search(r"[^\d_]", image_key(x)) for x in own
    )
    return are_pictures or all(map(split_within, (f"{x}/" for x in (*own, *its))))


def _pixels(tree: Folder, name: str) -> np.ndarray | None:
    with suppress(Unreadable, GhostError), own_limits():
        return decode_file(tree.read(name), 16 * USUAL_SIDE, {}).pixels
    return None


def _sample(pixels: np.ndarray) -> np.ndarray:
    step = max(1, max(pixels.shape) // 256)
    return pixels[::step, ::step].reshape(-1, pixels.shape[2]).astype(np.int64)


def _colours(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colours in a sample of the pixels, and the share of each, the commonest first."""
    sample = _sample(pixels)
    packed = sample @ 256 ** np.arange(sample.shape[1])
    _, firsts, counts = np.unique(packed, return_index=True, return_counts=True)
    order = np.argsort(-counts)
    return sample[firsts[order]], counts[order] / len(sample)


def _roughness(pixels: np.ndarray) -> float:
    """The share of pixels that differ from the next."""
    rows = pixels[:: max(1, len(pixels) // 256)]
    return float((rows[:, 1:] != rows[:, :-1]).any(axis=2).mean()) if rows.shape[1] > 1 else 0


def _is_nearly_flat(pixels: np.ndarray) -> bool:
    """As a mask is that has many objects, soft edges, or JPEG's noise."""
    colours, shares = _colours(pixels)
    if _roughness(pixels) < 0.3 or shares[:_FEW_COLOURS].sum() > 0.95:
        return True
    # JPEG leaves a mask's pixels near a few colours that lie far apart.
    near = np.zeros(len(colours), bool)
    for _ in range(_LOSSY_COLOURS):
        if shares[first := int(near.argmin())] >= _LEAST_PAINTED:
            near |= np.abs(colours - colours[first]).max(axis=1) <= _LOSSY_REACH
    return np.ptp(colours, axis=1).max() > 64 and shares[near].sum() > 0.8
