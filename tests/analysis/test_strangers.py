"""The bar for `no_class` follows the set."""

import numpy as np
import pytest

from ghost import check_labels

LABELS = np.arange(600) % 4


def no_class(features):
    table = check_labels(np.resize(LABELS, len(features)), features=features)
    return np.flatnonzero(table["verdict"].to_numpy() == "no_class").tolist()


def classes_of(spreads, width=200):
    """Features with this spread for each row, around four centres that lie 1 apart a number."""
    random = np.random.default_rng(0)
    return random.normal(random.normal(0, 0.5**0.5, (4, width))[LABELS], spreads[:, None])


def test_strangers_are_found_among_loose_and_uneven_classes():
    strangers = np.random.default_rng(1).normal(0, 1.3, (8, 200))
    features = np.vstack([classes_of(np.linspace(0.2, 1, 600)), strangers])
    assert no_class(features) == [*range(600, 608)]


def test_the_odd_ones_of_tight_classes_are_no_strangers():
    assert no_class(classes_of(np.where(np.arange(600) < 8, 0.5, 0.1))) == []


@pytest.mark.parametrize("width", [2, 4, 8, 32, 1000])
def test_features_that_are_mostly_noise_make_few_strangers(width):
    features = np.random.default_rng(0).normal(size=(600, width))
    features[:, : 1 + width // 20] += LABELS[:, None]
    assert len(no_class(features)) <= 2
