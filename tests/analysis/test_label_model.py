"""The label model on data that was made by its own story, where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from ghost.analysis.beliefs import infer_beliefs
from ghost.analysis.estimates import Assessment
from ghost.analysis.evidence import gather_evidence
from ghost.analysis.examples import Examples
from ghost.analysis.judges import JudgeInputs
from ghost.analysis.label_model import fit_label_model, log_likelihood_and_gradient
from ghost.analysis.prior import Prior

CLASSES = 5
EVEN = 0.85 * np.eye(CLASSES) + 0.03
PAIRS = np.eye(CLASSES) + np.pad(
    [[-0.3, 0.3, 0, 0], [0, 0, 0, 0], [0, 0, -0.15, 0.15]], ((0, 2), (0, 1))
)


def fitted(transitions, rows=8000, separation=3.0):
    """`transitions` are [splits, true class, label]. A judge gives each class's exact chance."""
    random = np.random.default_rng(0)
    truth, splits = random.integers(CLASSES, size=rows), np.arange(rows) % len(transitions)
    looks = random.normal(separation * np.eye(CLASSES)[truth])
    labels = (np.array(transitions)[splits, truth].cumsum(1) > random.random((rows, 1))).argmax(1)
    examples = replace(Examples.plain(labels, CLASSES), splits=splits)
    evidence = gather_evidence(
        JudgeInputs(examples, probabilities=softmax(separation * looks, axis=1))
    )
    return fit_label_model(evidence, examples), evidence, examples, labels != truth


def transitions_of(model):
    listed, other = model.mistake_shares()
    shares = np.repeat(other, CLASSES)
    shares[model.pairs] = listed
    rates = model.rates()[0, :, None]
    return np.where(np.eye(CLASSES), 1 - rates, rates * shares.reshape(CLASSES, CLASSES))


def test_a_planted_pattern_comes_back():
    np.testing.assert_allclose(transitions_of(fitted([PAIRS])[0]), PAIRS, atol=0.04)


def test_the_order_does_not_follow_the_fitted_rate():
    model, evidence, examples, _ = fitted([PAIRS], rows=1000)
    others = (replace(model, values=model.values | {"rate": np.array([r])}) for r in (-4.0, 3.0))
    low, high = (infer_beliefs(other, evidence, examples).suspicion for other in others)
    assert (low == high).all()


@pytest.mark.parametrize("planted", [[EVEN], [PAIRS], [EVEN, np.eye(CLASSES)]])
def test_each_splits_bounds_hold_its_errors_and_sure_chances_are_right(planted):
    model, evidence, examples, wrong = fitted(planted)
    assessment = Assessment.undecided(Prior(infer_beliefs(model, evidence, examples), examples))
    for split in range(len(planted)):
        estimate, count = assessment.of_splits([split]), wrong[examples.splits == split].sum()
        assert count / 5 <= estimate.low <= count <= estimate.high
    is_sure = assessment.chances.p_wrong > 0.9
    assert is_sure.sum() > wrong.sum() / 4
    assert wrong[is_sure].mean() > 0.97


def test_the_slopes_are_the_likelihoods():
    model, evidence, examples, _ = fitted([EVEN, PAIRS], rows=300)
    examples = replace(examples, verified=np.arange(300) % 7 == 0)
    batch, random = model.batch(evidence, examples, evidence.sample), np.random.default_rng(1)
    values = {name: v + random.normal(0, 0.3, v.shape) for name, v in model.values.items()}
    _, slopes = log_likelihood_and_gradient(replace(model, values=values), batch)
    for name, value in values.items():
        step = 0.01 * random.normal(size=value.shape)
        ahead, behind = (
            log_likelihood_and_gradient(replace(model, values=values | {name: value + s}), batch)[0]
            for s in (step, -step)
        )
        assert (ahead - behind) / 2 == pytest.approx(slopes[name] @ step, rel=0.01, abs=2e-4), name
