"""The label model on data that was made by its own story, where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from ghost.analysis.beliefs import _sharpness, infer_beliefs
from ghost.analysis.evidence import gather_evidence
from ghost.analysis.examples import Examples
from ghost.analysis.judges import JudgeInputs
from ghost.analysis.label_model import fit_label_model, log_likelihood_and_gradient
from ghost.analysis.verdicts import chance_wrong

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
    rates = model.rates()[..., None]
    return np.where(np.eye(CLASSES), 1 - rates, rates * shares.reshape(CLASSES, CLASSES))


@pytest.mark.parametrize("planted", [[EVEN], [PAIRS], [EVEN, 0.75 * np.eye(CLASSES) + 0.05]])
def test_planted_transitions_come_back(planted):
    np.testing.assert_allclose(transitions_of(fitted(planted)[0]), planted, atol=0.035)


@pytest.mark.parametrize("planted", [[EVEN], [PAIRS], [EVEN, 0.98 * np.eye(CLASSES) + 0.004]])
def test_p_wrong_is_calibrated_in_each_split(planted):
    model, evidence, examples, wrong = fitted(planted, rows=16_000)
    p_wrong = chance_wrong(infer_beliefs(model, evidence, examples).with_label)
    for split in range(len(planted)):
        own = examples.splits == split
        assert p_wrong[own].sum() == pytest.approx(wrong[own].sum(), rel=0.15)
    for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1)):
        band = (low <= p_wrong) & (p_wrong <= high)
        tolerance = 0.02 if high - low < 0.2 else 0.12
        assert p_wrong[band].mean() == pytest.approx(wrong[band].mean(), abs=tolerance)


def test_a_rise_that_few_rows_show_is_put_down_to_chance():
    assert _sharpness(rate=0.1, rise=0.4, rows=500) == 1
    assert _sharpness(rate=0.1, rise=0.4, rows=50_000) > 1.3


def test_clean_labels_get_no_errors():
    model, evidence, examples, _ = fitted([np.eye(CLASSES)])
    assert (chance_wrong(infer_beliefs(model, evidence, examples).with_label) > 0.5).sum() <= 8


def test_the_slopes_are_the_merits():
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
