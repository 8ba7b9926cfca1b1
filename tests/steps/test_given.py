"""Data, features and probabilities as people hand them over."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from audits import audited, clusters, prepared
from PIL import Image
from tiny_sources import encoded, pixels, write_files

import ghost
from ghost import GhostError
from ghost.features.vectors import save_vectors
from ghost.formats.memory import save_source
from ghost.results import layout
from ghost.results.rows import Rows
from ghost.steps.decode import decode

CLASSES = ["ant", "bee", "cat"]
NAMES = [f"{kind}/{kind}{i}.png" for kind in CLASSES for i in range(6)]
TRUTH = np.arange(18) // 6
CHANCES = 0.1 + 0.7 * np.eye(3)[TRUTH]


@pytest.fixture
def photos(tmp_path):
    return write_files(tmp_path / "photos", NAMES)


def seen_classes(photos, file=layout.INPUTS, **settings):
    """By file name, the class that each image's row of the user's file points to."""
    store = prepared(photos, photos.parent / "out", **settings)
    rows = Rows.of(store).in_store_order(np.load(store.folder / file))
    names = [Path(name).name for name in store.index["id"].to_pylist()]
    return dict(zip(names, np.array(CLASSES)[rows.argmax(1)], strict=True))


SMALL = {"features": {}, "probabilities": {"backbone": "small"}}
OWN_CLASSES = {Path(name).name: name[:3] for name in NAMES}


def test_an_unchanged_file_without_ids_is_refused_once_images_have_moved(photos, tmp_path):
    np.save(tmp_path / "f.npy", CHANCES)
    assert seen_classes(photos, features=tmp_path / "f.npy") == OWN_CLASSES
    (photos / NAMES[0]).rename(photos / "cat/zzz.png")
    for _ in range(2):
        with pytest.raises(GhostError, match=r"order has changed.*save them with ids"):
            seen_classes(photos, features=tmp_path / "f.npy")
    np.save(tmp_path / "f.npy", np.roll(CHANCES, -1, axis=0))
    assert seen_classes(photos, features=tmp_path / "f.npy")["zzz.png"] == "ant"


def test_a_file_is_refused_for_a_changed_copy_of_its_set_in_a_new_folder(photos, tmp_path):
    np.save(file := tmp_path / "f.npy", CHANCES)
    seen_classes(photos, features=file)

    def seen_in(name, files):
        return seen_classes(
            write_files(tmp_path / name / "photos", files), features=file, image_size=4
        )

    same = {name: encoded(pixels(name)) for name in NAMES}
    moved = {name.replace("ant/ant0", "cat/ant0"): content for name, content in same.items()}
    with pytest.raises(GhostError, match=r"order has changed.*the mistake, delete") as refusal:
        seen_in("moved", moved)
    with pytest.raises(GhostError, match=r"older than the pictures of 'ant/ant0\.png'"):
        seen_in("edited", same | {NAMES[0]: encoded(pixels("another"))})
    assert seen_in("same", same) == OWN_CLASSES
    Path(str(refusal.value).partition("delete ")[2]).unlink()
    assert seen_in("moved", moved)["ant1.png"] == "ant"
    assert seen_in("larger", {name: encoded(pixels(name, 12)) for name in NAMES}) == OWN_CLASSES


def test_an_audit_needs_no_home_to_write_to(photos, tmp_path, monkeypatch):
    np.save(tmp_path / "f.npy", CHANCES)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "f.npy"))
    assert seen_classes(photos, features=tmp_path / "f.npy") == OWN_CLASSES


def test_changes_that_keep_the_order_keep_the_file(photos, tmp_path):
    np.save(tmp_path / "f.npy", CHANCES)
    seen_classes(photos, features=tmp_path / "f.npy")
    (photos / NAMES[5]).rename(photos / "bee/ant5.png")
    assert seen_classes(photos, features=tmp_path / "f.npy") == OWN_CLASSES
    assert seen_classes(photos, features=tmp_path / "f.npy", image_size=4) == OWN_CLASSES


@pytest.mark.parametrize("what", ["features", "probabilities"])
@pytest.mark.parametrize("replaced", [NAMES[:1], NAMES])
def test_a_file_that_is_older_than_its_pictures_is_refused(photos, tmp_path, what, replaced):
    np.save(tmp_path / "f.npy", CHANCES)
    prepared(photos, tmp_path / "out", **{what: tmp_path / "f.npy"}, **SMALL[what])
    write_files(photos, {name: encoded(pixels(f"another {name}")) for name in replaced})
    with pytest.raises(GhostError, match=r"older than the pictures of 'ant/ant0\.png'"):
        prepared(photos, tmp_path / "out", **{what: tmp_path / "f.npy"}, **SMALL[what])


@pytest.mark.parametrize("column", [None, "chance", "ant", "bee"])
def test_one_column_is_the_chance_of_one_of_two_classes(tmp_path, column):
    photos = write_files(tmp_path / "photos", NAMES[:12])
    chance = np.where(TRUTH[:12] == (column != "ant"), 0.9, 0.2)
    path = save_vectors(
        pd.DataFrame({column: chance}) if column else chance, "probabilities", tmp_path
    )
    seen = seen_classes(photos, layout.PROBABILITIES, probabilities=path, backbone="small")
    assert seen.items() <= OWN_CLASSES.items()


def test_probabilities_that_fit_the_training_split_alone_yield_no_verdict():
    truth, splits = np.arange(900) % 3, np.repeat(["train", "test"], [600, 300])
    features = np.random.default_rng(0).normal(size=(900, 4)) + 2 * np.eye(3, 4)[truth]
    predicted = np.where(np.arange(900) % np.where(splits == "test", 7, 200), truth, truth - 1)
    arrays = {"probabilities": 0.01 + 0.97 * np.eye(3)[predicted], "splits": splits}
    for also in ({}, {"features": features}):
        with pytest.raises(GhostError, match="only 86% in another split"):
            ghost.check_labels(truth, **arrays, **also)
    # The same gap is real if the features show it too: the test split's labels are worse.
    features += 5 * np.eye(3, 4)[truth]
    arrays["probabilities"] = 0.01 + 0.97 * np.eye(3)[truth]
    table = ghost.check_labels(predicted % 3, features=features, **arrays)
    assert table["suggested"].to_pylist()[600:] == truth[600:].tolist()


@pytest.mark.parametrize("form", ["npz", "parquet", "wide parquet", "csv"])
def test_files_with_ids_follow_their_images(photos, tmp_path, form):
    path, ids, values = tmp_path / f"f.{form.split()[-1]}", NAMES[::-1], CHANCES[::-1]
    frame = pd.DataFrame(values, columns=CLASSES).assign(id=ids, label=1)
    {
        "npz": lambda: np.savez(path, ids=ids, features=values),
        "parquet": lambda: pq.write_table(pa.table({"id": ids, "features": list(values)}), path),
        "wide parquet": lambda: frame.to_parquet(path),
        "csv": lambda: frame.to_csv(path, sep=";", decimal=","),
    }[form]()
    (photos / NAMES[0]).rename(photos / "cat/ant0.png")
    assert seen_classes(photos, features=path) == OWN_CLASSES
    (photos / NAMES[1]).rename(photos / "bee/renamed.png")
    assert seen_classes(photos, features=path)["renamed.png"] == "ant"
    write_files(photos, ["cat/new.png"])
    with pytest.raises(GhostError, match=r"no row for 1 images, such as 'cat/new\.png'"):
        seen_classes(photos, features=path)


def test_probabilities_are_matched_by_id_and_by_class_name(photos, tmp_path):
    frame = pd.DataFrame(CHANCES, columns=CLASSES, index=pd.Index(NAMES, name="id")).iloc[
        ::-1, ::-1
    ]
    path = save_vectors(frame, "probabilities", tmp_path)
    assert (
        seen_classes(photos, layout.PROBABILITIES, probabilities=path, backbone="small")
        == OWN_CLASSES
    )


def test_probabilities_find_what_useless_features_cannot(tmp_path):
    truth = np.arange(120) % 3
    labels = np.where(np.arange(120) % 11, truth, (truth + 1) % 3)
    photos = write_files(tmp_path / "photos", [f"{i:03}.png" for i in range(120)])
    frame = pd.DataFrame({"file": sorted(photos.iterdir()), "label": labels})
    noise = clusters(np.zeros(120, int))
    arrays = {"features": noise, "probabilities": torch.tensor(0.01 + 0.97 * np.eye(3)[truth])}
    table = ghost.audit(frame, tmp_path / "out", seeds=1, epochs=1, self_check=False, **arrays)
    assert table["suggested"].to_pylist() == [*map(str, truth)]

    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/work/*.*")}
    ghost.audit(frame, tmp_path / "out", seeds=1, epochs=1, self_check=False, **arrays)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    ghost.apply(str(tmp_path / "out"), out=str(tmp_path / "fixed.parquet"), accept_above=0.5)
    assert pd.read_parquet(tmp_path / "fixed.parquet")["label"].tolist() == truth.tolist()


def test_in_sample_probabilities_stop_an_audit(tmp_path):
    labels = np.arange(150) % 3
    np.savez(tmp_path / "s.npz", images=np.zeros((150, 4, 4), np.uint8), labels=labels)
    np.save(tmp_path / "f.npy", clusters(labels, 3))
    np.save(tmp_path / "p.npy", np.eye(3)[labels])
    with pytest.raises(GhostError, match="look in-sample"):
        audited(
            tmp_path / "s.npz",
            tmp_path / "out",
            tmp_path / "f.npy",
            probabilities=tmp_path / "p.npy",
            seeds=0,
        )


class Pairs(torch.utils.data.Dataset):
    classes = tuple(CLASSES)

    def __init__(self, images):
        self.images = images

    def __len__(self):
        return len(self.images)

    def __getitem__(self, i):
        return self.images[i], torch.tensor(TRUTH[i])


def in_memory(form, photos):
    paths, labels = [str(photos / name) for name in NAMES], [name[:3] for name in NAMES]
    images = [Image.open(path).convert("RGB") for path in paths]
    if form.startswith("hf"):
        import datasets

        kinds = {"image": datasets.Image(), "label": datasets.ClassLabel(names=CLASSES)}
        columns = {"image": (images if form == "hf" else paths)[::-1], "label": TRUTH[::-1]}
        rows = datasets.Dataset.from_dict(columns, datasets.Features(kinds)).select(
            range(17, -1, -1)
        )
        return (
            rows if form == "hf" else datasets.DatasetDict(train=rows.take(12), test=rows.skip(12))
        )
    if form == "ImageFolder":
        from torchvision.datasets import ImageFolder

        return ImageFolder(photos)
    return {
        "paths": lambda: pd.DataFrame(
            {"path": [f"photos/{name}" for name in NAMES], "label": labels}
        ),
        "pictures": lambda: pd.DataFrame({"image": images, "label": pd.Categorical(labels)}),
        "arrays": lambda: pd.DataFrame({"image": [*map(np.array, images)], "label": labels}),
        "arrow": lambda: pa.table(
            {"image": [Path(p).read_bytes() for p in paths], "label": labels}
        ),
        "PIL pairs": lambda: Pairs(images),
        "tensor pairs": lambda: Pairs(
            [torch.tensor(np.array(x)).permute(2, 0, 1) / 255 for x in images]
        ),
    }[form]()


@pytest.mark.parametrize(
    "form",
    ["paths", "pictures", "arrays", "arrow", "PIL pairs", "tensor pairs"]
    + [pytest.param(form, marks=pytest.mark.slow) for form in ("ImageFolder", "hf", "hf splits")],
)
def test_a_data_set_in_memory_is_read_as_its_files_are(photos, tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    saved = save_source(in_memory(form, photos), tmp_path / "given")
    monkeypatch.chdir(photos)
    store, expected = decode(str(saved), tmp_path / "a"), decode(str(photos), tmp_path / "b")
    assert store.index["label"].equals(expected.index["label"])
    assert (store.images == expected.images).all()
    assert store.is_train.sum() == (12 if form == "hf splits" else 18)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (7, "cannot audit a int"),
        (pd.DataFrame(), "DataFrame is empty"),
        ([{"image": 1}], r"must be \(image, label\)"),
        ([(np.zeros(384), 0)], "use ghost.check_labels"),
    ],
)
def test_what_is_no_data_set_is_named(tmp_path, source, message):
    with pytest.raises(GhostError, match=message):
        ghost.audit(source, tmp_path / "out")


def test_predictions_alone_are_not_taken_for_certainty():
    labels = np.arange(300) % 3
    predicted = np.where(np.arange(300) % 10, labels, labels - 1)
    with pytest.raises(GhostError, match="all 0 or 1"):
        ghost.check_labels(labels, probabilities=np.eye(3)[predicted])
