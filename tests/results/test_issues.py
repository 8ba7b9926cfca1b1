"""issues.csv: one list for every task."""

import csv
import shutil

import numpy as np
from audits import ROOT, audited, clusters, write_source

HEADER = ["id", "image", "kind", "label", "suggested", "chance", "x", "y", "width", "height"]


def issues_in(folder):
    with (folder / "issues.csv").open(encoding="utf-8-sig") as file:
        reader = csv.DictReader(file)
        assert reader.fieldnames[: len(HEADER)] == HEADER
        return list(reader)


def test_a_wrong_label_comes_before_a_flaw(tmp_path):
    truth = np.arange(90) % 3
    source, features = write_source(tmp_path, np.where(np.arange(90), truth, 1), clusters(truth))
    arrays = dict(np.load(source))
    arrays["images"][7] //= 5
    np.savez(source, **arrays)
    audited(source, tmp_path / "out", features, seeds=0)
    first, *rest = issues_in(tmp_path / "out")
    assert [first[name] for name in HEADER[:5]] == ["train/0", "train/0", "wrong_label", "1", "0"]
    assert float(first["chance"]) > 0.3 and not first["x"]
    assert ("train/7", "dark", "") in [(row["id"], row["kind"], row["chance"]) for row in rest]


def test_a_box_is_placed_in_its_image(tmp_path):
    stored = shutil.copytree(ROOT / "tests/stored/format_1_boxes", tmp_path / "stored")
    audited(stored / "source", tmp_path / "out", stored / "features.npy", seeds=0, image_size=12)
    found = {row["id"]: row for row in issues_in(tmp_path / "out") if row["kind"] == "wrong_label"}
    box = found["images/02.png#1"]
    assert [box[name] for name in ("image", "label", "suggested")] == [
        "images/02.png",
        "disc",
        "bar",
    ]
    assert [float(box[name]) for name in HEADER[6:]] == [27, 3, 16, 16]


def test_copies_under_different_labels_come_before_a_surer_suspect(tmp_path):
    truth = np.arange(90) % 3
    features = clusters(truth)
    features[[4, 5]] = features[[4, 5]].mean(axis=0)
    source, features = write_source(tmp_path, np.where(np.arange(90), truth, 1), features)
    arrays = dict(np.load(source))
    arrays["images"][5] = arrays["images"][4]
    np.savez(source, **arrays)
    audited(source, tmp_path / "out", features, seeds=0)
    first = [(row["kind"], row["id"]) for row in issues_in(tmp_path / "out")[:3]]
    assert sorted(first[:2]) == [("conflict", "train/4"), ("conflict", "train/5")]
    assert first[2] == ("wrong_label", "train/0")
