import json

import numpy as np
import pandas as pd
import pytest
from audits import audited, clusters
from crowds import CLASSES, PEOPLE, answered, read_rows, write_form, write_rows

import ghost
from ghost.errors import GhostError

TRUTH = np.arange(600) % 4
FEATURES = clusters(TRUTH, spread=3)
ACCURACIES = [0.95, 0.85, 0.8, 0.4]
ANSWERS = answered(TRUTH, ACCURACIES, 4)


@pytest.fixture(scope="module")
def checked():
    return ghost.check_answers(ANSWERS, features=FEATURES)


def test_the_consensus_beats_the_majority_and_knows_how_often(checked):
    right = checked.images["consensus"].to_numpy() == TRUTH
    assert (~right).sum() < (checked.images["label"].to_numpy() != TRUTH).sum() / 2
    assert checked.images["chance"].to_numpy().mean() == pytest.approx(right.mean(), abs=0.03)
    asked = checked.images["ask_again"].is_valid().to_numpy()
    assert asked.mean() < 0.2 and asked[~right].mean() > 0.5


def test_annotators_are_ranked_and_their_intervals_hold_their_accuracy(checked):
    rows = checked.annotators.to_pylist()
    assert [row["annotator"] for row in rows] == ["3", "2", "1", "0"]
    for row, accuracy in zip(rows[::-1], (ANSWERS.T == TRUTH).mean(axis=1), strict=True):
        assert row["low"] < accuracy < row["high"] < row["low"] + 0.1


def test_a_careful_person_outweighs_two_who_always_call_one_class_another():
    answers = answered(TRUTH, [0.97] * 5, 4)
    answers[:, 3:][answers[:, 3:] == 0] = 1
    answers[:40, 1:3] = -1
    images = ghost.check_answers(answers, features=FEATURES).images.slice(0, 40)
    assert (images["label"].to_numpy()[::4] == 1).mean() >= 0.8
    assert (images["consensus"].to_numpy()[::4] == 0).mean() >= 0.8


def test_every_form_of_the_same_answers_gives_the_same_consensus():
    sparse = np.where(np.arange(600)[:, None] % 5 == np.arange(4), -1, ANSWERS)
    image, person = np.nonzero(sparse >= 0)
    words = pd.DataFrame(np.array([*"0123", None], object)[sparse])
    flat = {
        "answers": sparse[image, person][::-1],
        "images": image[::-1],
        "annotators": person[::-1],
    }
    forms = [{"answers": x} for x in (sparse, np.where(sparse < 0, np.nan, sparse), words)]
    first, *others = (ghost.check_answers(**x, features=FEATURES).images for x in [*forms, flat])
    for table in others:
        assert table["consensus"].cast("int64") == first["consensus"]
        assert table["chance"].to_numpy() == pytest.approx(first["chance"].to_numpy(), abs=1e-3)


def test_votes_and_not_the_image_decide_what_is_ambiguous():
    votes = 20 * np.eye(4, dtype=int)[TRUTH]
    votes[:3] = [[11, 9, 0, 0], [0, 16, 4, 0], [3, 0, 17, 0]]
    found = ghost.check_answers(votes=pd.DataFrame(votes, columns=[*"wxyz"]), features=FEATURES)
    assert found.images["verdict"].to_pylist()[:3] == ["ambiguous", "ambiguous", "ok"]
    assert set(found.images["verdict"].to_pylist()[3:]) <= {"ok", "no_class"}
    assert found.images["consensus"].to_pylist()[1:] == ["wxyz"[k] for k in TRUTH[1:]]
    assert not len(found.annotators)


def test_people_who_agree_outvote_judges_who_never_thought_of_their_class():
    truth = np.arange(800) % 40
    answers, features = answered(truth, [0.98] * 5, 40), clusters(truth)
    features[:10] = features[10:20] + 0.3
    found = ghost.check_answers(answers, features=features).images
    assert (found["consensus"].to_numpy() == truth).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either answers or votes"),
        ({"answers": TRUTH}, "needs images="),
        ({"answers": [[0, 1], [None, None]]}, "no answer, first in row 1"),
        ({"answers": ANSWERS[:-1]}, "features has the shape"),
        ({"answers": ANSWERS * 0}, "two classes"),
        ({"votes": ANSWERS / 4}, "whole numbers"),
        ({"answers": [0, 1], "images": ["a", "b"]}, "row of each answer"),
        ({"answers": [0, 1], "images": [0, 0], "annotators": ["a", "a"]}, "several answers"),
    ],
)
def test_unfit_arrays_are_refused(arguments, message):
    with pytest.raises(GhostError, match=message):
        ghost.check_answers(**arguments, features=FEATURES)


def test_an_audit_of_answers_from_the_table_to_the_corrected_copy(tmp_path):
    truth, out = np.arange(150) % 3, tmp_path / "audit"
    given = np.array(CLASSES)[answered(truth, [0.95, 0.9, 0.45], 3)]
    answers = [dict(zip(PEOPLE, row, strict=True)) for row in given.tolist()]
    answers[:3] = {"ann": "cat", "bob": "dog", "cy": "dog"}, {"ann": "dog", "cy": "fox"}, answers[2]
    source, _ = write_form(tmp_path / "set", "long.csv", answers)
    np.save(features := tmp_path / "features.npy", clusters(truth, spread=1.5))
    table, notes = audited(source, out, features, seeds=0)
    rows = read_rows(out / "consensus.csv")
    assert len(rows) == 150 and not read_rows(out / "skipped.csv")
    assert (rows[0]["consensus"], rows[0]["votes"]) == ("cat", "dog: 2; cat: 1")
    assert (table["verdict"][0], table["suggested"][0]) == ("wrong", "cat")
    assert read_rows(out / "annotators.csv")[0]["annotator"] == "cy"
    assert any(line.startswith("Less reliable than most: cy") for line in notes["findings"])
    summary = json.loads((out / "summary.json").read_text())
    wrong = (table["label"] != np.array(CLASSES)[truth]).sum()
    assert summary["interval"][0] <= wrong <= summary["interval"][1]

    decisions = [
        {"id": "002.png", "action": "relabel", "label": "cat"},
        {"id": "003.png", "action": "drop"},
    ]
    decisions = write_rows(tmp_path / "decisions.csv", decisions)
    table, _ = audited(source, out, features, seeds=0, decisions=[str(decisions)])
    rows = read_rows(out / "consensus.csv")
    assert len(rows) == 149 and (rows[2]["consensus"], rows[2]["chance"]) == ("cat", "1")
    assert table["verdict"][0] == "wrong"

    ghost.apply(out, decisions, out=tmp_path / "new", quiet=True)
    copy = read_rows(tmp_path / "new/long.csv")
    labels = {row["path"]: row.pop("final_label") for row in copy}
    assert [labels[f"00{i}.png"] for i in range(3)] == ["dog", "dog", "cat"] and all(
        labels.values()
    )
    assert copy == [row for row in read_rows(source) if row["path"] != "003.png"]

    write_rows(source, [row for row in read_rows(source) if row["worker"] == "ann"])
    audited(source, out, features, seeds=0)
    assert not (out / "consensus.csv").exists()
