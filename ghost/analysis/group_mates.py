"""What the labels of a row's copies and related images say of its own.

The judges never see those labels, since a group may share one mistake. How far they count here is
measured on the set: where groups never differ within themselves, their agreement says nothing.
"""

import numpy as np

from ghost.analysis.examples import Examples
from ghost.analysis.folds import merged

MOST_OUTVOTED = 0.25  # beyond this share, a group is not one thing but a site or a patient
PRIOR_ROWS = 2
ROUNDS = 8


def odds_factors(examples: Examples, p_wrong: np.ndarray) -> np.ndarray:
    """For each row, the factor on its odds of a wrong label. It is 1 outside groups."""
    factors, alone = np.ones(len(examples)), np.arange(len(examples))
    if examples.copies is None and examples.together is None:
        return factors
    groups, votes = merged(merged(alone, examples.copies), examples.together), examples.is_evidence
    sides = np.unique(groups * examples.classes + examples.labels, return_inverse=True)[1]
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
