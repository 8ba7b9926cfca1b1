import sys

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from ghost.analysis import neighbours
from ghost.devices import choice
from ghost.steps import card_search

VECTORS = np.random.default_rng(0).normal(size=(600, 8)).astype(np.float32)
AMONG = np.random.default_rng(1).permutation(600)[:512]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_torch_finds_the_nearest_in_order(device, monkeypatch):
    monkeypatch.setattr(card_search, "SCORES_AT_ONCE", 7 * len(AMONG))
    monkeypatch.setattr(card_search, "ROWS_AT_ONCE", 100)
    find = card_search.exact_on(torch.device(device), VECTORS, AMONG)
    distances = cdist(VECTORS, VECTORS[AMONG])
    found = np.take_along_axis(distances, find(VECTORS, 5), 1)
    np.testing.assert_allclose(found, np.sort(distances)[:, :5], atol=1e-4)
    assert (find(VECTORS[:2], 514)[:, 511:] < 0).tolist() == [[False, True, True]] * 2


def test_faiss_is_needed_only_without_a_card(monkeypatch):
    expected, exact_on = neighbours.nearest(VECTORS, AMONG, 3), card_search.exact_on
    monkeypatch.setattr(neighbours, "EXACT_SEARCH_ROWS", 100)
    monkeypatch.setitem(sys.modules, "faiss", None)
    monkeypatch.setattr(choice, "choose_device", lambda _: torch.device("cuda"))
    monkeypatch.setattr(card_search, "exact_on", lambda _, *rest: exact_on(choice.CPU, *rest))
    with card_search.searching_on("auto"):
        assert (neighbours.nearest(VECTORS, AMONG, 3) == expected).all()
    with card_search.searching_on("cpu"), pytest.raises(ImportError, match="faiss"):
        neighbours.nearest(VECTORS, AMONG, 3)
    monkeypatch.setattr(choice, "choose_device", lambda _: choice.CPU)
    with card_search.searching_on("auto"), pytest.raises(ImportError, match="faiss"):
        neighbours.nearest(VECTORS, AMONG, 3)
