"""Dealing groups out to splits."""

import numpy as np
import pytest
from scipy import sparse

from ghost.checks.splitting import deal

SHARES = np.array([0.7, 0.15, 0.15])


def shares_of(annotations, images, seed=0):
    counts = np.column_stack([annotations, images])
    splits = deal(sparse.csr_array(counts), SHARES, seed)
    return np.stack([counts[splits == n].sum(axis=0) for n in range(3)]) / counts.sum(
        axis=0
    ), splits


@pytest.mark.parametrize("seed", range(3))
def test_uneven_groups_of_mixed_classes_are_shared_out_as_asked(seed):
    random = np.random.default_rng(seed)
    sizes = random.geometric(0.2, 150)
    annotations = random.multinomial(sizes, random.dirichlet([2, 0.5, 0.2], 150))
    shares, splits = shares_of(annotations, sizes, seed)
    assert np.abs(shares - SHARES[:, None]).max() < 0.02
    assert all(sizes[splits == n].max() > 7 for n in range(3))  # no split gets only small ones


def test_tiny_classes_are_all_in_training_and_the_splits_still_have_their_sizes():
    labels = np.repeat(np.arange(70), [1] * 10 + [3] * 30 + [5] * 30)
    shares, _ = shares_of(np.eye(70)[labels], np.ones(len(labels)))
    assert shares[0].min() > 0.5
    assert np.abs(shares[:, -1] - SHARES).max() < 0.03
