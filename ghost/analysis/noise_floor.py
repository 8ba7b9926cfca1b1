"""The number of wrong labels that overlapping classes cannot explain.

Overlap makes the judges miss hard images, and miss them narrowly. Only wrong labels make them miss
clear images as well. So the judges' chances are calibrated anew for each rate of errors that
ignore the image, and the likelihood says which of those rates fit.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, brentq, minimize

from ghost.analysis.label_model import softmax

# The lowest floor lies this far below the best log likelihood: one chance in a hundred, or so.
LIKELIHOOD_DROP = 3.0
# This share of the judges' own misses is taken to look just like a wrong label.
BLUNDERS = 0.02
# A row is borderline if its margin is under half the median. In pure noise a quarter are, each
# with two misses. Where few are, that many misses is far more than overlap can cause.
FEW_BORDERLINE, MISSES_PER_BORDERLINE = 0.1, 2
# From the clearest such share of the rows to the next, overlap's misses rise. Among the clearest,
# they are taken to be at most this many times that rise.
PLATEAU_SHARE, OVERLAP_PER_RISE = 0.4, 1.5
# Of the log of a factor on the logits, and of its rise from the middling to the clearest image.
PRIOR_DEVIATIONS = np.array([1.0, 0.15])
LOG_RATES = np.log(1e-7), np.log(0.6)
CLEAR_FROM, FEWEST_CLEAR = 0.85, 0.15  # a floor needs this share of rows with this chance
MOST_ROWS = 20_000


class Floor(NamedTuple):
    lowest: float  # in rows; 0 if overlap may explain every miss
    likeliest: float
    gain: float  # in log likelihood, over there being no wrong labels


def is_weak(chances: np.ndarray) -> bool:
    """Whether too few of these [rows, C] chances are sure for a floor to be measured."""
    return bool((chances.max(axis=1) > CLEAR_FROM).mean() < FEWEST_CLEAR)


def fit_noise_floor(chances: np.ndarray) -> Floor:
    """`chances` are [rows, C], from the image alone and with the label first."""
    rows, missed = len(chances), chances.argmax(axis=1) > 0
    if not (misses := int(missed.sum())):
        return Floor(0, 0, 0)
    logits = np.log(chances.T + np.float32(1e-35), order="C")
    second, best = np.sort(logits, axis=0)[-2:]
    margins = best - second
    floors = [Floor(0, 0, 0)]
    if not is_weak(chances):
        # Spread evenly over the margins, so that the order of the rows plays no part.
        order = np.argsort(margins)
        sample = order[:: -(-rows // MOST_ROWS)]
        floors.append(_plateau(missed[order[::-1]]))
        floors.append(to_any := _fit(logits[:, sample], rows))
        # Errors may also go to one rival, which the judges then rank second: a case of two classes.
        if len(logits) > 2 and len(pairs := sample[logits[0, sample] >= second[sample]]):
            signed = np.where(missed, -margins, margins)[pairs]
            share = len(pairs) / len(sample)
            to_rival = _fit(np.stack([signed, np.zeros_like(signed)]), rows * share)
            to_others = min(to_any.likeliest * (1 - 1 / (len(logits) - 1)), rows * (1 - share))
            floors.append(to_rival._replace(likeliest=to_rival.likeliest + to_others))
    # Classes cannot overlap much unless some images lie between them.
    if (borderline := int((margins < np.median(margins) / 2).sum())) < FEW_BORDERLINE * rows:
        beyond = misses - MISSES_PER_BORDERLINE * borderline
        floors.append(Floor(beyond, beyond, beyond * LIKELIHOOD_DROP))
    lowest, likeliest, gain = np.max(floors, axis=0)
    lowest, likeliest = min(lowest, misses), min(likeliest, misses)
    return Floor(max(lowest - BLUNDERS * (misses - likeliest), 0), likeliest, gain)


def _plateau(missed: np.ndarray) -> Floor:
    """From the ranks alone, the clearest row first, for judges whose chances level off."""
    size = max(int(PLATEAU_SHARE * len(missed)), 1)
    clearest, following = missed[:size].sum() / size, missed[size : 2 * size].sum() / size
    if (rate := clearest - OVERLAP_PER_RISE * max(following - clearest, 0)) <= 0:
        return Floor(0, 0, 0)
    variance = (
        (1 + OVERLAP_PER_RISE) ** 2 * clearest + OVERLAP_PER_RISE**2 * max(following, clearest)
    ) / size
    lowest = max(rate - np.sqrt(2 * LIKELIHOOD_DROP * variance), 0)
    # The rate itself is too noisy to stand for the likeliest floor.
    return Floor(lowest * len(missed), lowest * len(missed), rate**2 / variance / 2)


def _fit(logits: np.ndarray, rows: float) -> Floor:
    """By profile likelihood. `logits` are [C, some of the `rows`], the least clear first."""
    # A choice of columns lies column by column in memory, where sums over classes are slow.
    logits, size = np.subtract(logits, logits.max(axis=0), order="C"), logits.shape[1]
    clearness, stray = np.linspace(-1, 1, size, dtype=np.float32), 1 / (len(logits) - 1)

    def cost(position: np.ndarray) -> tuple[float, np.ndarray]:
        values, rate = position[:2], np.exp(position[2])
        scaled = logits * np.exp(values[0] + values[1] * clearness).astype(np.float32)
        chances = softmax(scaled)[0]
        of_label = chances[0].astype(np.float64)
        fit = (1 - rate) * of_label + rate * stray * (1 - of_label)
        by_row = (1 - rate - rate * stray) * of_label / fit
        by_row *= scaled[0] - (chances * scaled).sum(axis=0)
        by_rate = rate * ((stray * (1 - of_label) - of_label) / fit).sum()
        z = values / PRIOR_DEVIATIONS
        gradient = np.append(z / PRIOR_DEVIATIONS - [by_row.sum(), by_row @ clearness], -by_rate)
        return (z @ z / 2 - np.log(fit).sum()) / size, gradient / size

    def best_from(start: list[float], log_rates: tuple[float, float]) -> OptimizeResult:
        bounds, options = [(-4, 4), (-2, 2), log_rates], {"ftol": 1e-3 / size, "gtol": 1e-2 / size}
        return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)

    # From below, the fit can stick at no errors at all.
    best = best_from([0, 0, np.log(np.clip((logits[0] < 0).mean(), 1e-4, 0.4))], LOG_RATES)

    def drop(log_rate: float) -> float:
        # From flat chances, since a label that sharp ones rule out gives no slope to follow.
        return float(size * (best_from([-1, 0, log_rate], (log_rate, log_rate)).fun - best.fun))

    gain, likeliest = drop(LOG_RATES[0]), rows * float(np.exp(best.x[2]))
    if gain <= LIKELIHOOD_DROP:
        return Floor(0, likeliest * (gain > 0), max(gain, 0))
    lowest = brentq(
        lambda r: drop(r) * (r < best.x[2]) - LIKELIHOOD_DROP, LOG_RATES[0], best.x[2], xtol=0.03
    )
    return Floor(rows * float(np.exp(lowest)), likeliest, gain)
