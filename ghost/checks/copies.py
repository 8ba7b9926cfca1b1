"""Finding the copies in a set: candidates from neighbours, each confirmed on the pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from ghost.analysis.neighbours import Projection, nearest, unit_rows
from ghost.checks.confirm import MATCH, matches
from ghost.checks.pictures import SMALL_SIDE, Pictures
from ghost.checks.signature import signatures
from ghost.dataset.components import joined
from ghost.files.matrix import blocks

SAMPLE_ROWS = 20_000
FEWEST_PIXELS_ACROSS = 16  # in smaller pictures, only identical ones count as copies
SIGNATURE_COMPONENTS, SIGNATURE_NEIGHBOURS = 48, 2
FEATURE_COMPONENTS, FEATURE_NEIGHBOURS = 128, 8
FEW_PICTURES = 40  # then every pair is tried
# Among look-alike garments, chance matches grow as the doubt allowed to this power.
CHANCE_POWER = 4.4
USUAL_DOUBT, USUAL_PICTURES, USUAL_COPIES = 0.15, 10_000, 0.02
MOST_DOUBT_IF_RARE = 0.3
MOST_EDITS_OF_ONE, MOST_MISMATCH_IN_A_CROWD = 32, 0.005

Reader = Callable[[np.ndarray], np.ndarray]  # the vectors of some rows


@dataclass(frozen=True)
class CopyPairs:
    """Enough pairs to join each group, which is far from all of its pairs."""

    pairs: np.ndarray  # [pairs, 2] rows, the lower first
    similarity: np.ndarray


def find_copy_pairs(
    pictures: Pictures, features: Reader | None, preferred: np.ndarray, cores: int
) -> CopyPairs:
    """Identical pictures are each paired with one of them, a `preferred` one if there is any."""
    order = np.lexsort((~preferred, pictures.digests))  # a shuffle that no renaming changes
    firsts = order[np.searchsorted(pictures.digests[order], pictures.digests[order])]
    pairs = np.stack([firsts, order], axis=1)[firsts != order]
    similarity, distinct = np.ones(len(pairs)), order[firsts == order]
    if len(distinct) > 1 and pictures.small.shape[1] >= FEWEST_PIXELS_ACROSS:
        near, shared = _near_copies(pictures, features, distinct, cores)
        pairs, similarity = np.concatenate([pairs, near]), np.concatenate([similarity, shared])
    return CopyPairs(np.sort(pairs, axis=1), similarity)


def copy_groups(rows: int, pairs: np.ndarray) -> np.ndarray:
    """Numbered from 0 in the order of their first rows; -1 for a picture with no copy."""
    groups = joined(rows, pairs)
    has_copies = np.bincount(groups) > 1
    return np.where(has_copies, has_copies.cumsum() - 1, -1)[groups]


def _near_copies(
    pictures: Pictures, features: Reader | None, rows: np.ndarray, cores: int
) -> tuple[np.ndarray, np.ndarray]:
    def described(part: np.ndarray) -> np.ndarray:
        return signatures(pictures.thumbnails(part))

    searches = [(_points(described, rows, SIGNATURE_COMPONENTS), SIGNATURE_NEIGHBOURS)]
    if features is not None:
        searches += [(_points(features, rows, FEATURE_COMPONENTS), FEATURE_NEIGHBOURS)]
    place = np.empty(len(pictures), np.intp)
    place[rows] = among = asked = np.arange(len(rows))
    found = sure = np.empty(0, MATCH)
    tried = np.empty(0, np.int64)
    while len(asked) and len(among) > 1:
        codes = np.setdiff1d(_candidates(searches, among, asked), tried)
        tried = np.concatenate([tried, codes])
        more = matches(pictures, rows[np.stack(np.divmod(codes, len(rows)), axis=1)], cores)
        found = np.concatenate([found, more])
        sure = found[found["doubt"] < _most_doubt(found["doubt"], len(rows))]
        # A group fills its members' lists of neighbours. So one of each that has grown asks again.
        groups = joined(len(rows), place[sure["pair"]])
        has_grown = np.bincount(groups[among]) > 1
        among = np.unique(groups, return_index=True)[1]
        among, asked = np.sort(among), among[has_grown]
    if pictures.side > SMALL_SIDE:
        sure = sure[~_share_a_template(sure, len(pictures))]
    return sure["pair"], 1 - sure["mismatch"]


def _share_a_template(found: np.ndarray, rows: int) -> np.ndarray:
    """Parts from one production line match each other nearly, and chain into huge groups."""
    groups = joined(rows, found["pair"])
    is_huge = np.bincount(groups)[groups[found["pair"][:, 0]]] > MOST_EDITS_OF_ONE
    return is_huge & (found["mismatch"] > MOST_MISMATCH_IN_A_CROWD)


def _most_doubt(doubts: np.ndarray, pictures: int) -> float:
    """Lower where more pictures could match by chance, and higher where copies prove common."""
    bar = min(USUAL_DOUBT * (USUAL_PICTURES / pictures) ** (1 / CHANCE_POWER), MOST_DOUBT_IF_RARE)
    commonness = (doubts < bar).sum() / pictures / USUAL_COPIES
    return bar * max(commonness, 1) ** (1 / CHANCE_POWER)


def _points(read: Reader, rows: np.ndarray, size: int) -> np.ndarray:
    """Unit vectors of principal components, half-way to whitened."""
    parts = (read(rows[block]) for block in blocks(len(rows), 1000))
    sample = list(islice(parts, SAMPLE_ROWS // 1000))
    project = Projection.fit(np.concatenate(sample), size)
    points = np.empty((len(rows), len(project.deviations)), np.float32)
    for block, part in zip(blocks(len(rows), 1000), chain(sample, parts), strict=True):
        points[block] = unit_rows(project(part) / project.deviations**0.5)
    return points


def _candidates(
    searches: list[tuple[np.ndarray, int]], among: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    """Each pair as one number."""
    codes = []
    for points, count in searches:
        count = len(among) - 1 if len(among) <= FEW_PICTURES else count
        near = nearest(points, among, count, asked)
        own, others = asked[np.nonzero(near >= 0)[0]], near[near >= 0]
        codes.append(np.minimum(own, others) * len(points) + np.maximum(own, others))
    return np.concatenate(codes)
