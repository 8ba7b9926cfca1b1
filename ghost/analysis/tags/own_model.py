"""The user's own sigmoid outputs: whether they can be trusted."""

import numpy as np

from ghost.analysis.examples import Examples
from ghost.analysis.memorised import refuse_unexpected_agreement, splits_far_ahead
from ghost.analysis.own_model import ALL_BUT, FEW, FEWEST_TO_TELL, HELD_OUT, MANY
from ghost.analysis.tags.matrix import PRESENT, UNKNOWN, set_numbers
from ghost.errors import GhostError

SAMPLE_ROWS = 5000
FITS_FROM, FITS_TOO_LITTLE = 0.6, 0.2  # correlations of a tag with a column of the outputs


def require_sigmoid_outputs(chances: np.ndarray) -> None:
    if not 0 <= chances.min() <= chances.max() <= 1:  # NaN too
        raise GhostError(
            f"the probabilities of tags must lie from 0 to 1, not from {chances.min():.3g} to "
            f"{chances.max():.3g}; apply sigmoid to logits"
        )


def require_held_out_outputs(
    chances: np.ndarray, matrix: np.ndarray, examples: Examples, neighbours: np.ndarray | None
) -> None:
    """Refuse outputs that can only mislead. `neighbours` tell a set that is simply easy."""
    sizes = np.bincount(examples.splits)
    if sizes[largest := sizes.argmax()] < FEWEST_TO_TELL:
        return
    _require_matching_columns(chances, matrix)
    missed = np.bincount(examples.splits, _misses(chances, matrix)) / sizes.clip(min=1)
    by_features = 1.0  # the share of images whose nearest has other tags
    if neighbours is not None:
        sets = set_numbers(matrix)
        by_features = (sets[neighbours[:, 0]] != sets)[examples.splits == largest].mean()
    has_a_gap = missed[largest] <= FEW and missed[sizes >= FEWEST_TO_TELL].max() > MANY
    if (missed[largest] <= ALL_BUT or has_a_gap) and by_features > 4 * missed[largest] + ALL_BUT:
        raise GhostError(
            f"the probabilities look in-sample: they agree with every tag of "
            f"{1 - missed[largest]:.1%} of {sizes[largest]:,} images. {HELD_OUT}"
        )
    if neighbours is None and np.isin(chances[:SAMPLE_ROWS], (0, 1)).all():
        raise GhostError(
            "the probabilities are all 0 or 1, so they cannot tell a wrong tag from the model's "
            "mistake; give its chances, or add features"
        )


def refuse_memorised_tags(
    chances: np.ndarray, votes: np.ndarray, matrix: np.ndarray, examples: Examples
) -> None:
    """Raise if the outputs beat the features' `votes` by far more than they themselves expect."""
    missed = _misses(chances, matrix)
    for rows in splits_far_ahead(missed, _misses(votes, matrix), examples):
        all_right = np.maximum(chances[rows], 1 - chances[rows])
        doubts = 1 - all_right.prod(axis=1, where=matrix[rows] != UNKNOWN)
        refuse_unexpected_agreement(missed[rows], doubts)


def _misses(chances: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """For each image, whether any of its known tags is not the likelier outcome."""
    return (((chances > 0.5) != (matrix == PRESENT)) & (matrix != UNKNOWN)).any(axis=1)


def _require_matching_columns(chances: np.ndarray, matrix: np.ndarray) -> None:
    step = -(-len(matrix) // SAMPLE_ROWS)
    is_present = matrix[::step] == PRESENT
    given_tags, voted = (
        a - a.mean(axis=0) for a in (is_present, chances[::step].astype(np.float64))
    )
    fits = (
        given_tags.T
        @ voted
        / np.outer(*(np.linalg.norm(a, axis=0) + 1e-9 for a in (given_tags, voted)))
    )
    is_astray = (fits.max(axis=1) > FITS_FROM) & (fits.diagonal() < FITS_TOO_LITTLE)
    if (count := (is_astray & (is_present.sum(axis=0) >= 10)).sum()) > 1:
        raise GhostError(
            f"the probabilities' columns look out of order: {count:,} tags fit another's column, "
            "and not their own. Give the columns in the tags' order, or name them"
        )
