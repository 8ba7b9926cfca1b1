"""Folds of images, and the sample that heads learn from."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ghost.dense.sampling import FOLDS, image_folds, teaching_sample


@given(st.lists(st.tuples(st.integers(-1, 8), st.integers(-1, 4)), min_size=1, max_size=40))
def test_copies_always_share_a_fold(groups):
    copies, related = np.array(groups).T
    folds = image_folds(copies, related, np.arange(len(groups))[::-1])
    assert all(len(set(folds[copies == number])) == 1 for number in set(copies) - {-1})


def test_related_images_share_a_fold_and_the_others_even_the_folds_out():
    related = np.array([0] * 10 + [1] * 7 + [-1] * 23)
    folds = image_folds(np.full(40, -1), related, np.arange(40))
    assert len(set(folds[:10])) == len(set(folds[10:17])) == 1
    assert np.bincount(folds).tolist() == [10] * FOLDS


def test_one_long_clip_is_cut_into_runs():
    order = np.random.default_rng(0).permutation(40)
    folds = image_folds(np.full(40, -1), np.zeros(40, int), order)
    assert np.bincount(folds).tolist() == [10] * FOLDS
    assert np.count_nonzero(np.diff(folds)) == FOLDS - 1


def test_the_sample_is_bounded_and_has_the_rare_class():
    classes = [None] * 10 + [np.array([0, 0])] * 985 + [np.array([0, 1])] * 5
    sample = teaching_sample(classes, np.arange(1000), 20)
    assert len(set(sample)) == 20
    assert sample.min() == 10
    assert sample[-5:].tolist() == [995, 996, 997, 998, 999]
