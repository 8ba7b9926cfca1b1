"""Bounds, chances and the spot check, on judges whose chances are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import softmax

from ghost.analysis.answers_needed import answers_needed
from ghost.analysis.beliefs import infer_beliefs
from ghost.analysis.conflicts import Conflicts
from ghost.analysis.estimates import Assessment
from ghost.analysis.evidence import gather_evidence
from ghost.analysis.examples import UNDECIDED, Examples
from ghost.analysis.group_mates import odds_factors, once_a_side
from ghost.analysis.judges import JudgeInputs
from ghost.analysis.label_model import fit_label_model
from ghost.analysis.noise_floor import fit_noise_floor
from ghost.analysis.prior import Prior
from ghost.analysis.spot_check import asking_order
from ghost.analysis.verdicts import DOUBTFUL, WRONG, reach_verdicts

ROWS = 2000


@cache
def overlapping():
    """One set of images and labels, with two truths that no audit can tell apart.

    Either the labels are right and the classes overlap, or the class is what the image shows and
    the annotators were misled by its look.
    """
    random = np.random.default_rng(0)
    labels = random.integers(4, size=ROWS)
    chances = softmax(2 * random.normal(2 * np.eye(4)[labels]), axis=1)
    examples = replace(Examples.plain(labels, 4), splits=(np.arange(ROWS) % 4 == 0).astype(int))
    evidence = gather_evidence(JudgeInputs(examples, probabilities=chances))
    beliefs = infer_beliefs(fit_label_model(evidence, examples), evidence, examples)
    shown = np.where(random.random(ROWS) < 0.8, chances.argmax(axis=1), labels)
    return Prior(beliefs, examples), {"clean": labels, "dirty": shown}


def answered(prior, truth, seed, size=150, first=()):
    """After a person has decided the rows `first`, and then a spot check."""
    order = asking_order(strata := prior.strata(seed))
    rows = [*first, *order[~np.isin(order, first)][:size]]
    outcomes = np.full(ROWS, UNDECIDED)
    outcomes[rows] = truth[rows]
    return Assessment(prior, outcomes, strata), (truth != prior.examples.labels) & (
        outcomes == UNDECIDED
    )


def test_where_the_images_cannot_tell_the_bounds_hold_both_truths_and_nothing_is_vouched_for():
    prior, truths = overlapping()
    estimate, wrong = Assessment.undecided(prior).of_splits(), truths["dirty"] != truths["clean"]
    assert estimate.low == 0
    assert wrong.sum() <= estimate.high < 1.5 * (~prior.beliefs.recognised).sum()
    verdicts = reach_verdicts(prior.beliefs, prior.examples)
    assert verdicts.p_wrong.max() < 0.9
    assert not (verdicts.verdict == WRONG).any()
    assert wrong[verdicts.verdict == DOUBTFUL].mean() > 0.7
    assert (verdicts.verdict[wrong] == DOUBTFUL).mean() > 0.6


@pytest.mark.parametrize("read", ["nothing", "the top", "errors picked by eye"])
def test_a_spot_check_holds_the_truth_without_bias_whatever_else_was_decided(read):
    prior, truths = overlapping()
    truth, top = truths["dirty"], np.argsort(-prior.suspicion)
    errors = np.flatnonzero(truth != prior.examples.labels)
    first = {"nothing": [], "the top": top[:120], "errors picked by eye": errors[::5]}[read]
    held, gaps = [], []
    for seed in range(40):
        assessment, left = answered(prior, truth, seed, first=first)
        for splits in ([0], [1], [0, 1]):
            estimate = assessment.of_splits(splits)
            count = left[np.isin(prior.examples.splits, splits)].sum()
            held.append(estimate.low <= count <= estimate.high)
        assert estimate.high - estimate.low < 150
        gaps.append(estimate.wrong - count)
    assert np.mean(held) >= 0.9
    assert abs(np.mean(gaps)) < 10


def test_answers_recalibrate_the_other_rows_both_ways():
    prior, truths = overlapping()
    dirty, left = answered(prior, truths["dirty"], 0)
    assert dirty.of_splits().low < dirty.chances.p_wrong.sum() < dirty.of_splits().high
    is_vouched = dirty.chances.vouched > 0.5
    assert is_vouched.sum() > 50 and left[is_vouched].mean() > 0.7
    clean = answered(prior, truths["clean"], 0)[0]
    assert (clean.chances.p_wrong > 0.3).sum() < (prior.chances.p_wrong > 0.3).sum() / 10
    assert clean.of_splits().low == 0


def test_errors_that_a_person_picked_out_are_no_sample():
    prior, truths = overlapping()
    errors = np.flatnonzero(truths["dirty"] != truths["clean"])
    assessment = answered(prior, truths["dirty"], 0, size=0, first=errors[::3])[0]
    assert assessment.of_splits().answers == 0
    assert assessment.chances.p_wrong.max() < 0.9


def test_a_spot_check_reveals_errors_that_the_judges_agree_with():
    prior, truths = overlapping()
    truth = np.where(truths["clean"] < 2, 2, truths["clean"])
    assessment, left = answered(prior, truth, 0)
    estimate = assessment.of_splits()
    assert (
        Assessment.undecided(prior).of_splits().high < estimate.low <= left.sum() <= estimate.high
    )
    assert assessment.of_classes()[0].high >= left[truths["clean"] == 0].sum()


def test_skipped_rows_widen_the_interval():
    prior, truths = overlapping()
    whole = answered(prior, truths["dirty"], 0)[0]
    skipped = np.flatnonzero(whole.is_decided)[::8]
    outcomes = np.where(np.isin(np.arange(ROWS), skipped), UNDECIDED, whole.outcomes)
    before, after = whole.of_splits(), replace(whole, outcomes=outcomes).of_splits()
    assert after.answers > 50
    assert after.high - after.low > 1.3 * (before.high - before.low)


def test_the_answers_that_a_pass_is_said_to_take_are_enough_and_fewer_are_not():
    prior, truths = overlapping()
    size = answers_needed(answered(prior, truths["clean"], 0, size=0)[0], [0, 1], 20)[1]
    enough, fewer = (answered(prior, truths["clean"], 0, n)[0] for n in (size, int(0.8 * size)))
    assert enough.of_splits().high <= 20 < fewer.of_splits().high


def test_the_floor_is_found_where_the_judges_chances_level_off():
    random = np.random.default_rng(0)
    margins = np.minimum(random.exponential(30, 20_000), random.normal(3, 0.05, 20_000))
    missed = random.random(20_000) < np.where(margins < 2, 0.3, 0.05)
    chances = softmax(np.stack([np.where(missed, -margins, margins), 0 * margins], axis=1), axis=1)
    assert 500 < fit_noise_floor(chances).lowest < 1000


def test_a_groups_labels_count_only_where_groups_differ_within_themselves():
    rows, shared = np.arange(300), np.arange(300) // 3 % 2
    examples = replace(Examples.plain(shared, 2), together=rows // 3)
    assert (odds_factors(examples, np.where(rows < 30, 0.8, 0.02)) == 1).all()
    slipped = rows % 30 == 0
    factors = odds_factors(replace(examples, labels=shared ^ slipped), np.where(slipped, 0.8, 0.02))
    assert factors[slipped].min() > 5 and factors[~slipped].max() < 0.5


def test_a_small_group_counts_once_for_each_label_and_a_site_counts_whole():
    together = np.repeat([0, -1, 1], [4, 2, 30])
    examples = replace(Examples.plain(np.arange(36) % 2, 2), together=together)
    assert once_a_side(examples, np.arange(36)).tolist() == [0, 1, *range(4, 36)]


def test_copies_conflict_unless_each_label_is_plain_to_see():
    labels, copies = np.array([0, 1, 0, 0, 1, 0, 1, 1, 1, 0]), [0, 0, 1, 1, 1, 2, 2, 3, 3, -1]
    fits = np.array([0.6, 0.2, 0.5, 0.5, 0.5, 0.99, 0.99, 0.1, 0.1, 0.1])
    found = Conflicts.find(replace(Examples.plain(labels, 2), copies=np.array(copies)), fits)
    assert found.rows.tolist() == [0, 1, 2, 3, 4]
    assert found.p_wrong.tolist() == pytest.approx([0.25, 0.75, 0.5, 0.5, 0.5])
    assert found.fewest_wrong(np.ones(10, bool)) == 2
    assert found.fewest_wrong(np.arange(10) > 0) == 1
    assert np.flatnonzero(found.unexplained(np.arange(10) == 1)).tolist() == [2, 3, 4]
