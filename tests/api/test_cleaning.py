"""`--drop-copies` and `ghost split` on audited sets, of classes and of boxes."""

import csv
import json
from collections import Counter

import numpy as np
import pytest
from audits import audited, clusters, run_command, write_source
from PIL import ImageDraw, ImageOps
from scenes import scene
from tiny_sources import encoded, write_files

from ghost import GhostError, apply, split
from ghost.api.diff import compare
from ghost.formats.source import find_source
from ghost.results.rows import held_out_groups
from ghost.results.store import Store

CLASSES = ("ant", "bee", "cow")


def small(seed):
    return scene(seed).resize((40, 40))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """60 pictures; two have a plain copy, one a copy under another label, and one is in a clip."""
    root = tmp_path_factory.mktemp("photos")
    files = {f"train/{CLASSES[n % 3]}/p{n}x.png": small(n) for n in range(57)}
    files |= {f"test/{CLASSES[n % 3]}/p{n}x.png": small(n) for n in range(57, 60)}
    files |= {
        "train/ant/twin.png": ImageOps.flip(small(0)),
        "test/bee/leak.png": ImageOps.mirror(small(1)),
        "test/ant/disputed.png": small(2),
        "train/cow/clip1_01.png": small(70),
        "test/cow/clip1_02.png": small(71),
    }
    source = write_files(root / "in", {name: encoded(image) for name, image in files.items()})
    labels = [CLASSES.index(x) for x in find_source(str(source)).read().image_labels()]
    np.save(root / "f.npy", clusters(np.array(labels), 0.5))
    audited(source, root / "audit", root / "f.npy", seeds=0)
    return root / "audit"


def dropped(audit, which, *decisions, **options):
    changes = apply(audit, decisions, drop_copies=which, dry_run=True, **options).to_pylist()
    return {row["id"].rpartition("/")[2] for row in changes if row["reason"] == "copy"}


def test_disputes_and_related_images_are_counted_and_never_dropped(photos, capsys):
    assert dropped(photos, "leaks") == {"leak.png"}
    assert dropped(photos, "all") == {"leak.png", "twin.png"}
    said = capsys.readouterr().err
    assert "Left for a person: 1 picture" in said
    assert "Not dropped: 1 image" in said
    summary = json.loads((photos / "summary.json").read_text())
    counts = {"groups": 3, "images": 6, "groups_with_different_labels": 1, "spare": 2}
    assert (summary["copies"], summary["related"]) == (counts, {"groups": 1, "images": 2})
    leaks = summary["leaks"]["test"]
    assert (leaks["with_a_copy_in_train"], leaks["with_a_related_image_in_train"]) == (2, 1)


def test_a_dispute_that_a_person_settles_frees_its_spare(photos, tmp_path):
    assert "disputed.png" in dropped(photos, "leaks", merge=["ant=cow"])
    (file := tmp_path / "d.csv").write_text("id,action,label\ntrain/cow/p2x.png,relabel,ant\n")
    assert "disputed.png" in dropped(photos, "leaks", file)
    file.write_text("id,action,label\ntrain/cow/p2x.png,keep,\n")
    assert "disputed.png" not in dropped(photos, "all", file)


def test_a_split_keeps_every_image_and_each_group_on_one_side(photos, tmp_path):
    run_command("split", photos, "--val", "20%", "--test", "0.2", "--out", out := tmp_path / "new")
    files = [path.relative_to(out).parts for path in out.glob("*/*/*.png")]
    before = (path.parts[-2:] for path in photos.parent.glob("in/*/*/*.png"))
    assert sorted(file[1:] for file in files) == sorted(before)
    side = {name.removesuffix(".png"): split for split, _, name in files}
    pairs = ("p0x", "twin"), ("p1x", "leak"), ("p2x", "disputed"), ("clip1_01", "clip1_02")
    assert all(side[a] == side[b] for a, b in pairs)
    counts = Counter(file[:2] for file in files)
    assert all(counts[name, k] in (4, 5) for name in ("val", "test") for k in CLASSES)


def test_the_seed_decides_the_split(photos):
    first, again, other = (split(photos, seed=n, dry_run=True)["split"] for n in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)


