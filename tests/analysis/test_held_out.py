"""Copies, and rows that belong together, cannot vouch for each other."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from audits import audited, clusters, write_source
from PIL import Image, ImageOps
from scenes import scene

from ghost import GhostError, apply, check_labels
from ghost.analysis.examples import Examples
from ghost.analysis.folds import Folds
from ghost.analysis.judges import JUDGES, JudgeInputs, ridge
from ghost.analysis.space import map_space
from ghost.checks.leaks import remembered
from ghost.steps.decode import decode

TRUTH = np.arange(60) % 3


def patients(visits):
    """Each has a look of their own, and the first three a wrong label on every image."""
    who = np.arange(60).repeat(visits)
    features = np.random.default_rng(1).normal(clusters(TRUTH, 0.7)[who], 0.1)
    return who, np.where(who < 3, TRUTH[who] + 1, TRUTH[who]) % 3, features


@pytest.mark.parametrize(("size", "landmarks"), [(4, 1536), (50, 1536), (50, 32)])
def test_no_judge_hears_the_labels_of_a_rows_own_group(size, landmarks, monkeypatch):
    monkeypatch.setattr(ridge, "FEWEST_LANDMARKS", landmarks)
    monkeypatch.setattr(ridge, "MOST_LANDMARKS", landmarks)
    monkeypatch.setattr(JudgeInputs, "noise_to_signal", lambda case: 1.0)
    labels, rows = np.arange(300) % 3, np.arange(300)
    examples = replace(Examples.plain(labels, 3), together=np.where(rows < 200, rows // size, -1))
    space = map_space(clusters(labels, 2).astype(np.float32), examples)
    changed = replace(examples, labels=np.where(rows < size, 0, labels))
    for kind in (kind for kind in JUDGES if kind.needs == "space"):
        before, after = (
            kind(JudgeInputs(own, space)).scores(rows, space.points[:])
            for own in (examples, changed)
        )
        # The folds of the logistic regression share their steps, and stop short of the optimum.
        tolerance = 0.2 if kind.name == "logistic" else 1e-3
        np.testing.assert_allclose(before[:size], after[:size], atol=tolerance, err_msg=kind.name)
        assert np.abs(before[size:] - after[size:]).max() > 10 * 1e-3


def test_copies_are_one_witness_for_each_of_their_labels():
    examples = Examples.plain(np.array([0, 0, 1, 0, 1, 1]), 2)
    groups = {"copies": np.array([0, 0, 0, -1, -1, -1]), "together": np.array([-1, 5, -1, 5, 6, 6])}
    folds = Folds.find(np.eye(6), replace(examples, **groups))
    assert sorted(folds.reference_rows) in ([0, 2, 3, 4, 5], [1, 2, 3, 4, 5])
    assert len(set(folds.of[:4])) == len(set(folds.of[4:])) == 1
    assert folds.of[0] != folds.of[4]


def test_a_patients_images_hide_a_wrong_label_unless_they_are_held_out_together():
    who, labels, features = patients(20)

    def called(**more):
        return check_labels(labels, features=features, **more)["verdict"].to_numpy() == "wrong"

    assert called()[who < 3].mean() < 0.2
    together = called(together=[f"p{n}" if n < 59 else None for n in who])
    assert together[who < 3].mean() > 0.9
    assert together[who >= 3].mean() < 0.02
    with pytest.raises(GhostError, match="belong together"):
        called(together=["one site"] * len(who))


def test_the_together_column_is_held_out_and_its_leaks_are_named(tmp_path):
    who, labels, features = patients(10)
    split = np.where((who >= 50) | (np.arange(600) == 70), "test", "train")
    names = [f"p{n}" for n in who]
    source, features = write_source(tmp_path, labels, features, patient=names, split=split)
    table, notes = audited(source, tmp_path / "out", features, seeds=0, together_column="Patient")
    assert (table["verdict"][:30] == "wrong").mean() > 0.9
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["together_in_two_splits"] == {"p7": {"train": 9, "test": 1}}
    assert any("stands in more than one split: p7" in line for line in notes["findings"])


def test_an_audit_lists_copies_leaks_and_flaws_and_apply_drops_the_spares(tmp_path):
    images = [scene(seed).resize((40, 40)) for seed in range(60)]
    images += [ImageOps.mirror(images[0]), ImageOps.flip(images[1]), images[2], images[2]]
    images += [Image.new("RGB", (40, 40))]
    truth = np.append(TRUTH, [0, 1, 2, 2, 0])
    labels, split = np.append(TRUTH, [0, 1, 0, 2, 0]), ["train"] * 61 + ["test"] * 4
    np.savez(source := tmp_path / "s.npz", images=np.stack(images), labels=labels, split=split)
    np.save(tmp_path / "f.npy", clusters(truth, 0.5))
    table, notes = audited(source, out := tmp_path / "out", tmp_path / "f.npy", seeds=0)

    with (out / "twins.csv").open() as file:
        header, *pairs = csv.reader(file)
    assert " ".join(header) == "id_a id_b label_a label_b split_a split_b kind similarity relation"
    assert {(a, b, kind) for a, b, *_, kind, _, _ in pairs} == {
        ("train/0", "train/60", "same_split"),
        ("train/1", "test/0", "across_splits"),
        ("train/2", "test/1", "different_labels"),
        ("train/2", "test/2", "across_splits"),
    }
    np.testing.assert_equal(table["copy_group"], [0, 1, 2, *[np.nan] * 57, 0, 1, 2, 2, np.nan])
    assert (table["verdict"][64], table["reason"][64]) == ("no_class", "blank")
    assert table["strangeness"].argmax() == 64
    assert any("3 of the 4 test images (75.0%) have a copy" in line for line in notes["findings"])

    def dropped(which):
        return apply(out, out=tmp_path / f"{which}.npz", drop_copies=which)["id"].to_pylist()

    assert dropped("leaks") == ["test/0"]  # the other two differ in their labels
    assert dropped("all") == ["train/60", "test/0"]
    with pytest.raises(GhostError, match="all or leaks"):
        dropped("some")


def test_a_leak_counts_where_the_judges_alone_would_have_missed():
    groups, labels = np.array([0, 1, 0, 1, 2, 2]), np.array([0, 0, 0, 1, 1, 1])
    recognised = np.array([1, 1, 0, 1, 1, 0], bool)
    right = remembered(groups, labels, np.arange(6) < 2, recognised)
    assert right[2:].tolist() == [True, False, True, False]


def test_networks_are_trained_again_when_the_groups_change(tmp_path):
    source, _ = write_source(tmp_path, TRUTH, site=np.arange(60) // 6)
    for settings in ({}, {"together_column": "site"}, {}):
        audited(source, tmp_path / "out", seeds=0, epochs=1, **settings)
    assert len(list(tmp_path.glob("out/runs/*/strict_fold_0_*.arrow"))) == 2


@pytest.mark.slow
def test_turned_copies_do_not_hide_their_wrong_label_from_networks_either(tmp_path):
    sample = decode("fashion-sample", tmp_path / "sample")
    rows = np.flatnonzero(np.isin(sample.labels, [0, 1, 8, 9]))[:200]
    truth = np.unique(sample.labels[rows], return_inverse=True)[1].repeat(3)
    pictures = [Image.fromarray(image[..., 0]) for image in sample.images[rows]]
    images = [p.rotate(angle, Image.Resampling.BILINEAR) for p in pictures for angle in (0, -5, 5)]
    stripes = np.indices((28, 28))[0] // 2 % 2 * 255
    wrong = np.arange(600) < 30
    labels = np.append((truth + wrong) % 4, [0, 1])
    np.savez(tmp_path / "s.npz", images=np.uint8([*images, stripes, 0 * stripes]), labels=labels)
    verdicts = audited(tmp_path / "s.npz", tmp_path / "out", seeds=0, epochs=12)[0]["verdict"]
    assert (
        np.isin(verdicts[:30], ["wrong", "doubtful"]).sum() >= 18
    )  # few, were copies not held out
    assert (verdicts[30:600] == "wrong").sum() <= 9
    assert verdicts[600:].tolist() == ["no_class"] * 2
