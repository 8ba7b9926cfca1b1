"""From the order of the suspects to chances, allowing for every rate that the data leave open.

Each possible number of wrong labels gives a few logistic curves over the rows' suspicion. Their
mean is `p_wrong`, and people's answers weigh them by Bayes' rule. No curve changes the order.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from ghost.analysis.bounds import Bounds
from ghost.analysis.label_model import HIGHEST_RATE, REFERENCE_RATE

SLOPES = np.array([0.7, 1.0, 1.4, 2.0, 2.8])
STEPS = (np.arange(40) + 0.5) / 40  # from the lowest count to the highest
# The prior of a count is (1 - its step) ** lean, where the lean follows the floor's share of the
# judges' misses. A high floor is likely to be most of the errors. With none, any errors that there
# are follow the look of the image, and may be most of the misses.
FLOOR_SHARES, LEANS = (0.15, 0.3), (-0.7, 8.0)
KNOTS = 256
SURE_FROM = 0.9
SQUEEZED_FROM = 0.8  # chances that cannot be vouched for are squeezed from here to under SURE_FROM
VOUCHED_QUANTILE = 0.1
SLIPS = 0.01  # of people's answers, so that one odd answer does not flatten every curve


class Chances(NamedTuple):
    """That a label is wrong, for each row."""

    p_wrong: np.ndarray
    vouched: np.ndarray  # at the lowest rate that the data allow


class Curves:
    """The logistic curves over one split's suspicions."""

    def __init__(self, suspicion: np.ndarray, slopes: np.ndarray = SLOPES) -> None:
        self.suspicion, self.slopes = suspicion, slopes
        self.knots = np.linspace(suspicion.min(), suspicion.max() + 1e-6, KNOTS)
        nearest = np.rint((suspicion - self.knots[0]) / (self.knots[1] - self.knots[0]))
        self.sizes = np.bincount(nearest.astype(int), minlength=KNOTS)

    def before_answers(self, vouched: np.ndarray, counts: Bounds, floor_share: float) -> Chances:
        """The mean of the curves for these counts of wrong labels."""
        slopes, intercepts = self._between(Bounds(min(counts), counts.high))
        lean = np.interp(floor_share, FLOOR_SHARES, LEANS)
        weights = softmax(np.tile(lean * np.log1p(-STEPS), len(self.slopes)))
        return self._mean(
            expit(np.outer(slopes, self.knots) + intercepts[:, None]), weights, vouched
        )

    def after_answers(self, bounds: Bounds, answered: np.ndarray, is_wrong: np.ndarray) -> Chances:
        """The mean of the curves, weighed by what a person said of the `answered` rows.

        Those must have been chosen by suspicion or at random. `bounds` include them.
        """
        slopes, intercepts = self._between(bounds)
        logits = np.outer(slopes, self.suspicion[answered]) + intercepts[:, None]
        fits = SLIPS + (1 - 2 * SLIPS) * expit(np.where(is_wrong, logits, -logits))
        weights = softmax(np.log(fits).sum(axis=1))
        curves = expit(np.outer(slopes, self.knots) + intercepts[:, None])
        lowest = np.quantile(curves, VOUCHED_QUANTILE, 0, method="inverted_cdf", weights=weights)
        return self._mean(curves, weights, np.interp(self.suspicion, self.knots, lowest))

    def _mean(self, curves: np.ndarray, weights: np.ndarray, vouched: np.ndarray) -> Chances:
        mean = np.interp(self.suspicion, self.knots, weights @ curves)
        return Chances(np.maximum(vouched, unvouched(mean)), vouched)

    def _between(self, bounds: Bounds) -> tuple[np.ndarray, np.ndarray]:
        """The slope and the intercept of each curve."""
        counts = bounds.low + STEPS * (bounds.high - bounds.low)
        intercepts = [self._intercepts(slope, counts) for slope in self.slopes]
        return np.repeat(self.slopes, len(counts)), np.concatenate(intercepts)

    def _intercepts(self, slope: float, counts: np.ndarray) -> np.ndarray:
        logits = slope * self.knots
        tried = np.linspace(-logits[-1] - 10, -logits[0] + 10, KNOTS)
        sums = expit(tried[:, None] + logits) @ self.sizes
        return np.interp(np.log(counts.clip(min=0.01)), np.log(sums), tried)


def unvouched(chances: np.ndarray) -> np.ndarray:
    """The same chances in the same order, but all under `SURE_FROM`."""
    return np.interp(chances, [0, SQUEEZED_FROM, 1], [0, SQUEEZED_FROM, SURE_FROM - 0.01])


def chances_at(suspicion: np.ndarray, rate: float) -> np.ndarray:
    """By Bayes' rule, if this share of the labels is wrong and not the reference share."""
    return expit(suspicion + logit(min(rate, HIGHEST_RATE)) - logit(REFERENCE_RATE))


def in_order_of(suspicion: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The values dealt out anew, the greatest to the most suspect row."""
    return np.sort(values)[np.searchsorted(np.sort(suspicion), suspicion, side="right") - 1]
