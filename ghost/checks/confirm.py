"""How far two pictures differ. Each test is dearer than the last, and fewer pairs reach it."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ghost.checks.alignment import Overlay, refined
from ghost.checks.parallax import parallax
from ghost.checks.pictures import SMALL_SIDE, THUMBNAIL_SIDE, Pictures, at_most_detail
from ghost.checks.placing import Windows
from ghost.checks.proof import MOST_MISMATCH_IF_LARGE
from ghost.checks.resample import greys
from ghost.checks.tones import in_like_tones
from ghost.files.cache import joint_keys
from ghost.files.matrix import blocks
from ghost.parallel import threaded_map
from ghost.progress import Progress

PLACED_FROM = 0.84
ROUGH_SIDE = 14
SMOOTH_BELOW = 2.6  # times the roughness of its thumbnail, as a picture is that was enlarged
# Small pictures have few pixels to prove a match with, so they may be changed less.
SMALLEST_CROP = {"small": 0.8, "large": 0.6}
MOST_UNEXPLAINED_IN_A_THUMBNAIL = {"small": 0.04, "large": 0.2}
PAIRS_AT_ONCE = 128
MOST_CACHED_PAIRS = 500_000

# The doubt is the mismatch, times how easily two different pictures of this kind could match.
MEASURES = ("mismatch", "doubt", "local_change", "offset", "overhang", "parallax")
MATCH = np.dtype([("pair", np.intp, 2), *((name, float) for name in MEASURES)])
# The way is 0 for no match, and -1 where the second picture is the outer one.
_OUTCOME = np.dtype([("way", np.int8), *((name, float) for name in MEASURES)])


def matches(pictures: Pictures, pairs: np.ndarray, cores: int) -> np.ndarray:
    """Return the MATCH of each of the [pairs, 2] rows whose thumbnails agree once aligned."""
    if pictures.keys is None or len(pairs) > MOST_CACHED_PAIRS:
        return _matches(pictures, pairs, cores)[1]

    def outcomes(places: np.ndarray) -> np.ndarray:
        matched, found = _matches(pictures, pairs[places], cores)
        records = np.zeros(len(places), _OUTCOME)
        records["way"][matched] = np.where(found["pair"][:, 0] == pairs[places[matched], 0], 1, -1)
        for name in MEASURES:
            records[name][matched] = found[name]
        return records

    keys = joint_keys(*pictures.keys[pairs.T])
    records = pictures.cache("matches").records(keys, _OUTCOME, outcomes)
    pairs, records = pairs[records["way"] != 0], records[records["way"] != 0]
    found = np.empty(len(pairs), MATCH)
    found["pair"] = np.where(records["way"][:, None] > 0, pairs, pairs[:, ::-1])
    found[list(MEASURES)] = records[list(MEASURES)]
    return found


def _matches(pictures: Pictures, pairs: np.ndarray, cores: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of the pairs that match, and their MATCHes, the outer picture first."""
    crop = SMALLEST_CROP[_size(pictures)]
    windows = Windows.down_to(crop, min(pictures.small.shape[1], THUMBNAIL_SIDE))
    both = np.concatenate([pairs, pairs[:, ::-1]])
    scores, found = _placed(pictures, windows, both, cores)
    better = np.arange(len(pairs)) + len(pairs) * (scores[len(pairs) :] > scores[: len(pairs)])
    placed = better[scores[better] >= PLACED_FROM]

    def compare(block: slice) -> tuple[np.ndarray, np.ndarray]:
        close, measured = _compared(
            pictures, both[placed[block]], windows.warps(found[placed[block]])
        )
        return placed[block][close] % len(pairs), measured

    parts = [(placed[:0], np.empty(0, MATCH))]
    work = list(blocks(len(placed), PAIRS_AT_ONCE))
    progress = Progress("Comparing look-alikes", lambda: (len(parts) - 1) / max(len(work), 1))
    for part in threaded_map(compare, work, cores):
        parts.append(part)
        progress()
    places, measured = map(np.concatenate, zip(*parts, strict=True))
    return places, measured


