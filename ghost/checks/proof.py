"""Which matches prove that two pictures are one, so that either may be dropped."""

import numpy as np

from ghost.checks.grouping import joining_pairs
from ghost.dataset.components import joined

MOST_MISMATCH = 0.06
# Among look-alike garments, chance matches grow as the doubt allowed to this power.
CHANCE_POWER = 4.4
USUAL_DOUBT, USUAL_PICTURES, USUAL_COPIES = 0.15, 10_000, 0.02
MOST_DOUBT_IF_RARE = 0.3
MOST_LOCAL_CHANGE = 0.45
MOST_OVERHANG = 0.05  # beyond it they are overlapping tiles, and each shows something of its own
MOST_MISMATCH_IF_LARGE = 0.04  # few edits reach this, and two shots from one spot come down to it
NUDGE, MOST_MISMATCH_IF_NUDGED = (0.001, 0.03), 0.008  # the first in shares of a side
MOST_PARALLAX = 0.04  # pixels. Edits measured up to 0.03, and second shots from 0.05
LEAST_GAP = 2  # how many times worse than its own links a group's best match outside must be
MOST_EDITS_OF_ONE = 32
RESAMPLING_MISMATCH = 0.005  # what aligning leaves between two pictures that hardly differ
LEVELS = np.geomspace(RESAMPLING_MISMATCH, MOST_MISMATCH, 8)
MISALIGNED_FROM = 0.5  # a mismatch this large may only show that the alignment failed
FEWEST_LOOK_ALIKES = 10


def most_doubt(found: np.ndarray, pictures: int) -> float:
    """Return the bar, which is lower where more could match by chance or copies prove rare."""
    bar = min(USUAL_DOUBT * (USUAL_PICTURES / pictures) ** (1 / CHANCE_POWER), MOST_DOUBT_IF_RARE)
    below = (found["doubt"] < bar) & (found["mismatch"] < MOST_MISMATCH)
    return bar * max(below.sum() / pictures / USUAL_COPIES, 1) ** (1 / CHANCE_POWER)


def are_close(found: np.ndarray, pictures: int) -> np.ndarray:
    """Return which MATCH rows share nearly all their detail, beyond what chance would give."""
    return (found["mismatch"] < MOST_MISMATCH) & (found["doubt"] < most_doubt(found, pictures))


def fit_an_edit(found: np.ndarray, is_large: bool) -> np.ndarray:
    """Return which MATCH rows differ as an edited picture does, and not as a second shot does."""
    fits = (found["local_change"] < MOST_LOCAL_CHANGE) & (found["overhang"] < MOST_OVERHANG)
    if not is_large:
        return fits
    # An edit keeps the frame exactly or changes it plainly; trimming a border loses no detail.
    is_nudged = (found["offset"] > NUDGE[0]) & (found["offset"] < NUDGE[1])
    bars = np.where(is_nudged, MOST_MISMATCH_IF_NUDGED, MOST_MISMATCH_IF_LARGE)
    return fits & (found["mismatch"] < bars) & (found["parallax"] < MOST_PARALLAX)


def proved_copies(
    found: np.ndarray, is_close: np.ndarray, may_be_copies: np.ndarray, rows: int
) -> np.ndarray:
    """Return the places in `found` of enough matches to join each group of copies.

    Where most matches of some closeness are known to be of different pictures, as among the parts
    from one production line, no match that is only so close proves anything.
    """
    proved = _standing_apart(found, _best_links(found, is_close & may_be_copies, rows), rows)
    levels = np.searchsorted(LEVELS, found["mismatch"])
    every, sure = (
        np.bincount(levels[links], minlength=len(LEVELS))
        for links in (_best_links(found, is_close, rows), proved)
    )
    is_usual = (every - sure >= FEWEST_LOOK_ALIKES) & (every > 2 * sure)
    is_usual[0] = False
    return proved[~np.logical_or.accumulate(is_usual)[levels[proved]]]


def _best_links(found: np.ndarray, is_allowed: np.ndarray, rows: int) -> np.ndarray:
    links = np.flatnonzero(is_allowed)
    links = links[np.argsort(found["mismatch"][links], kind="stable")]
    return links[joining_pairs(rows, found["pair"][links])]


def _standing_apart(found: np.ndarray, links: np.ndarray, rows: int) -> np.ndarray:
    """The links of the groups whose members all agree, and that nothing else comes close to."""
    mismatch, pairs = found["mismatch"], found["pair"]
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
