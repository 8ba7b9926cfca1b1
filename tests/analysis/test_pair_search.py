"""Measuring each pair once finds the same neighbours as measuring all."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from ghost.analysis import neighbours
from ghost.analysis.pair_search import nearest_by_pairs, pays_to_pair


@pytest.mark.parametrize("identical", [0, 400])
def test_the_neighbours_are_exact_even_for_points_that_miss_their_bar(identical):
    random = np.random.default_rng(0)
    points = (random.normal(size=(1700, 5)) * random.uniform(0.2, 3, (1700, 1))).astype(np.float32)
    points[random.permutation(1700)[:identical]] = points[0]
    among = random.permutation(1700)[:1600]
    assert pays_to_pair(len(among), len(among), 13)
    assert 0 < (nearest_by_pairs(points[among], 13)[:, 0] < 0).sum() < identical + 50

    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    found = neighbours.nearest(points, among, 12)
    assert np.isin(found, among).all() and (np.diff(np.sort(found)) > 0).all()
    expected = np.sort(distances[:, among])[:, :12]
    assert np.allclose(np.take_along_axis(distances, found, 1), expected, atol=1e-4)