def test_a_kept_test_split_gains_only_what_would_leak_it(photos):
    rows = split(photos, val=0.2, keep_test=True, dry_run=True).to_pylist()
    assert all(row["split"] == "test" for row in rows if row["old_split"] == "test")
    gained = [r["id"] for r in rows if r["split"] == "test" != r["old_split"]]
    assert gained == ["train/bee/p1x.png", "train/cow/clip1_01.png", "train/cow/p2x.png"]
    assert abs(sum(row["split"] == "val" for row in rows) - 13) <= 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"val": 15}, "share from 0 to 1"),
        ({"val": float("nan")}, "share from 0 to 1"),
        ({"val": 0.5, "test": 0.5}, "leave some images"),
        ({"val": 0.9, "keep_test": True}, "none for training"),
        ({"test": 0.1, "keep_test": True}, "no --test"),
        ({"val": 0.0001}, "val would get no image"),
        ({"seed": -1}, "whole number"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(photos, tmp_path, options, message):
    with pytest.raises(GhostError, match=message):
        split(photos, out=tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


def test_the_together_column_stays_on_one_side(tmp_path):
    patients = np.arange(120) // 4
    source, features = write_source(tmp_path, patients % 3, patient=patients)
    audited(source, tmp_path / "audit", features, seeds=0, together_column="patient")
    split(tmp_path / "audit", val=0.2, test=0.1, out=tmp_path / "new.npz")
    new = np.load(tmp_path / "new.npz")
    assert Counter(new["split"].tolist()) == {"train": 84, "val": 24, "test": 12}
    assert len(set(zip(new["patient"], new["split"], strict=True))) == 30


def test_pictures_alike_by_features_alone_are_not_reported_but_are_split_together(tmp_path):
    labels, features = np.arange(120) % 2, np.random.default_rng(0).normal(size=(120, 200))
    features[100:] = features[:20] + 0.3 * features[100:]
    images = np.random.default_rng(0).integers(0, 256, (120, 16, 16), np.uint8)
    np.savez(source := tmp_path / "s.npz", images=images, labels=labels)
    np.save(tmp_path / "f.npy", features)
    table, _ = audited(source, tmp_path / "audit", tmp_path / "f.npy", seeds=0)
    assert np.isnan(table["related_group"]).all()
    sides = split(tmp_path / "audit", val=0.3, test=0.3, dry_run=True)["split"].to_pylist()
    assert sides[100:] == sides[:20]


def test_the_judges_hold_out_a_related_group_unless_it_is_most_of_a_class(photos):
    store = Store.open(photos)
    related = np.full(len(store), -1)
    related[np.flatnonzero(store.labels == 0)[:15]] = 0
    related[few := np.flatnonzero(store.labels == 1)[:5]] = 1
    together = held_out_groups(store, np.full(len(store), -1), related)[1]
    assert np.flatnonzero(together >= 0).tolist() == few.tolist()
    related[np.flatnonzero(store.labels == 2)[0]] = 1  # and now the groups mix their classes
    assert held_out_groups(store, np.full(len(store), -1), related)[1].max() == -1


@pytest.fixture(scope="module")
def detection(tmp_path_factory):
    """Val has a leak, an empty leak, three copies boxed otherwise, and one box's pixels reused."""
    root, files, truth = tmp_path_factory.mktemp("detection"), {}, []

    def add(name, image, classes):
        folder, stem = name.split("/")
        boxes = "".join(
            f"{k} {0.2 + 0.5 * n} 0.5 {0.3 + 0.1 * n} 0.6\n" for n, k in enumerate(classes)
        )
        files[f"{folder}/images/{stem}.png"] = encoded(image)
        files[f"{folder}/labels/{stem}.txt"] = boxes.encode()
        truth.extend(classes)

    for n in range(20):
        add(f"train/{chr(97 + n)}", small(n), [0, 1] if n != 1 else [])
    pasted = small(40)
    pasted.paste(small(5).crop((0, 0, 17, 40)))
    ImageDraw.Draw(pasted).rectangle((20, 0, 30, 9), "white")
    add("valid/empty", small(1), [])
    add("valid/fewer", small(2), [0])
    add("valid/leak", small(0).resize((80, 80)), [0, 1])
    add("valid/other", small(3), [0, 0])
    add("valid/pasted", pasted, [0, 1])
    add("valid/swapped", small(4), [1, 0])
    files["data.yaml"] = b"train: train/images\nval: valid/images\nnames: [ant, bee]\n"
    np.save(root / "f.npy", clusters(np.array(truth), 0.5))
    audited(write_files(root / "in", files), root / "audit", root / "f.npy", seeds=0)
    return root / "audit"


def contents(folder):
    files = (path for path in folder.glob("*/*/*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_leaks_of_a_detection_set_are_whole_images_and_the_rest_keep_their_boxes(
    detection, tmp_path
):
    leaks = json.loads((detection / "summary.json").read_text())["leaks"]["val"]
    assert (leaks["images"], leaks["with_a_copy_in_train"]) == (6, 5)
    with (detection / "twins.csv").open() as file:
        pairs = {row["id_b"].split("/")[-1]: row for row in csv.DictReader(file)}
    assert (pairs["other.png"]["label_b"], pairs["other.png"]["kind"]) == (
        "2 ant",
        "different_labels",
    )
    apply(detection, drop_copies="leaks", out=tmp_path / "new")
    before = contents(detection.parent / "in")
    kept = {name: x for name, x in before.items() if "/leak." not in name and "/empty." not in name}
    assert contents(tmp_path / "new") == kept


def test_a_detection_set_is_split_by_whole_images(detection, tmp_path):
    split(detection, val=0.25, test=0, out=tmp_path / "new")
    assert sorted(contents(tmp_path / "new").values()) == sorted(
        contents(detection.parent / "in").values()
    )
    images = find_source(str(tmp_path / "new")).read().images.to_pylist()
    side = {row["id"].rpartition("/")[2].removesuffix(".png"): row["split"] for row in images}
    copies = "leak", "empty", "fewer", "other", "swapped"
    assert [side[name] for name in copies] == [side[name] for name in "abcde"]
    assert Counter(side.values())["val"] in (6, 7)


def test_applied_decisions_show_as_relabelled_and_do_not_alarm_a_split(tmp_path, capsys):
    source, features = write_source(tmp_path, np.arange(60) % 3)
    (file := tmp_path / "d.csv").write_text("id,action,label\ntrain/0,relabel,1\n")
    audited(source, tmp_path / "a", features, seeds=0, decisions=[str(file)])
    split(tmp_path / "a", dry_run=True)
    assert "decisions are not applied" in capsys.readouterr().err
    apply(tmp_path / "a", out=tmp_path / "fixed.npz")
    audited(tmp_path / "fixed.npz", tmp_path / "b", features, seeds=0)
    split(tmp_path / "b", dry_run=True)
    assert "decisions are not applied" not in capsys.readouterr().err
    changes = compare(tmp_path / "a", tmp_path / "b")[1].to_pylist()
    relabelled = [(r["label_a"], r["label_b"]) for r in changes if "relabelled" in r["change"]]
    assert relabelled == [("0", "1")]
