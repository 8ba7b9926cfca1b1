"""Whole audits of data with known faults."""

import json

import numpy as np
import pytest
from audits import audited, clusters, run_stamps, write_source
from tiny_sources import csv_rows

from ghost import GhostError, apply, check_labels, class_probabilities
from ghost.api.probabilities import write_probabilities
from ghost.groups.table import read_probabilities
from ghost.steps.decode import decode


def with_errors(truth, every):
    labels = truth.copy()
    labels[::every] = (labels[::every] + 1) % (truth.max() + 1)
    return labels, labels != truth


def audit_of(folder, labels, features, **options):
    source, path = write_source(folder, labels, features)
    return audited(source, folder / "out", path, **{"seeds": 0} | options)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """Five classes and 9% wrong labels; rows 1 to 6 are half-way cases, and 7 to 10 strangers."""
    truth = np.arange(900) % 5
    (labels, wrong), features = with_errors(truth, 11), clusters(truth, 0.7)
    centres = np.stack([features[truth == k].mean(0) for k in range(5)])
    features[1:7] = (centres[truth[1:7]] + centres[(truth[1:7] + 2) % 5]) / 2
    features[7:11] = np.random.default_rng(1).normal(centres.mean(0), 3, (4, 24))
    folder = tmp_path_factory.mktemp("faulty")
    return folder, truth, wrong, *audit_of(folder, labels, features, check=True)


def test_wrong_labels_are_found_and_corrected(faulty):
    _, truth, wrong, table, _ = faulty
    assert (table["verdict"][wrong] == "wrong").mean() > 0.97
    assert (table["suggested"][wrong].astype(int) == truth[wrong]).mean() > 0.97
    assert (table["verdict"][11:][~wrong[11:]] == "ok").mean() > 0.98
    assert table["p_wrong"].sum() == pytest.approx(wrong.sum(), rel=0.15)


def test_ambiguous_and_strange_images_are_told_from_wrong_ones(faulty):
    verdict = faulty[3]["verdict"]
    assert (verdict[1:7] == "ambiguous").sum() >= 3
    assert (verdict[7:11] == "no_class").sum() >= 2
    assert (verdict[11:] == "no_class").sum() <= 3


def test_the_self_check_gets_its_errors_back(faulty):
    check = faulty[4]["self_check"]
    assert check["planted"] == 9
    assert check["found"] >= 8
    assert check["look_alike"]["planted"] == 4
    assert check["false_alarms"] <= 1


def test_the_audit_is_check_labels(faulty):
    folder, *_, table, _ = faulty
    called = check_labels(table["label"], features=np.load(folder / "features.npy"))
    for name in ("suggested", "verdict"):
        assert called[name].to_pylist() == table[name].tolist()
    assert (called["rival"].to_numpy() == table["rival"]).mean() > 0.99  # but for near ties
    np.testing.assert_allclose(called["p_wrong"], table["p_wrong"], atol=2e-3)


def test_the_summary_adds_up_and_its_interval_holds_the_truth(faulty):
    summary, wrong = json.loads((faulty[0] / "out/summary.json").read_text()), faulty[2]
    assert summary["interval"][0] <= wrong.sum() <= summary["interval"][1] < 1.5 * wrong.sum()
    assert summary["verdicts"]["wrong"] == (faulty[3]["verdict"] == "wrong").sum()
    by_class = sum(part["estimated_wrong"] for part in summary["classes"].values())
    assert by_class == pytest.approx(summary["splits"]["train"]["estimated_wrong"], abs=0.05)


def test_a_shifted_split_is_reported_and_its_labels_are_not_damaged(tmp_path):
    """In the test split, class 0 has moved most of the way to class 1."""
    truth, splits = np.arange(1200) % 4, np.repeat(["train", "test"], 600)
    (labels, wrong), features = with_errors(truth, 23), clusters(truth, 0.5)
    moved = (splits == "test") & (truth == 0)
    features[moved] += 0.65 * (features[truth == 1].mean(0) - features[truth == 0].mean(0))
    source, path = write_source(tmp_path, labels, features, split=splits)
    for evidence in ("train", "all"):
        out = tmp_path / evidence
        _, notes = audited(source, out, path, seeds=0, check=True, evidence=evidence)
        assert any("test split is shifted" in f and "It hits 0." in f for f in notes["findings"])
        assert notes["self_check"]["splits"]["test"]["planted"] == 6
        apply(out, out=tmp_path / f"{evidence}.npz", accept_above=0.9)
        fixed = np.load(tmp_path / f"{evidence}.npz")["labels"]
        assert (fixed != truth)[~wrong].sum() == 0
    assert (fixed == truth)[wrong].mean() > 0.8


