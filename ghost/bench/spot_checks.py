"""Spot checks answered from the true labels, many times over."""

from typing import Any

import numpy as np

from ghost.analysis.estimates import Assessment
from ghost.analysis.examples import DROPPED, UNDECIDED
from ghost.analysis.prior import Prior
from ghost.analysis.spot_check import asking_order
from ghost.results.spot_check import USUAL_SIZE

DRAWS = 200
READ_FIRST = 100


def simulate(prior: Prior, wrong: np.ndarray, read_first: int = 0) -> dict[str, float]:
    """How the interval fares, if a person decides so many of the top rows before the sample.

    The interval is of the wrong labels that are left after all the answers.
    """
    answers, splits = np.where(wrong, DROPPED, prior.examples.labels), prior.examples.splits
    top, draws = np.argsort(-prior.chances.p_wrong)[:read_first], []
    for seed in range(DRAWS):
        order = asking_order(strata := prior.strata(seed))
        rows = np.append(top, order[~np.isin(order, top)][:USUAL_SIZE])
        outcomes = np.full(len(wrong), UNDECIDED)
        outcomes[rows] = answers[rows]
        assessment, left = Assessment(prior, outcomes, strata), wrong & (outcomes == UNDECIDED)
        whole = assessment.of_splits()
        parts = [(assessment.of_splits([s]), left[splits == s].sum()) for s in prior.orders]
        in_splits = np.mean([part.low <= count <= part.high for part, count in parts])
        holds = whole.low <= left.sum() <= whole.high
        draws.append((holds, in_splits, whole.high - whole.low, whole.wrong - left.sum()))
    names = "coverage", "split_coverage", "width", "bias"
    return dict(zip(names, np.mean(draws, axis=0).tolist(), strict=True))


def spot_check_scores(prior: Prior, wrong: np.ndarray) -> dict[str, Any]:
    alone, after = simulate(prior, wrong), simulate(prior, wrong, READ_FIRST)
    return {f"spot_{name}": value for name, value in alone.items()} | {
        f"spot_{name}_after_top": value for name, value in after.items()
    }
