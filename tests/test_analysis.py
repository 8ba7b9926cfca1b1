from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ghost.analysis import neighbours
from ghost.analysis.discriminant import HeldOutDiscriminant
from ghost.analysis.neighbours import nearest, unit_rows
from ghost.analysis.overlap import overlapping_classes
from ghost.analysis.ridge import KERNEL_SHARPNESS, LeaveOneOutRidge
from ghost.analysis.sanity import agreed_within, summarise_ghosts
from ghost.analysis.verdicts import recovery
from ghost.groups.constraint import judge_group, swapped


def test_the_papers_rule():
    classes = np.array([[3, 3, 3, 5], [3, 2, 3, 5], [3, 2, 3, 5]])
    distances = np.array([[0.01, 0.0, 0.25, 0.0], [0.2, 0.0, 0.05, 0.0], [0.06, 0.0, 0.05, 0.0]])
    ghosts = summarise_ghosts(classes, distances, 0.1)
    assert ghosts.commonest.tolist() == [3, 2, 3, 5]
    assert ghosts.votes.tolist() == [3, 2, 3, 3]
    assert ghosts.hits.tolist() == [2, 3, 2, 3]
    assert ghosts.distinct.tolist() == [1, 2, 1, 1]
    # Out go the split vote, and the mean over the threshold.
    assert agreed_within(ghosts, 0.1).tolist() == [True, False, False, True]


def test_ridge_votes_are_those_of_a_fit_without_the_image():
    random = np.random.default_rng(0)
    points, labels = unit_rows(random.normal(size=(31, 12))), random.integers(3, size=30)
    [votes] = LeaveOneOutRidge(points[:30], labels, 3).votes(points, np.append(labels, -1), (0.5,))
    kernel = np.exp(KERNEL_SHARPNESS * (points @ points.T - 1))
    for row in (0, 17, 30):
        rest = np.setdiff1d(np.arange(30), row)
        ridged = kernel[np.ix_(rest, rest)] + 0.5 * np.eye(len(rest))
        expected = kernel[row, rest] @ np.linalg.solve(ridged, np.eye(3)[labels[rest]])
        np.testing.assert_allclose(votes[row], expected, atol=1e-4)


def test_the_discriminant_never_sees_an_images_own_fold():
    random = np.random.default_rng(0)
    points, labels, folds = (
        unit_rows(random.normal(size=(60, 8))),
        np.arange(60) % 3,
        np.arange(60) % 5,
    )
    changed = np.where(folds == 2, 0, labels)
    a, b = (
        HeldOutDiscriminant(points, y, folds, 3).scores(points, folds) for y in (labels, changed)
    )
    assert (np.abs(a - b).max(axis=1) < 1e-4).tolist() == (folds == 2).tolist()


def test_the_approximate_search_agrees_with_the_exact_one(monkeypatch):
    random = np.random.default_rng(0)
    centres = random.normal(size=(60, 16))
    points = unit_rows(random.normal(centres[random.integers(60, size=8000)], 0.3))
    exact = nearest(points, np.arange(7000), 3)
    assert exact.max() < 7000
    assert (exact != np.arange(8000)[:, None]).all()
    monkeypatch.setattr(neighbours, "EXACT_SEARCH_ROWS", 1000)
    assert (nearest(points, np.arange(7000), 3) == exact).mean() > 0.98


def test_overlap_is_ranked_by_share_and_not_by_count():
    labels = np.repeat([0, 1, 2, 3], [1000, 1000, 10, 10])
    fits = np.zeros(2020, bool)
    fits[:100] = fits[2000:2006] = fits[2010:2015] = True
    table = overlapping_classes(labels, labels ^ 1, fits, list("abcd"))
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        ("c", "d", 6, 5, 0.6, 0.5, "merge"),
        ("a", "b", 100, 0, 0.1, 0.0, "second_label"),
    ]


def test_recovery_counts_and_ranks():
    result = recovery(np.array([0.2, 0.9, 0.95, 0.1, 0.6]), np.array([1, 1, 0, 0, 1], bool))
    assert tuple(result.values()) == (3, 2, 3, 4, 5)


@given(st.integers(0, 1000), st.integers(2, 4))
def test_a_groups_odds_match_brute_force(seed, items):
    random = np.random.default_rng(seed)
    candidates = np.array([random.permutation(4) for _ in range(items)])
    chances = random.dirichlet(np.ones(4), items)
    dense = np.take_along_axis(chances, np.argsort(candidates), 1)
    likelihood = {p: dense[range(items), p].prod() for p in permutations(range(4), items)}
    joint = judge_group(candidates, chances, 4)
    assert tuple(joint.suggested) == max(likelihood, key=likelihood.get)
    for item, label in enumerate(candidates[:, 0]):
        kept, changed = (
            max(v for p, v in likelihood.items() if (p[item] == label) == k) for k in (True, False)
        )
        assert joint.p_wrong[item] == pytest.approx(changed / (kept + changed), abs=1e-6)


def test_a_chain_is_not_a_swap():
    labels, suggested = np.array([0, 1, 2, 3, 4]), np.array([1, 0, 3, 5, 4])
    assert swapped(labels, suggested).tolist() == [True, True, False, False, False]
