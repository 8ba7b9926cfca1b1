"""What the labels of a row's copies and related images say of its own.

The judges never see those labels, since a group may share one mistake. How far they count here is
measured on the set: where groups never differ within themselves, their agreement says nothing.
"""

import numpy as np

from ghost.analysis.examples import Examples
from ghost.analysis.folds import merged

MOST_OUTVOTED = 0.25  # beyond this share, a group is not one thing but a site or a patient
SMALL_GROUP = 20
PRIOR_ROWS = 2
ROUNDS = 8


def _groups_and_sides(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row's group, and one that it shares with those of its label there."""
    groups = merged(merged(np.arange(len(examples)), examples.copies), examples.together)
    return groups, np.unique(groups * examples.classes + examples.labels, return_inverse=True)[1]


def once_a_side(examples: Examples, rows: np.ndarray) -> np.ndarray:
    """These rows, with one for all that share a small group and a label.

    A dozen shots of one odd item would otherwise pass for a pattern of errors.
    """
    groups, sides = _groups_and_sides(examples)
    is_kept = np.bincount(groups)[groups[rows]] > SMALL_GROUP
    is_kept[np.unique(sides[rows], return_index=True)[1]] = True
    return rows[is_kept]


def odds_factors(examples: Examples, p_wrong: np.ndarray) -> np.ndarray:
    """For each row, the factor on its odds of a wrong label. It is 1 outside groups."""
    factors = np.ones(len(examples))
    if examples.copies is None and examples.together is None:
        return factors
    (groups, sides), votes = _groups_and_sides(examples), examples.is_evidence
    mates, agreeing = (np.bincount(part, votes)[part] - votes for part in (groups, sides))
    rows = np.flatnonzero(mates)
    outvoted = agreeing[rows] < mates[rows] / 2
    if not outvoted.any() or outvoted.mean() > MOST_OUTVOTED:
        return factors
    shares = 1 / np.bincount(sides)[sides[rows]]  # rows that agree may be one decision
    for _ in range(ROUNDS):
        wrong = factors[rows] * p_wrong[rows]
        wrong /= wrong + 1 - p_wrong[rows]
        if_wrong, if_right = (
            (weights @ outvoted + PRIOR_ROWS * outvoted.mean()) / (weights.sum() + PRIOR_ROWS)
            for weights in (shares * wrong, shares * (1 - wrong))
        )
        factors[rows] = np.where(outvoted, if_wrong / if_right, (1 - if_wrong) / (1 - if_right))
    return factors
