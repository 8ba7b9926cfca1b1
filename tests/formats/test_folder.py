import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from tiny_sources import (
    PETS,
    column,
    contents,
    encoded,
    labels_by_id,
    pixels,
    skipped,
    write_files,
)

from ghost.dataset import classes
from ghost.errors import GhostError
from ghost.formats.fingerprint import source_fingerprint
from ghost.results import shrinking
from ghost.results.store import INDEX_SCHEMA
from ghost.steps.decode import decode


def audit(tmp_path, files, **options):
    return decode(str(write_files(tmp_path / "in", files)), tmp_path / "out", **options)


def test_a_clean_folder(tmp_path, capsys):
    store = audit(tmp_path, PETS)
    assert store.index.drop_columns("file").schema.equals(INDEX_SCHEMA)
    assert labels_by_id(store) == {name: name[:3] for name in PETS}
    assert np.array_equal(store.images, [pixels(name) for name in PETS])
    assert (store.folder / "skipped.csv").read_text() == "id,reason\n"
    assert (store.notes["name"], store.notes["skipped"], store.notes["warnings"]) == ("in", 0, [])
    assert "4 images (4 train) in 2 classes, 0 skipped" in capsys.readouterr().out


def test_litter_is_neither_image_nor_class_and_the_source_is_untouched(tmp_path):
    litter = [
        *(".DS_Store", "cat/._a.png", "cat/Thumbs.db", "README.md", "cat/notes.txt", "meta.csv"),
        *(".ipynb_checkpoints/a.png", "dog/.ipynb_checkpoints/a.png", "__MACOSX/cat/a.png"),
        "docs/README",
        "audit/work/index.arrow",
        "audit/sanity.png",
    ]
    root = write_files(tmp_path / "in", PETS + litter)
    (root / "empty").mkdir()
    before = contents(root), source_fingerprint(str(root))
    store = decode(str(root), tmp_path / "out")
    assert (column(store, "id"), store.classes, skipped(store)) == (PETS, ["cat", "dog"], {})
    assert (contents(root), source_fingerprint(str(root))) == before
    assert "'meta.csv' is not read" in store.notes["warnings"][0]


def test_odd_names_nesting_and_links(tmp_path):
    names = ['café, "x"/it\'s 1.JPG', "dog/deep/er/b.PnG"]
    root = write_files(tmp_path / "in put", names)
    elsewhere = write_files(tmp_path / "elsewhere", ["c.png"])
    (root / "linked").symlink_to(elsewhere)
    (root / "dog/link.png").symlink_to(elsewhere / "c.png")
    (root / "dog/up").symlink_to(root)
    (root / "dog/self.png").symlink_to("self.png")
    (root / "dog/gone.png").symlink_to("nowhere")
    store = decode(str(root), tmp_path / "o'ut, é")
    assert column(store, "id") == [*names, "dog/link.png", "linked/c.png"]
    assert store.classes == ['café, "x"', "dog", "linked"]
    assert list(skipped(store)) == ["dog/gone.png", "dog/self.png"]


def test_a_file_name_that_is_not_utf8(tmp_path):
    root = write_files(tmp_path / "in", PETS)
    (root / "dog/c.png").rename(root / os.fsdecode(b"dog/\xe9.png"))
    assert column(decode(str(root), tmp_path / "out"), "id")[-1] == "dog/\\xe9.png"


