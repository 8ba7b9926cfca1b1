"""Which matches prove that two pictures are one, so that either may be dropped."""

import numpy as np

from ghost.checks.grouping import joining_pairs
from ghost.dataset.components import joined

MOST_MISMATCH = 0.06
MOST_MISMATCH_IF_LARGE = 0.04  # two shots from one spot come down to this, and few edits reach it
MOST_LOCAL_CHANGE = 0.45
# Among look-alike garments, chance matches grow as the doubt allowed to this power.
CHANCE_POWER = 4.4
USUAL_DOUBT, USUAL_PICTURES, USUAL_COPIES = 0.15, 10_000, 0.02
MOST_DOUBT_IF_RARE = 0.3
LEAST_GAP = 2  # how many times worse than its own links a group's best match outside must be
MOST_EDITS_OF_ONE = 32
RESAMPLING_MISMATCH = 0.005  # what aligning leaves between two pictures that hardly differ
LEVELS = np.geomspace(RESAMPLING_MISMATCH, MOST_MISMATCH, 8)
MISALIGNED_FROM = 0.5  # a mismatch this large may only show that the alignment failed


def most_doubt(found: np.ndarray, pictures: int) -> float:
    """Return the bar, which is lower where more could match by chance or copies prove rare."""
    bar = min(USUAL_DOUBT * (USUAL_PICTURES / pictures) ** (1 / CHANCE_POWER), MOST_DOUBT_IF_RARE)
    below = (found["doubt"] < bar) & (found["mismatch"] < MOST_MISMATCH)
    return bar * max(below.sum() / pictures / USUAL_COPIES, 1) ** (1 / CHANCE_POWER)


def are_close(found: np.ndarray, pictures: int) -> np.ndarray:
    """Return which MATCH rows share nearly all their detail, beyond what chance would give."""
    return (found["mismatch"] < MOST_MISMATCH) & (found["doubt"] < most_doubt(found, pictures))


def proved_copies(found: np.ndarray, may_be_copies: np.ndarray, rows: int) -> np.ndarray:
    """Return the places in `found` of enough matches to join each group of copies.

    Parts from one production line match closely too, and so do the frames of a slow video. Copies
    differ from them in standing apart: all are one picture, and no other comes nearly as close.
    """
    mismatch, pairs = found["mismatch"], found["pair"]
    links = np.flatnonzero(may_be_copies & (found["local_change"] < MOST_LOCAL_CHANGE))
    links = links[np.argsort(mismatch[links], kind="stable")]
    links = links[joining_pairs(rows, pairs[links])]
    differs = (mismatch > 2 * MOST_MISMATCH) & (mismatch < MISALIGNED_FROM)
    is_proved = np.zeros(len(found), bool)
    for level in LEVELS:
        inner = links[mismatch[links] <= level]
        groups = joined(rows, pairs[inner])
        a, b = groups[pairs].T
        worst_inside, best_outside = np.zeros(rows), np.full(rows, np.inf)
        np.maximum.at(worst_inside, a[inner], mismatch[inner])
        for side in (a, b):
            np.minimum.at(best_outside, side[a != b], mismatch[a != b])
        holds = best_outside >= LEAST_GAP * worst_inside
        is_crowd = np.bincount(groups, minlength=rows) > MOST_EDITS_OF_ONE
        holds &= ~is_crowd | (worst_inside <= RESAMPLING_MISMATCH)
        holds[a[differs & (a == b)]] = False
        is_proved[inner] |= holds[a[inner]]
    return np.flatnonzero(is_proved)
