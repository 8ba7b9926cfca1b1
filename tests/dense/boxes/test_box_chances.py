"""Chances of faults from sure examples and a mixture."""

import numpy as np
import pytest
from scipy.special import expit

from ghost.dense.boxes.chances import fit_curve, rate_beyond_errors


@pytest.mark.parametrize("rate", [0.0, 0.1, 0.5])
def test_the_likely_faults_are_about_as_many_as_their_chances_say_and_no_fewer(rate):
    random = np.random.default_rng(0)
    evidence = random.normal(size=(20_000, 2))
    is_object = random.random(len(evidence)) < expit(6 * evidence[:, 0] - 3)
    is_boxed = is_object & (random.random(len(evidence)) >= rate)
    curve = fit_curve(evidence, is_boxed)
    assert curve.rate == pytest.approx(rate, abs=0.02)
    chances = curve.chances(curve.rate)
    is_likely = ~is_boxed & (chances > 0.5)
    real = is_object[is_likely].sum()
    assert (real > 0) == (rate > 0)
    assert 0.85 * real <= chances[is_likely].sum() <= 1.02 * real


def test_objects_that_were_passed_over_for_their_looks_count_only_if_the_head_is_good():
    random = np.random.default_rng(0)
    strength = np.append(random.normal(3, 1, 2000), random.normal(-3, 1, 4000))
    is_object = np.arange(len(strength)) < 2000
    is_boxed = is_object & (random.random(len(strength)) < expit(2 * (strength - 3)))
    curve = fit_curve(strength[:, None], is_boxed)
    assert curve.rate < 0.05
    assert rate_beyond_errors(curve, is_boxed, found_share=0.5) == 0
    chances = curve.chances(rate_beyond_errors(curve, is_boxed, found_share=0.98))
    assert (chances[is_object & ~is_boxed] > 0.2).mean() > 0.7
    assert chances[~is_object].max() < 0.2
