"""The core, on arrays."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from audits import clusters
from scipy.special import softmax

from ghost import GhostError, check_labels, error_bounds

NAMES = np.array(["ant", "bee", "cat", "dog"])
TRUTH = np.arange(400) % 4
WRONG = np.arange(400) % 13 == 0
LABELS = np.where(WRONG, (TRUTH + 1 + np.arange(400) % 3) % 4, TRUTH)
FEATURES = clusters(TRUTH, 0.6)
CHANCES = softmax(6 * np.eye(4)[TRUTH] + np.random.default_rng(0).normal(size=(400, 4)), axis=1)


def flagged(table):
    return (np.array(table["verdict"]) == "wrong").tolist()


@pytest.mark.parametrize(
    "given",
    [
        {"features": FEATURES},
        {"probabilities": CHANCES},
        {"features": FEATURES, "probabilities": CHANCES},
    ],
    ids=" and ".join,
)
def test_wrong_labels_are_found_and_corrected(given):
    table = check_labels(LABELS, **given)
    assert table.column_names == [
        "label",
        "p_wrong",
        "suggested",
        "verdict",
        "rival",
        "strangeness",
    ]
    assert flagged(table) == WRONG.tolist()
    assert table["suggested"].to_pylist() == TRUTH.tolist()


@pytest.mark.parametrize(
    ("labels", "features"),
    [
        (LABELS.tolist(), FEATURES.tolist()),
        (torch.tensor(LABELS), torch.tensor(FEATURES, requires_grad=True)),
        (list(torch.tensor(LABELS)), list(torch.tensor(FEATURES))),
        (pd.Series(LABELS, index=np.arange(400)[::-1], dtype="Int64"), pd.DataFrame(FEATURES)),
        (pd.Series(NAMES[LABELS], dtype="category"), pd.Series(list(FEATURES))),
        (pa.chunked_array([NAMES[::-1][LABELS]]), pa.array(list(FEATURES))),
        (10 * LABELS[:, None] - 5, np.asfortranarray(FEATURES)),
    ],
    ids=["lists", "torch", "lists of tensors", "pandas", "categories", "arrow", "odd numbers"],
)
def test_every_form_gives_the_same_answer_in_its_own_terms(labels, features):
    table, plain = check_labels(labels, features=features), check_labels(LABELS, features=FEATURES)
    np.testing.assert_allclose(table["p_wrong"], plain["p_wrong"], atol=2e-3)
    given = np.asarray(labels).ravel().tolist()
    assert table["label"].to_pylist() == given
    assert table["suggested"].to_pylist() == [given[LABELS.tolist().index(k)] for k in TRUTH]


def test_the_order_of_the_rows_does_not_matter():
    order = np.random.default_rng(0).permutation(400)
    shuffled = check_labels(LABELS[order], features=FEATURES[order])
    plain = check_labels(LABELS, features=FEATURES).take(order)
    np.testing.assert_allclose(shuffled["p_wrong"], plain["p_wrong"], atol=2e-3)
    np.testing.assert_allclose(shuffled["strangeness"], plain["strangeness"], atol=1e-3)
    exact = ["label", "suggested", "verdict", "rival"]
    assert shuffled.select(exact).equals(plain.select(exact))


@pytest.mark.parametrize(
    ("labels", "probabilities"),
    [
        (NAMES[LABELS], CHANCES),
        (NAMES[LABELS], pd.DataFrame(CHANCES, columns=NAMES).iloc[:, ::-1]),
        (LABELS + 1, CHANCES),
        (np.array(["2", "9", "10", "30"])[LABELS], CHANCES),
        (2 * LABELS, np.insert(CHANCES, [1, 2, 3], 0, axis=1)),
        (LABELS, torch.tensor(CHANCES, dtype=torch.bfloat16)),
    ],
    ids=["sorted", "named", "from one", "numbers as text", "classes with no rows", "bfloat16"],
)
def test_columns_find_their_classes(labels, probabilities):
    assert flagged(check_labels(labels, probabilities=probabilities)) == WRONG.tolist()


def test_a_verified_label_is_never_doubted_and_one_slip_hides_no_other_error():
    verified = np.arange(400) < 10
    table = check_labels(LABELS, features=FEATURES, verified=verified)
    assert set(table["verdict"][:10].to_pylist()) == {"ok"}
    assert set(table["p_wrong"][:10].to_pylist()) == {0}
    assert flagged(table)[10:] == WRONG[10:].tolist()


def test_a_lone_error_among_clear_classes_ranks_first_and_is_flagged():
    truth, called = np.arange(600) % 3, []
    for random in map(np.random.default_rng, range(12)):
        features = random.normal(1.5 * random.normal(size=(3, 32))[truth])
        table = check_labels(np.where(np.arange(600) == 7, 0, truth), features=features)
        assert table["p_wrong"].to_numpy().argmax() == 7
        assert table["verdict"][7].as_py() in ("wrong", "doubtful")
        called += np.flatnonzero(flagged(table)).tolist()
    assert set(called) == {7}
    assert len(called) >= 5  # on an untypical row, less sure judges explain it about as well


def test_features_that_hardly_tell_the_classes_apart_accuse_few():
    truth = np.arange(3000) % 10
    labels = np.where(np.arange(3000) % 11, truth, (truth + 3) % 10)
    table = check_labels(labels, features=clusters(truth, 4.5))
    assert sum(flagged(table)) < (labels != truth).sum()
    low, high = error_bounds(table)
    assert low <= (labels != truth).sum() <= high


@pytest.mark.parametrize(("size", "classes", "gap"), [(2, 2, 1), (1, 2, 2), (8, 5, 1), (24, 10, 2)])
def test_clean_classes_that_overlap_are_not_called_dirty(size, classes, gap):
    random = np.random.default_rng(1)
    labels = random.integers(classes, size=1000)
    features = random.normal(size=(1000, size)) + gap * np.eye(classes, size, -1)[labels]
    table = check_labels(labels, features=features)
    assert error_bounds(table)[0] == 0
    assert sum(flagged(table)) < 10 and table["p_wrong"].to_numpy().max() < 0.9


def test_a_hard_class_among_ordered_grades_is_still_ranked():
    random = np.random.default_rng(0)
    truth = random.choice(5, 1500, p=[0.3, 0.05, 0.3, 0.05, 0.3])
    features = random.normal(np.outer(truth, np.ones(8)), 2)
    labels = np.where(wrong := random.random(1500) < 0.05, (truth + 2) % 5, truth)
    p_wrong = check_labels(labels, features=features)["p_wrong"]
    assert p_wrong.null_count == 0
    assert wrong[np.argsort(-p_wrong.to_numpy())[: wrong.sum()]].mean() > 0.4


def test_the_bounds_come_by_split_and_only_for_the_whole_table():
    splits = np.where(np.arange(400) < 200, "train", "test")
    labels = np.where(splits == "train", LABELS, TRUTH)
    table = check_labels(labels, features=FEATURES, splits=splits)
    low, high = error_bounds(table, "train")
    assert 8 <= low <= WRONG[:200].sum() <= high < 32
    assert error_bounds(table, "test")[0] == 0 and error_bounds(table, "test")[1] < 5
    with pytest.raises(GhostError, match="no split 'val'"):
        error_bounds(table, "val")
    with pytest.raises(GhostError, match="whole table"):
        error_bounds(table.slice(10))


@pytest.mark.parametrize("factor", [1e4, 1e6, -1e30])
def test_one_row_out_of_scale_harms_no_other(factor):
    scaled = FEATURES * np.where(np.arange(400) == 5, factor, 1)[:, None]
    table = check_labels(LABELS, features=scaled.astype(np.float32))
    assert np.delete(flagged(table), 5).tolist() == np.delete(WRONG, 5).tolist()
    assert table["strangeness"].to_numpy().argmax() == 5


@pytest.mark.parametrize("shape", [(400,), (400, 1)])
def test_two_classes_need_only_the_chance_of_the_second(shape):
    second = CHANCES[:, 1::2].sum(axis=1).reshape(shape)
    table = check_labels(NAMES[LABELS % 2], probabilities=second)
    assert flagged(table) == (LABELS % 2 != TRUTH % 2).tolist()


def test_a_row_that_fits_a_class_with_no_labels_has_no_class():
    chances = np.insert(CHANCES, 2, 0, axis=1)
    chances[20] = [0.001, 0.0005, 0.998, 0.0005, 0]
    table = check_labels(LABELS + (LABELS > 1), probabilities=chances)
    assert table["verdict"][20].as_py() == "no_class"
    assert flagged(table) == WRONG.tolist()


def with_nan(values):
    return np.where(np.arange(400)[:, None] == 7, np.nan, values)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"features": None}, "give features, held-out probabilities, or both"),
        ({"features": FEATURES[:-1]}, r"shape \(399, 24\), but must be \[400, D\]"),
        ({"features": FEATURES[:, 0]}, r"shape \(400,\)"),
        ({"features": [[1], [1, 2]] * 200}, "all of one length"),
        ({"features": with_nan(FEATURES)}, "features of row 7 hold NaN"),
        ({"features": np.ones((400, 3))}, "the same features"),
        ({"features": pd.DataFrame({"a": TRUTH, "b": NAMES[TRUTH]})}, "only numbers"),
        ({"labels": np.eye(4)[LABELS]}, "one-hot"),
        (
            {"labels": ["a", "b", float("nan"), "a"] * 100},
            "missing or NaN in 100 rows, first in row 2",
        ),
        ({"labels": ["a", 1] * 200}, "all strings or all integers"),
        ({"labels": FEATURES[:, 0]}, "fractions"),
        ({"labels": ["a"] * 400}, "two classes or more"),
        ({"labels": []}, "two classes or more"),
        ({"probabilities": with_nan(CHANCES)}, "probabilities of row 7 hold NaN"),
        ({"probabilities": np.log(CHANCES)}, "apply softmax"),
        ({"probabilities": np.full((400, 3), 1 / 3)}, "3 columns, but the labels have 4"),
        ({"probabilities": CHANCES[:, [1, 0, 2, 3]]}, "out of order"),
        ({"probabilities": 0.01 + 0.96 * np.eye(4)[LABELS]}, "look in-sample"),
        ({"splits": ["train"] * 3}, "splits has 3 rows, but labels has 400"),
        ({"verified": np.arange(400)}, "True or False"),
        ({"evidence": "train", "splits": TRUTH}, "a split that is called train"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(GhostError, match=message):
        check_labels(**{"labels": LABELS, "features": FEATURES} | given)


def test_it_leaves_no_trace(tmp_path):
    code = """if True:
        import os, sys, warnings, numpy as np, threadpoolctl
        from ghost import check_labels
        events, labels = [], np.arange(200) % 2
        features = np.random.default_rng(0).normal(labels[:, None], 0.5, (200, 8))
        check_labels(labels[:50], features=features[:50])  # libraries load their last parts

        def state():
            pools = threadpoolctl.threadpool_info()
            drawn = np.random.get_state()[2]
            return dict(os.environ), warnings.filters[:], np.geterr(), pools, drawn

        before = state()
        sys.addaudithook(lambda event, _: events.append(event))
        check_labels(labels, features=features)
        assert not {"open", "subprocess.Popen", "os.fork", "os.posix_spawn"} & set(events), events
        assert state() == before
        assert not {"torch", "snakemake", "matplotlib"} & set(sys.modules)
    """
    done = subprocess.run([sys.executable, "-P", "-c", code], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not list(tmp_path.iterdir())


def test_strangers_that_resemble_each_other_still_have_no_class():
    random = np.random.default_rng(0)
    screenshots = random.normal(
        3 * random.normal(size=FEATURES.shape[1]), 0.1, (12, FEATURES.shape[1])
    )
    labels = np.concatenate([LABELS, np.resize(np.unique(LABELS), 12)])
    table = check_labels(labels, features=np.concatenate([FEATURES, screenshots]))
    strangers = list(range(len(LABELS), len(labels)))
    assert sorted(table["strangeness"].to_numpy().argsort()[-12:]) == strangers
    assert np.flatnonzero(table["verdict"].to_numpy() == "no_class").tolist() == strangers
