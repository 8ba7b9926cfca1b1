"""A model that has seen the labels is told from one that is simply better than the features."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import ghost

RANDOM = np.random.default_rng(0)
TRUTH = np.arange(600) % 3
LABELS = np.where(RANDOM.random(600) < 0.15, (TRUTH + RANDOM.integers(1, 3, 600)) % 3, TRUTH)
NOISE = RANDOM.normal(size=(600, 400))


def features(clearness):
    return NOISE[:, :8] + clearness * np.eye(3, 8)[TRUTH]


def test_a_regression_that_was_fitted_to_the_labels_is_refused():
    wide = NOISE + 2 * np.eye(3, 400)[TRUTH]
    chances = LogisticRegression(C=0.03).fit(wide, LABELS).predict_proba(wide)
    assert 0.9 < (chances.argmax(axis=1) == LABELS).mean() < 0.995
    with pytest.raises(ghost.GhostError, match="although their own chances expect"):
        ghost.check_labels(LABELS, features=features(2), probabilities=chances)


def test_a_sure_model_that_repeats_plain_errors_is_refused():
    repeated = np.where(np.arange(600) % 8, LABELS, TRUTH)
    chances = 0.001 + 0.997 * np.eye(3)[repeated]
    with pytest.raises(ghost.GhostError, match="labels that the images show to be wrong"):
        ghost.check_labels(LABELS, features=features(6), probabilities=chances)


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_a_far_better_model_is_taken(smoothing):
    calibrated = softmax(3.3 * (NOISE[:, -3:] + 3.3 * np.eye(3)[TRUTH]), axis=1)
    chances = (1 - smoothing) * calibrated + smoothing / 3
    table = ghost.check_labels(TRUTH, features=features(1.5), probabilities=chances)
    assert ghost.error_bounds(table)[1] < 30


def test_outputs_that_were_fitted_to_the_tags_are_refused_and_better_ones_taken():
    tags = np.random.default_rng(1).random((600, 3)) < 0.4
    seen, wide = NOISE[:, :3] + 2 * tags, NOISE + tags @ np.eye(3, 400)
    fitted = [LogisticRegression(C=0.2).fit(wide, tag).predict_proba(wide)[:, 1] for tag in tags.T]
    with pytest.raises(ghost.GhostError, match="although their own chances expect"):
        ghost.check_labels(tags, features=seen, probabilities=np.column_stack(fitted))
    better = expit(4 * (NOISE[:, -3:] + 4 * tags - 2))
    assert ghost.error_bounds(ghost.check_labels(tags, features=seen, probabilities=better))[1] < 90
