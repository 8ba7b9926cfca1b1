"""A stratified random sample of the rows, and the confidence interval that its answers give.

Each split is cut into strata by suspicion, and each stratum is shuffled once and for all. A
sample is the front of every stratum. So a larger sample contains a smaller one, and the sample
can be found again from the decisions alone. A decision on any other row is not extrapolated:
an error that it finds is only subtracted.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from ghost.analysis.bounds import DEVIATIONS, Bounds

EDGES = np.array([0.25, 0.5, 1, 2])  # of the strata, in multiples of the split's missed labels
FEWEST_IN_A_STRATUM = 2
FEWEST = 30  # in a sample, which is that many in each stratum of three splits
# The audit's own chances share out the sample, but are not trusted beyond these.
CHANCES_TRUSTED = (0.03, 0.9)
TAIL = 0.05


class Tally(NamedTuple):
    """Counts for each of some strata."""

    size: np.ndarray
    answered: np.ndarray  # in the sample
    wrong: np.ndarray  # of those
    skipped: np.ndarray  # in the sample, but left undecided
    found_elsewhere: np.ndarray  # wrong labels decided outside the sample
    undecided: np.ndarray


@dataclass(frozen=True)
class InheritedCheck:
    """One split's spot check, from the set that this one is a corrected copy of."""

    strata: list[tuple[float, float, float, float, float, float]]  # each one's `Tally`
    verified: int  # how many of the split's labels came verified
    # What later changes have added to the estimate, the lower bound and the upper bound.
    shifts: tuple[float, float, float]
    answers: list[tuple[float, bool]]  # each answered row's suspicion, and whether it was wrong


@dataclass(frozen=True)
class Stratum:
    split: int
    rows: np.ndarray  # shuffled
    chance: float  # the mean of their `p_wrong`, before any answer

    @property
    def weight(self) -> float:
        """Its part of a sample is in proportion to this, which is Neyman's allocation."""
        chance = np.clip(self.chance, *CHANCES_TRUSTED)
        return len(self.rows) * float(np.sqrt(chance * (1 - chance)))

    def sampled(self, is_decided: np.ndarray) -> np.ndarray:
        """The front that leaves the least doubt, which grows with skipped rows and few answers."""
        answers = is_decided[self.rows].cumsum()
        doubt = (
            1
            - answers / np.arange(1, len(answers) + 1)
            + DEVIATIONS / answers.clip(min=1e-9) ** 0.5
        )
        length = int(doubt.argmin()) + 1
        return self.rows[: length if answers[length - 1] > length / 2 else 0]


def stratify(
    order: np.ndarray, split: int, missed: int, p_wrong: np.ndarray, lots: np.ndarray
) -> list[Stratum]:
    """Cut a split's rows, which are in `order` of suspicion. `lots` are random, one a row."""
    edges = np.unique(np.ceil(EDGES * max(missed, 4 * FEWEST_IN_A_STRATUM)).astype(int))
    parts = np.split(order, edges[edges < len(order)])
    return [Stratum(split, rows[np.argsort(lots[rows])], p_wrong[rows].mean()) for rows in parts]


def asking_order(strata: list[Stratum]) -> np.ndarray:
    """All rows of the strata, such that any first part of them is a well-shared sample."""
    turns = [
        (np.arange(len(s.rows)) + 1 - FEWEST_IN_A_STRATUM).clip(min=0) / s.weight for s in strata
    ]
    rows = np.concatenate([stratum.rows for stratum in strata])
    return rows[np.argsort(np.concatenate(turns), kind="stable")]


def tally(strata: list[Stratum], is_decided: np.ndarray, is_wrong: np.ndarray) -> Tally:
    counts = []
    for stratum in strata:
        rows, sample = stratum.rows, stratum.sampled(is_decided)
        answered, wrong = is_decided[sample].sum(), is_wrong[sample].sum()
        others = is_wrong[rows].sum() - wrong, (~is_decided[rows]).sum()
        counts.append((len(rows), answered, wrong, len(sample) - answered, *others))
    return Tally(*np.array(counts, float).reshape(-1, len(Tally._fields)).T)


def covers(counts: Tally) -> bool:
    """Whether every stratum has enough answers for an interval."""
    return bool(((counts.answered >= FEWEST_IN_A_STRATUM) | (counts.undecided == 0)).all())


def confidence_interval(counts: Tally) -> tuple[float, Bounds]:
    """The estimated number of wrong labels among the undecided rows, and its 90% interval.

    It is the gamma interval for a weighted sum of counts: each bound allows for one more
    surprising answer where it would move the estimate most, and for less of one where the stratum
    has had such answers already. A skipped row may be right or wrong.
    """
    size, answered, wrong, skipped, found, undecided = (c[counts.undecided > 0] for c in counts)
    drawn = answered + skipped
    rest = size - drawn
    stands_for = np.minimum(rest / drawn, undecided)

    def bound(wrong_if_skipped: float, quantile: float, surprise: float) -> float:
        rates = (wrong + wrong_if_skipped * skipped) / drawn
        variances = rest * size * rates * (1 - rates) / (drawn - 1)
        variance = np.minimum(variances, undecided**2 / 4).sum() + surprise**2
        unseen = (rest * rates).sum()
        left = (rest * rates + wrong_if_skipped * skipped - found).clip(0, undecided).sum()
        margin = _gamma_quantile(unseen + surprise, variance, quantile) - unseen
        return float(np.clip(left + margin, 0, undecided.sum()))

    rates = wrong / answered
    estimate = ((rest + skipped) * rates - found).clip(0, undecided).sum()
    one_fewer = (stands_for / np.sqrt(1 + answered - wrong))[rates > 0.5].max(initial=0)
    one_more = (stands_for / np.sqrt(1 + wrong)).max(initial=0)
    return float(estimate), Bounds(bound(0, TAIL, -one_fewer), bound(1, 1 - TAIL, one_more))


def _gamma_quantile(mean: float, variance: float, quantile: float) -> float:
    if mean <= 0 or variance <= 0:
        return max(mean, 0)
    return float(gammaincinv(mean**2 / variance, quantile) * variance / mean)
