from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from audits import clusters
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from ghost.analysis import neighbours
from ghost.analysis.evidence import gather_evidence
from ghost.analysis.examples import Examples
from ghost.analysis.judges import JUDGES, Judge, JudgeInputs, logistic, ridge
from ghost.analysis.neighbours import nearest, unit_rows
from ghost.analysis.overlap import overlapping_classes
from ghost.analysis.sanity import agreed_within, summarise_ghosts
from ghost.analysis.self_check import ranks
from ghost.analysis.space import map_space
from ghost.analysis.verdicts import ambiguous_from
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


def case_of(features, labels, is_evidence=True):
    examples = Examples.plain(labels, labels.max() + 1)
    examples = replace(examples, is_evidence=examples.is_evidence & is_evidence)
    return JudgeInputs(examples, map_space(features, examples))


def scores_of(kind, case):
    rows = np.arange(len(case.examples))
    return kind(case).scores(rows, case.space.points[rows])


def test_ridge_votes_are_those_of_a_fit_without_the_image():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=31)
    case = case_of(random.normal(size=(31, 12)), labels, np.arange(31) < 30)
    votes, points = scores_of(ridge.Ridge, case), case.space.points[:]
    kernel = np.exp(ridge.KERNEL_SHARPNESS * (points @ points.T - 1))
    penalty = ridge.PENALTY * case.noise_to_signal()
    for row in (0, 17, 30):
        rest = np.setdiff1d(np.arange(30), row)
        ridged = kernel[np.ix_(rest, rest)] + penalty * np.eye(len(rest))
        expected = kernel[row, rest] @ np.linalg.solve(ridged, np.eye(3)[labels[rest]])
        np.testing.assert_allclose(votes[row], expected, atol=1e-3)


def test_the_logistic_judge_is_scikit_learns_regression():
    labels = np.arange(300) % 3
    case = case_of(clusters(labels, 3.0), labels)
    points, held_out = logistic.with_intercept(case.space.points[:]), case.space.folds.of == 2
    penalty = logistic.PENALTY * case.noise_to_signal()
    model = LogisticRegression(C=1 / penalty, fit_intercept=False, tol=1e-8)
    expected = model.fit(points[~held_out], labels[~held_out]).predict_proba(points[held_out])
    chances = np.exp(scores_of(logistic.Logistic, case))
    np.testing.assert_allclose(chances[held_out], expected, atol=0.01)


def test_judges_that_miss_in_every_class_need_more_to_call_an_image_ambiguous():
    labels, every_fifth = np.repeat(np.arange(5), 20), np.arange(100) % 5 == 0
    assert ambiguous_from(labels, ~(every_fifth & (labels < 2))) == pytest.approx(0.3)
    assert ambiguous_from(labels, ~every_fifth) == pytest.approx(0.9)


@pytest.mark.parametrize("kind", [kind for kind in JUDGES if kind.needs == "space"])
def test_no_judge_sees_an_images_own_label(kind):
    labels = np.arange(90) % 3
    case = case_of(np.random.default_rng(0).normal(size=(90, 8)), labels)
    changed = replace(case.examples, labels=np.where(np.arange(90) == 7, 0, labels))
    moved = np.abs(scores_of(kind, case) - scores_of(kind, replace(case, examples=changed)))
    assert moved[7].max() < 1e-3
    assert moved.max() > 1e-2


def test_a_new_judge_needs_only_its_scores():
    truth = np.arange(400) % 4
    labels = np.where(np.arange(400) % 10, truth, (truth + 1) % 4)

    class Oracle(Judge):
        name, needs = "oracle", "examples"

        def __init__(self, case):
            self.votes_by_row = 0.05 + 0.8 * np.eye(4)[truth]

        def scores(self, rows, points):
            return self.votes_by_row[rows]

    evidence = gather_evidence(JudgeInputs(Examples.plain(labels, 4)), [Oracle])
    assert set(evidence.judges) == {"oracle"}
    best = np.take_along_axis(evidence.candidates, evidence.signals[..., :1].argmax(1), 1)
    assert (best[:, 0] == truth).all()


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
    table = overlapping_classes(labels, labels ^ 1, fits, list("abcd"), np.zeros(4, bool))
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        ("c", "d", 6, 5, 0.6, 0.5, "merge"),
        ("a", "b", 100, 0, 0.1, 0.0, "second_label"),
    ]
    unlearnt = overlapping_classes(labels, labels ^ 1, fits, list("abcd"), np.arange(4) == 3)
    assert unlearnt["advice"].to_pylist() == ["", "second_label"]


def test_the_ranks_of_planted_errors():
    result = ranks(np.array([0.2, 0.9, 0.95, 0.1, 0.6]), np.array([1, 1, 0, 0, 1], bool))
    assert tuple(result.values()) == (3, 4, 5)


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