def _placed(
    pictures: Pictures, windows: Windows, pairs: np.ndarray, cores: int
) -> tuple[np.ndarray, np.ndarray]:
    """The best window of each pair's first picture for its second, and that window's score."""
    order, done = np.argsort(pairs[:, 0], kind="stable"), 0
    scores, found = np.zeros(len(pairs), np.float32), np.zeros(len(pairs), np.int32)
    parts = (pairs[order[block]] for block in blocks(len(pairs), 4 * PAIRS_AT_ONCE))
    progress = Progress("Looking for copies", lambda: done / max(len(pairs), 1))
    for part_scores, part_found in threaded_map(partial(_search, pictures, windows), parts, cores):
        places = order[done : (done := done + len(part_scores))]
        scores[places], found[places] = part_scores, part_found
        progress()
    return scores, found


def _search(pictures: Pictures, windows: Windows, pairs: np.ndarray) -> tuple[np.ndarray, ...]:
    outer, starts = np.unique(pairs[:, 0], return_index=True)
    views = np.split(windows.views(pictures.thumbnails(pairs[:, 1])), starts[1:])
    found = map(windows.search, pictures.thumbnails(outer), views)
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def _compared(
    pictures: Pictures, pairs: np.ndarray, warps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    thumbnails = np.stack([*map(pictures.thumbnails, pairs.T)])
    close, most = np.arange(len(pairs)), MOST_UNEXPLAINED_IN_A_THUMBNAIL[_size(pictures)]
    for side in (ROUGH_SIDE, thumbnails.shape[-1]):
        if len(close):
            outer, inner = thumbnails[:, close]
            warps[close], unexplained = refined(outer, inner, warps[close], side)
            close = close[unexplained < most]
    result = np.ones(len(pairs), MATCH)
    result["pair"] = pairs
    for block in blocks(len(close), max(1, 2**17 // pictures.side**2)):
        part = close[block]
        large = np.stack([*map(pictures.large, pairs[part].T)])
        for which, overlay in _overlays(large, thumbnails[:, part], warps[part]):
            result["mismatch"][part[which]] = mismatch = overlay.mismatch()
            result["doubt"][part[which]] = mismatch * overlay.plainness()
            result["local_change"][part[which]] = overlay.local_change()
            result["offset"][part[which]] = overlay.offset()
            result["overhang"][part[which]] = overlay.overhang()
            result["parallax"][part[which]] = parallax(overlay, mismatch < MOST_MISMATCH_IF_LARGE)
    return close, result[close]


def _overlays(
    large: np.ndarray, thumbnails: np.ndarray, warps: np.ndarray
) -> Iterator[tuple[np.ndarray, Overlay]]:
    """Each pair at a size that it has the detail for. The stacks are [2, pairs, ...]."""
    grey = at_most_detail(greys(large))
    is_smooth = (_roughness(grey) < SMOOTH_BELOW * _roughness(thumbnails)).any(axis=0)
    if len(smooth := np.flatnonzero(is_smooth)):
        yield smooth, Overlay(thumbnails[:, smooth], warps[smooth])
    if len(fine := np.flatnonzero(~is_smooth)):
        pair, fitted = grey[:, fine], warps[fine]
        if grey.shape[-1] > SMALL_SIDE:  # in less, a curve of tones could thicken a stroke
            pair = at_most_detail(in_like_tones(large[:, fine], fitted))
            fitted = refined(pair[0], pair[1], fitted, SMALL_SIDE)[0]
        yield fine, Overlay(pair, fitted)


def _roughness(stack: np.ndarray) -> np.ndarray:
    """The same at any size for a picture that has no finer detail."""
    return np.add(*(np.square(np.diff(stack, axis=a)).sum(axis=(-2, -1)) for a in (-2, -1)))


def _size(pictures: Pictures) -> str:
    return "large" if pictures.side > SMALL_SIDE else "small"