def test_splits_that_are_alike_are_not_called_shifted(tmp_path):
    truth, splits = np.arange(1200) % 4, np.repeat(["train", "test"], 600)
    labels = np.where(splits == "test", with_errors(truth, 5)[0], truth)
    source, path = write_source(tmp_path, labels, clusters(truth, 1.5), split=splits)
    audited(source, tmp_path / "out", path, seeds=0)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert not summary["shifts"]["test"]["is_large"]
    assert summary["splits"]["test"]["estimated_wrong"] == pytest.approx(120, rel=0.2)
    assert summary["splits"]["train"]["estimated_wrong"] < 15


def test_the_csv_is_worst_first(faulty):
    chances = [float(row[10]) for row in csv_rows(faulty[0] / "out" / "audit.csv")]
    assert len(chances) == 900
    assert chances == sorted(chances, reverse=True)


def test_probabilities_describe_the_image_and_feed_assign(faulty):
    folder, truth, *_ = faulty
    probabilities = class_probabilities(folder / "out")
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-5)
    assert (probabilities.argmax(1) == truth)[11:].mean() > 0.99
    write_probabilities(folder / "out", folder / "p.csv")
    saved = read_probabilities(folder / "p.csv", group_column="id")
    np.testing.assert_allclose(saved.probabilities, probabilities, atol=1e-5)
    with pytest.raises(GhostError, match="already exists"):
        write_probabilities(folder / "out", folder / "p.csv")


def test_two_classes_get_verdicts_but_no_matrix(tmp_path):
    truth = np.arange(300) % 2
    labels, wrong = with_errors(truth, 15)
    table, notes = audit_of(tmp_path, labels, clusters(truth, 0.7), seeds=1)
    assert ((table["verdict"] == "wrong") == wrong).mean() > 0.99
    assert not table["in_sanity"].any()
    assert any("void" in finding for finding in notes["findings"])


def test_small_classes_are_not_flagged_wholesale(tmp_path):
    """Class 2 is distinct, class 3 looks just like class 0, and class 4 has one image."""
    labels = np.repeat([0, 1, 2, 3, 4], [1000, 1000, 5, 5, 1])
    table, _ = audit_of(tmp_path, labels, clusters(np.where(labels == 3, 0, labels)))
    assert set(table["verdict"][labels == 2]).isdisjoint({"wrong", "no_class"})
    assert set(table["verdict"][labels == 3]) == {"doubtful"}
    assert table["verdict"][-1] == "not_judged" and np.isnan(table["p_wrong"][-1])
    assert (table["verdict"] == "wrong").sum() <= 2


def test_a_class_that_hides_in_another_is_ranked_but_is_an_overlap_and_not_forty_errors(tmp_path):
    labels = np.repeat([0, 1, 2], [1000, 1000, 40])
    table, _ = audit_of(tmp_path, labels, clusters(labels % 2))
    assert "wrong" not in table["verdict"] and table["p_wrong"].max() < 0.9
    assert json.loads((tmp_path / "out/summary.json").read_text())["interval"][0] == 0
    assert csv_rows(tmp_path / "out" / "overlap.csv")[0][:2] == ["2", "0"]


def test_copies_do_not_vouch_for_each_other(tmp_path):
    truth = np.arange(200) % 4
    labels, wrong = with_errors(truth, 17)
    table, _ = audit_of(tmp_path, np.tile(labels, 2), np.tile(clusters(truth, 0.5), (2, 1)))
    assert (table["verdict"] == "wrong").tolist() == np.tile(wrong, 2).tolist()


def test_features_in_the_wrong_order_accuse_nobody(tmp_path):
    labels = np.arange(400) % 5
    table, notes = audit_of(
        tmp_path, labels, np.random.default_rng(0).permutation(clusters(labels))
    )
    assert set(table["verdict"]) == {"not_judged"}
    assert "source's order" in notes["findings"][0]


