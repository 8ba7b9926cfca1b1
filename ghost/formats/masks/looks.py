"""Whether the files that are named as masks look like masks."""

import posixpath
import re
from contextlib import suppress
from enum import IntEnum
from statistics import median_low

import numpy as np

from ghost.errors import GhostError
from ghost.formats.masks.names import image_key, split_within
from ghost.formats.nesting import PICTURE_FOLDER, folders_of
from ghost.formats.tree import Folder
from ghost.images.codecs import USUAL_SIDE, Unreadable, decode_file, own_limits

_PAIRS_TO_INSPECT = 4
_FEW_COLOURS, _MANY_COLOURS = 40, 200
_LOSSY_COLOURS, _LOSSY_REACH, _LEAST_PAINTED = 12, 24, 0.003
_SAME_PICTURE = 0.1  # the mean difference of two pictures, over the contrast of one
_SURE_WORD = re.compile(r"mask|seg|gt|label|ann|trimap|truth|semantic|instance", re.IGNORECASE)
_SURE_FOLDER = re.compile(r"masks|annot|segmentation|truth", re.IGNORECASE)


class Likeness(IntEnum):
    NONE = 0
    DOUBTFUL = 1  # they may as well be drawings, or a class of flat pictures
    MASKS = 2


def likeness(tree: Folder, pairs: dict[str, str], is_named: bool) -> Likeness:
    """Return how surely most of a few pairs are a flat mask and an image that is not flat."""
    some = list(pairs.items())[:: max(1, len(pairs) // _PAIRS_TO_INSPECT)]
    verdicts = []
    for mask, image in some:
        if (pixels := _pixels(tree, mask)) is not None:
            verdicts.append(_likeness(tree, pixels, mask, image, is_named))
            if not is_named and not verdicts[-1]:
                return Likeness.NONE
    return median_low(verdicts or [Likeness.NONE])


def _likeness(tree: Folder, pixels: np.ndarray, mask: str, image: str, is_named: bool) -> Likeness:
    """The plainer the names are, the less the pixels have to show."""
    is_beside = posixpath.dirname(mask) == posixpath.dirname(image)
    is_plain = is_named and (is_beside or _is_plainly_apart(mask, image))
    is_certain = is_plain and _leaves_no_doubt(mask, image)
    has_few_colours = len(_colours(pixels)[0]) <= _FEW_COLOURS
    if is_certain and has_few_colours:
        return Likeness.MASKS
    if not has_few_colours and not (is_named and _is_nearly_flat(pixels)):
        return Likeness.NONE
    if (other := _pixels(tree, image)) is None:
        return Likeness.NONE
    # A scanned page or a product on white is nearly flat too, but then so is its namesake.
    if not has_few_colours and _roughness(pixels) > 0.8 * _roughness(other):
        return Likeness.NONE
    if is_certain:
        return Likeness.MASKS
    fewest = _FEW_COLOURS if is_named or is_beside else _MANY_COLOURS
    if len(_colours(other)[0]) <= fewest or _is_the_same_picture(pixels, other):
        return Likeness.NONE
    if not is_plain and other.shape[:2] != pixels.shape[:2]:
        return Likeness.NONE
    if _is_a_drawing(other):
        return Likeness.DOUBTFUL if has_few_colours else Likeness.NONE
    # With no word for a mask, only a.png by a.jpg, and a folder beside images/, are usual.
    is_usual = (
        posixpath.splitext(mask)[0] == posixpath.splitext(image)[0]
        if is_beside
        else any(map(PICTURE_FOLDER.fullmatch, set(folders_of(image)) - set(folders_of(mask))))
    )
    return Likeness.MASKS if is_named or is_usual else Likeness.DOUBTFUL


def _leaves_no_doubt(mask: str, image: str) -> bool:
    """Whether no ordinary pictures are named so. They may end in _L, or be of a class `label`."""
    if posixpath.dirname(mask) == posixpath.dirname(image):
        stem = posixpath.splitext(posixpath.basename(image))[0]
        return bool(_SURE_WORD.search(posixpath.basename(mask).removeprefix(stem)))
    own = set(folders_of(image)) - set(folders_of(mask))
    its = set(folders_of(mask)) - set(folders_of(image))
    return any(map(_SURE_FOLDER.search, its)) or all(
        PICTURE_FOLDER.search(x) or split_within(f"{x}/") or any(x in y for y in its) for x in own
    )


def _is_the_same_picture(first: np.ndarray, second: np.ndarray) -> bool:
    """As a drawing is that was saved both as PNG and as JPEG."""
    if first.shape[:2] != second.shape[:2]:
        return False
    greys = [_sample(pixels)[:, :3].mean(axis=1) for pixels in (first, second)]
    return bool(np.abs(greys[0] - greys[1]).mean() < _SAME_PICTURE * greys[0].std())


def _is_a_drawing(pixels: np.ndarray) -> bool:
    """Whether it is mostly blank paper of exactly one light colour."""
    colours, shares = _colours(pixels)
    return bool(shares[0] > 0.5 and colours[0][:3].min() > 200)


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
