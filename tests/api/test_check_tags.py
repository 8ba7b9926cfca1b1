"""`check_labels` on tags."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from tiny_tags import NAMES, planted

import ghost
from ghost import GhostError
from ghost.analysis.tags.arrays import as_tags
from ghost.analysis.tags.model import Cells, TagModel, log_likelihood_and_gradient

FEATURES, TRUTH, GIVEN = planted()
LISTS = [[name for name, has in zip(NAMES, row, strict=True) if has] for row in GIVEN]


def flagged(table):
    return np.flatnonzero(table["verdict"].to_numpy() == "wrong").tolist()


def test_planted_tags_are_found_named_and_bounded():
    table = ghost.check_labels(LISTS, features=FEATURES)
    rows = flagged(table)
    assert len(rows) >= 16 and max(rows) < 20
    for row, found in zip(rows, table.take(rows).to_pylist(), strict=True):
        kinds = ("extra", "missing") if GIVEN[row, row % 3] else ("missing", "extra")
        assert [found[kind] for kind in kinds] == [[NAMES[row % 3]], []]
        assert found["suggested"] == np.array(NAMES)[TRUTH[row]].tolist()
    low, high = ghost.error_bounds(table)
    assert 5 <= low <= 20 <= high <= 35
    assert "images have a missing or extra tag" in ghost.report(table).verdict


@pytest.mark.parametrize("noise", [0, 2, 100])
def test_no_right_tag_is_vouched_wrong_however_hard_the_images(noise):
    features = FEATURES + noise * np.random.default_rng(1).normal(size=FEATURES.shape)
    table = ghost.check_labels(TRUTH, features=features)
    assert not flagged(table) and ghost.error_bounds(table)[0] == 0
    assert table["p_wrong"].null_count == len(table) * (noise == 100)


def test_other_tags_show_one_that_the_features_do_not():
    rare = TRUTH[:, 0] & (np.random.default_rng(1).random(len(TRUTH)) < 0.5)
    given = np.column_stack([TRUTH, rare, rare])
    rows = np.flatnonzero(rare)[:4]
    given[rows, 4] = False
    worst = np.argsort(-ghost.check_labels(given, features=FEATURES)["p_wrong"].to_numpy())
    assert set(worst[:4]) == set(rows)


def test_an_unknown_tag_or_a_verified_row_is_never_a_suspect():
    given = GIVEN.astype(float)
    given[np.arange(6), np.arange(6) % 3] = [np.nan, -1] * 3
    table = ghost.check_labels(given, features=FEATURES, verified=np.arange(len(given)) == 6)
    assert flagged(table) == list(range(7, 20))


@pytest.mark.parametrize(
    "form",
    [
        lambda: [set(tags) for tags in LISTS],
        lambda: pd.Series(LISTS),
        lambda: pa.array(LISTS),
        lambda: [np.flatnonzero(row) for row in GIVEN],
        lambda: GIVEN.astype(int).tolist(),
        lambda: np.where(GIVEN, 1, -1),
        lambda: torch.tensor(GIVEN).float(),
        lambda: pd.DataFrame(GIVEN, columns=NAMES).astype("Int64"),
    ],
)
def test_every_form_gives_the_same_matrix(form):
    assert (as_tags(form()).matrix == GIVEN).all()


def test_sigmoid_outputs_judge_alone_and_misleading_ones_are_refused():
    model = LogisticRegression()
    folds = (cross_val_predict(model, FEATURES, tag, method="predict_proba") for tag in GIVEN.T)
    chances = np.column_stack([both[:, 1] for both in folds])
    named = pd.DataFrame(chances, columns=NAMES).iloc[:, ::-1]
    assert flagged(ghost.check_labels(LISTS, probabilities=named)) == list(range(20))
    for wrong, message in [
        (chances[:, ::-1], "out of order"),
        (0.1 + 0.8 * GIVEN, "in-sample"),
        (10 * chances - 5, "apply sigmoid"),
        (chances[:, :2], "2 columns"),
    ]:
        with pytest.raises(GhostError, match=message):
            ghost.check_labels(LISTS, probabilities=wrong)
    with pytest.raises(GhostError, match=r"but labels has 0\.5"):
        ghost.check_labels(GIVEN / 2, features=FEATURES)


def test_the_models_gradient_is_that_of_its_likelihood():
    random = np.random.default_rng(0)
    cells = Cells(*random.normal(size=(2, 2, 50)), np.arange(50) % 2, random.random(50) < 0.5)
    names = ("weights", "free_weights", "biases", "sureness", "missing", "extra")

    def at(position):
        values = dict(zip(names, position.reshape(-1, 2), strict=True))
        model = TagModel(np.array([0.1, 0.05]), values)
        return log_likelihood_and_gradient(model, cells, np.arange(50.0))

    start = 0.3 * random.normal(size=12)
    slopes = np.concatenate([at(start)[1][name] for name in names])
    assert slopes == pytest.approx(approx_fprime(start, lambda x: at(x)[0], 1e-3), 0.02, abs=0.2)