@pytest.mark.parametrize("labels", [[0, 1], [0, 0, 0, 0, 1, 1, 1, 1, 2]])
def test_fewer_images_than_a_batch(tmp_path, labels):
    source, _ = write_source(tmp_path, np.array(labels))
    table, _ = audited(source, tmp_path / "out", epochs=2)
    assert np.isfinite(table["ghost_mean"]).all()
    assert table["verdict"][-1] == "not_judged"


def test_with_training_evidence_test_rows_are_judged_but_change_no_other_verdict(tmp_path):
    truth = np.arange(400) % 4
    (labels, wrong), features = with_errors(truth, 13), clusters(truth, 0.7)
    images = np.random.default_rng(0).integers(0, 256, (400, 8, 8), np.uint8)
    tables = []
    for count in (300, 400):
        test = {"x_test": images[300:], "y_test": labels[300:]} if count == 400 else {}
        np.savez(tmp_path / "s.npz", x_train=images[:300], y_train=labels[:300], **test)
        np.save(tmp_path / "f.npy", features[:count])
        tables.append(
            audited(
                tmp_path / "s.npz", tmp_path / f"{count}", tmp_path / "f.npy", evidence="train"
            )[0]
        )
    alone, together = tables
    assert (together["verdict"][300:] == "wrong").tolist() == wrong[300:].tolist()
    assert not together["in_sanity"][300:].any()
    np.testing.assert_allclose(together["ghost_mean"][:300], alone["ghost_mean"], atol=1e-6)
    assert together["verdict"][:300].tolist() == alone["verdict"].tolist()
    np.testing.assert_allclose(together["p_wrong"][:300], alone["p_wrong"], atol=0.1)


def test_groups_expose_swaps_and_repeats_without_training_again(tmp_path):
    truth = np.tile(np.arange(5), 120)
    labels, groups = truth.copy().reshape(-1, 5), np.arange(600) // 5
    labels[::6, :2] = labels[::6, 1::-1]
    labels[1, 4] = 0
    groups[-5:] = 118
    labels = labels.ravel()
    source, features = write_source(tmp_path, labels, clusters(truth, 1.6), groups=groups)
    out, wrong = tmp_path / "out", labels != truth
    alone, _ = audited(source, out, features)
    stamps = run_stamps(out)
    jointly, _ = audited(source, out, features, group_column="groups")

    assert run_stamps(out) == stamps
    mistakes = [((table["verdict"] == "wrong") != wrong).sum() for table in (alone, jointly)]
    assert mistakes[1] < mistakes[0]
    assert all(len(set(group)) == 5 for group in jointly["suggested"][:590].reshape(-1, 5))
    problems = {(row[0], row[1]) for row in csv_rows(out / "groups.csv")}
    assert {
        ("1", "repeated_label"),
        ("118", "more_items_than_classes"),
    } <= problems
    assert sum((str(group), "swapped") in problems for group in range(0, 118, 6)) >= 15


def test_real_images_from_scratch_with_twins(tmp_path):
    sample = decode("fashion-sample", tmp_path / "sample")
    rows = np.flatnonzero(np.isin(sample.labels, [0, 1, 8, 9]) & sample.is_train)[:600]
    images, truth = sample.images[rows], np.unique(sample.labels[rows], return_inverse=True)[1]
    labels, wrong = with_errors(truth, 25)
    copies = np.clip(images[[1, 2]].astype(int) + 2, 0, 255).astype(np.uint8)
    test = {"x_test": copies, "y_test": [labels[1], (labels[2] + 1) % 4]}
    np.savez(tmp_path / "s.npz", x_train=images, y_train=labels, **test)
    table, _ = audited(tmp_path / "s.npz", tmp_path / "out", seeds=1, epochs=12)

    flagged = table["verdict"][:600] == "wrong"
    assert (flagged & wrong).sum() >= 0.9 * wrong.sum()
    assert (flagged & ~wrong).sum() <= 8
    twins = {(row[0], row[1], row[6]) for row in csv_rows(tmp_path / "out" / "twins.csv")}
    assert {
        ("train/1", "test/0", "across_splits"),
        ("train/2", "test/1", "different_labels"),
    } <= twins
