"""Judging the labels of a group together, knowing that its true labels all differ."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

FLOOR = 1e-30  # for classes that are not among an item's candidates
FORBIDDEN = 1e6


@dataclass(frozen=True)
class JointVerdict:
    suggested: np.ndarray
    p_wrong: np.ndarray


def judge_group(candidates: np.ndarray, chances: np.ndarray, classes: int) -> JointVerdict:
    """`candidates` and their `chances` are [items, C], with each item's given label first.

    An item's odds of being wrong compare the best labelling that changes its label with the best
    that keeps it.
    """
    items, labels = len(candidates), candidates[:, 0]
    cost = np.full((items, classes), -np.log(FLOOR))
    np.put_along_axis(cost, candidates, -np.log(chances.clip(min=FLOOR)), axis=1)
    rows, suggested = linear_sum_assignment(cost)
    best, log_odds = cost[rows, suggested].sum(), np.empty(items)
    for item, label in enumerate(labels):
        keeps, usual = suggested[item] == label, cost[item].copy()
        cost[item, (np.arange(classes) == label) == keeps] = FORBIDDEN
        extra = cost[linear_sum_assignment(cost)].sum() - best
        cost[item] = usual
        # On a tie, the item that the labelling moves is still the one to flag.
        log_odds[item] = -extra if keeps else max(extra, 1e-6)
    return JointVerdict(suggested, expit(log_odds))


def repeated(labels: np.ndarray) -> np.ndarray:
    """Which items share their label with another."""
    return np.bincount(labels)[labels] > 1


def swapped(labels: np.ndarray, suggested: np.ndarray) -> np.ndarray:
    """Which items pass their labels round among themselves, in a pair or a longer ring."""
    moving = labels != suggested
    while True:
        closed = moving & np.isin(suggested, labels[moving]) & np.isin(labels, suggested[moving])
        if (closed == moving).all():
            return moving
        moving = closed
