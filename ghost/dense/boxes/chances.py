"""Chances of faults from sure examples and a mixture, as in positive-unlabelled learning.

Of rows that look like the sure examples in every way, a share is still not among them: strong
peaks that have no box, or given boxes that are just like decoys. Those are the faults. So a
logistic curve is fitted under a ceiling, and what the ceiling falls short of 1 gives their rate.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

MOST_ROWS = 200_000
RIDGE = 1.0
LEAST_DEVIATION = 0.2  # or a sign that hardly varies could explain a few faults away
HEAD_ERRORS = 0.01  # even its surest calls are wrong this often, whatever the annotators did
PRIOR_RATE, PRIOR_ROWS = 0.04, 50  # a beta distribution, for where the evidence cannot tell
MOST_RATE = 10  # above 1, it also makes up for a habit that the curve has learnt
ERROR_MARGIN = 1.5  # times the false peaks that the head is expected to have
LEAST_WEAKER, FEWEST_WEAKER = 0.01, 3  # the very weakest boxes may be wrong themselves


class Curve(NamedTuple):
    logits: np.ndarray  # for each row, that it is what the sure examples are
    rate: float  # the share of such rows that is not among the sure examples

    def chances(self, rate: float) -> np.ndarray:
        """Return, by Bayes' rule, the chance of a fault for each row that is no sure example."""
        curve = (1 - HEAD_ERRORS) * expit(self.logits)
        return rate * curve / (1 - (1 - rate) * curve)


def fit_curve(
    evidence: np.ndarray, is_sure: np.ndarray, teaches: np.ndarray | None = None
) -> Curve:
    """Fit P(sure) = (1 - rate) x logistic(evidence).

    Args:
        evidence: [rows, signs], all held out.
        is_sure: which rows are known to be what a fault is: a real object, or a bad box.
        teaches: the rows to fit to, if not all.
    """
    rows = np.arange(len(evidence)) if teaches is None else np.flatnonzero(teaches)
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    taught, sure = evidence[rows].astype(float), is_sure[rows]
    mean, deviation = taught.mean(axis=0), taught.std(axis=0).clip(LEAST_DEVIATION)
    taught = (taught - mean) / deviation

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias, rate = parameters[:-2], parameters[-2], expit(parameters[-1])
        logits, ceiling = taught @ weights + bias, (1 - rate) * (1 - HEAD_ERRORS)
        curve = expit(logits)
        chance = ceiling * curve
        surprise = np.where(sure, np.logaddexp(0, -logits) - np.log(ceiling), -np.log1p(-chance))
        pull = np.where(sure, -1, chance / (1 - chance))  # of each row, on the log of `chance`
        slopes = pull * (1 - curve)
        belief = PRIOR_ROWS * (PRIOR_RATE * np.log(rate) + (1 - PRIOR_RATE) * np.log1p(-rate))
        rate_slope = -pull.sum() * rate + PRIOR_ROWS * (rate - PRIOR_RATE)
        return (
            surprise.sum() + RIDGE * weights @ weights / 2 - belief,
            np.append(slopes @ taught + RIDGE * weights, [slopes.sum(), rate_slope]),
        )

    start = np.append(np.zeros(taught.shape[1] + 1), logit(PRIOR_RATE))
    bounds = [(None, None)] * (len(start) - 1) + [(-9, 3)]
    fitted = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    weights = fitted[:-2] / deviation
    return Curve(evidence @ weights + fitted[-2] - mean @ weights, float(expit(fitted[-1])))


def rate_beyond_errors(curve: Curve, is_boxed: np.ndarray, found_share: float) -> float:
    """Return the rate of missing boxes that is needed to explain the peaks that have none.

    Annotators pass over objects by their looks, such as those at the border. The curve learns that
    habit and shows no ceiling. But a head that seldom misses a box seldom invents one: at a
    strength that a share u of the found boxes falls short of, it has about (1 - u) / u false
    peaks for each true one, times its odds of missing a box. Any far beyond that are real.
    """
    boxed, unboxed = np.sort(curve.logits[is_boxed]), np.sort(curve.logits[~is_boxed])[::-1]
    weaker = (np.searchsorted(boxed, unboxed) - FEWEST_WEAKER) / len(boxed)
    unboxed, weaker = unboxed[weaker >= LEAST_WEAKER], weaker[weaker >= LEAST_WEAKER]
    missed = 1 - found_share + HEAD_ERRORS
    errors = ERROR_MARGIN * missed / found_share * len(boxed) * (weaker - 1 - np.log(weaker))
    counts = np.arange(1, len(unboxed) + 1)
    real = counts - errors - 2 * counts**0.5
    if not len(real) or real.max() <= 0:
        return 0.0
    strong = Curve(unboxed[: real.argmax() + 1], 0)
    rates = np.geomspace(1e-3, MOST_RATE, 100)
    expected = [strong.chances(rate).sum() for rate in rates]
    return float(np.interp(real.max(), expected, rates))
