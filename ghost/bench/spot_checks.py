"""Spot checks answered from the truth, many times over."""

from dataclasses import replace
from typing import Any

import numpy as np

from ghost.analysis.estimates import Assessment
from ghost.analysis.examples import DROPPED, UNDECIDED
from ghost.analysis.prior import Prior
from ghost.analysis.proposal_counts import ProposalCounts
from ghost.analysis.spot_check import asking_order
from ghost.results.spot_check import USUAL_SIZE

DRAWS = 200
READ_FIRST = 100
PROPOSALS_ASKED = USUAL_SIZE // 2  # as `ghost sample` shares its rows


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


def proposal_scores(chances: np.ndarray, is_real: np.ndarray) -> dict[str, Any]:
    """How the count of real proposals of one kind fares after a spot check."""
    none, kinds, draws = np.zeros(len(chances), bool), np.zeros(len(chances), int), []
    for seed in range(DRAWS):
        lots = np.random.default_rng(seed).random(len(chances))
        unasked = ProposalCounts(chances, kinds, none, none, none, none, lots)
        is_asked = none.copy()
        is_asked[asking_order(unasked.strata_of([0]))[:PROPOSALS_ASKED]] = True
        left = replace(unasked, is_decided=is_asked, is_fault=is_asked & is_real).estimate([0])
        draws.append((left.low <= (is_real & ~is_asked).sum() <= left.high, left.high - left.low))
    coverage, width = np.mean(draws, axis=0).tolist()
    counts = {"proposals": len(chances), "real": int(is_real.sum())}
    return counts | {"spot_coverage": coverage, "spot_width": width}