def test_broken_files_are_listed_and_shift_nothing(tmp_path, capsys):
    jpeg = encoded(pixels("cut", 64), "JPEG")
    broken = {"cat/0.png": b"", "cat/aa.jpg": jpeg[: len(jpeg) // 2], "dog/b.jpg": b"<html>"}
    write_files(tmp_path / "in", broken)
    store = audit(tmp_path, PETS)
    assert labels_by_id(store) == {name: name[:3] for name in PETS}
    assert np.array_equal(store.images, [pixels(name) for name in PETS])
    assert column(store, "index") == column(store, "row") == [1, 3, 4, 6]
    reasons = [reason.split(":")[0].split(",")[0] for reason in skipped(store).values()]
    assert reasons == ["the file is empty", "truncated or damaged", "not an image"]
    assert "3 skipped" in capsys.readouterr().out


def test_splits_with_a_class_missing_and_unlabelled_images(tmp_path):
    names = ["Train/cat/a.png", "Train/dog/b.png", "test/x.png", "valid/dog/c.png", "y/cat/d.png"]
    store = audit(tmp_path, names)
    assert column(store, "split") == ["train", "train", "val"]
    assert (column(store, "index"), store.labels.tolist()) == ([0, 1, 0], [0, 1, 1])
    assert list(skipped(store)) == ["test/x.png", "y/cat/d.png"]


def test_a_class_may_be_called_train(tmp_path):
    store = audit(tmp_path, ["bus/a.png", "test/c.png", "train/b.png"])
    assert (store.classes, set(column(store, "split"))) == (["bus", "test", "train"], {"train"})


def test_classes_keep_their_spelling_in_natural_order_and_lookalikes_are_named(tmp_path, capsys):
    names = ["2", "007", "7", "10", "ant", "Cat", "cat", "cat ", "None"]
    assert audit(tmp_path, [f"{name}/a.png" for name in names]).classes == names
    assert "Warning: the classes 'Cat', 'cat', 'cat ' differ only" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["test/cat/a.png", "test/dog/b.png"], "no usable training images"),
        (["cat/README"], "no usable images"),
        ([], "does not exist"),
        ([f"{name}/a.png" for name in "abcd"], "4 classes, over the limit of 3"),
    ],
)
def test_refusals_come_before_any_decoding(tmp_path, monkeypatch, files, message):
    monkeypatch.setattr(classes, "MAX_CLASSES", 3)
    monkeypatch.setattr(shrinking, "shrink_block", None)
    with pytest.raises(GhostError, match=message):
        audit(tmp_path, files)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("files", "labels"), [(["cat/a.png", "cat/b.png"], ["cat"] * 2), (["a.png", "b.png"], [""] * 2)]
)
def test_a_set_may_have_one_class_or_none(tmp_path, files, labels):
    store = audit(tmp_path, files)
    assert (column(store, "label"), store.classes) == (labels, [*filter(None, labels[:1])])
    assert (skipped(store), store.images_store) == ({}, store)


def test_a_failed_decode_keeps_the_earlier_store(tmp_path):
    before = contents(audit(tmp_path, PETS).folder)
    with pytest.raises(GhostError, match=r"no usable images.*the file is empty"):
        audit(tmp_path, dict.fromkeys(PETS, b""))
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("out", ["work/audit", "."])
def test_results_may_not_go_inside_the_source(tmp_path, out):
    root = write_files(tmp_path / "work", PETS)
    with pytest.raises(GhostError, match="inside the source"):
        decode(str(root), tmp_path / out)
    assert sorted(path.name for path in root.iterdir()) == ["cat", "dog"]


def test_several_processes_give_the_same_store(tmp_path):
    files = {f"{i % 3}/{i}.png": encoded(pixels(str(i), 4 + i % 5)) for i in range(400)}
    one = audit(tmp_path, files | {"1/200.png": b""})
    two = decode(str(tmp_path / "in"), tmp_path / "two", cores=2)
    assert contents(one.folder) == contents(two.folder)


@pytest.mark.parametrize(
    "change",
    [
        lambda root: write_files(root, ["cat/new.png"]),
        lambda root: (root / "cat/b.png").unlink(),
        lambda root: (root / "cat/b.png").rename(root / "dog/b.png"),
        lambda root: (root / "cat").rename(root / "cow"),
        lambda root: shutil.copy2(root / "dog/a.png", root / "cat/a.png"),
    ],
    ids=["add", "remove", "relabel", "rename class", "edit"],
)
def test_the_fingerprint_notices(tmp_path, change):
    root = write_files(tmp_path, PETS)
    for file in root.glob("*/*"):
        os.utime(file, (1, 1))
    os.utime(root / "dog/a.png", (2, 2))
    before = source_fingerprint(str(root))
    change(root)
    assert source_fingerprint(str(root)) != before


def test_the_fingerprint_of_a_missing_path_is_a_refusal(tmp_path):
    with pytest.raises(GhostError, match="does not exist"):
        source_fingerprint(str(tmp_path / "missing"))


def test_the_data_side_imports_nothing_heavy():
    code = """if True:
        import sys
        import ghost.formats.builtin, ghost.formats.fingerprint, ghost.cli.data, ghost.cli.fix
        assert not {"numpy", "pyarrow"} & sys.modules.keys()
        import ghost.steps.decode, ghost.api.apply
        assert not {"torch", "pooch"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-P", "-c", code], check=True)
