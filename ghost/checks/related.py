"""Related images: different pictures of one thing, known by their looks or by their names."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.special import bdtr

from ghost.checks.grouping import members
from ghost.checks.names import Names
from ghost.checks.proof import most_doubt

MOST_MISMATCH, DOUBT_FACTOR = 0.4, 2
# Distances are relative ones: 1 is as far as a picture's eighth neighbour.
CLOSE, SUSPECT, NEXT_FRAME, NEARBY = 0.6, 0.7, 0.75, 1.0
MOST_SIBLINGS = 10  # a name that more share is one such as "image", and says nothing
TRUSTED_FROM = 0.8  # of the siblings must look alike, for the name to vouch for the others
DISTANT_FRAME, MOST_OUT_OF_ORDER, ORDER_BY_CHANCE = 4, 0.3, 0.001
LARGEST_CLIP = 0.5  # of the set. A larger one is left to its looks, so that it can be cut

Measure = Callable[[np.ndarray], np.ndarray]  # of [pairs, 2] rows


def share_detail(found: np.ndarray, pictures: int) -> np.ndarray:
    """Return which MATCH rows share more fine detail than two unrelated pictures would."""
    bar = DOUBT_FACTOR * most_doubt(found, pictures)
    return (found["mismatch"] < MOST_MISMATCH) & (found["doubt"] < bar)


def siblings(names: Names, relative_distances: Measure) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs that are exports of one file, and which of them are surely copies.

    Two uploads can have one name, so the pictures must bear it out.
    """
    small = (rows for rows in members(names.originals) if len(rows) <= MOST_SIBLINGS)
    pairs = _pairs([pair for rows in small for pair in combinations(rows, 2)])
    distances = relative_distances(pairs)
    alike = np.mean(distances < NEARBY) if len(pairs) else 0
    is_related = (distances < NEARBY) | (alike >= TRUSTED_FROM)
    return pairs[is_related], (distances[is_related] < CLOSE) & (alike >= 0.5)


def clip_frames(names: Names) -> np.ndarray:
    """Return pairs that join the frames of each clip which the names tell from other clips."""
    clips = [
        rows
        for rows in members(names.clips, names.numbers)
        if len(rows) <= LARGEST_CLIP * len(names.clips)
    ]
    return np.concatenate([_pairs([]), *(_consecutive(rows) for rows in clips)])


def next_frames(names: Names, distances: Measure, relative_distances: Measure) -> np.ndarray:
    """Return the neighbours in a numbered series that look alike, if its order follows its looks.

    Most numbered names are no video: cat_1 is no more like cat_2 than like cat_5.
    """
    found = [_pairs([])]
    for rows in members(names.series, names.numbers):
        if len(rows) <= DISTANT_FRAME:
            continue
        following = _consecutive(rows)
        distant = np.stack([rows[:-DISTANT_FRAME], rows[DISTANT_FRAME:]], axis=1)
        against = (distances(following[: len(distant)]) >= distances(distant)).sum()
        is_ordered = against <= MOST_OUT_OF_ORDER * len(distant)
        if is_ordered and bdtr(against, len(distant), 0.5) < ORDER_BY_CHANCE:
            found.append(following[relative_distances(following) < NEXT_FRAME])
    return np.concatenate(found)


def _consecutive(rows: np.ndarray) -> np.ndarray:
    return np.stack([rows[:-1], rows[1:]], axis=1)


def _pairs(pairs: list[tuple[int, int]]) -> np.ndarray:
    return np.array(pairs, np.intp).reshape(-1, 2)
