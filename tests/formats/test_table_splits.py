"""Splits that a table gives beside class folders, or by flags."""

import pytest
from tiny_sources import csv_rows, encoded, pixels, write_files

from ghost import GhostError
from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import DropImage, MoveToSplit, Relabel
from ghost.formats.source import find_source
from ghost.formats.writing import write_source

NAMES = [f"{kind}/{kind}{n}.png" for kind in ("cat", "dog") for n in range(4)]
SPLITS = ["train", "train", "train", "test"] * 2


def listing(header, line, only=None):
    lines = [line(name, s) for name, s in zip(NAMES, SPLITS, strict=True) if only in (None, s)]
    return "\n".join([*filter(None, [header]), *lines, ""]).encode()


def lists(pattern, line=lambda name, _: name, splits=("train", "test")):
    return {pattern.format(split): listing("", line, split) for split in splits}


def source_of(tmp_path, tables, name="", **options):
    images = {f"images/{name}": encoded(pixels(name)) for name in NAMES}
    return find_source(
        str(write_files(tmp_path / "in", images | tables) / name), ReadOptions(**options)
    )


def splits_of(source):
    return source.read().images["split"].to_pylist()


TABLES = {
    "a column": {"splits.csv": listing("path,split", "images/{},{}".format)},
    "ids": {"meta.csv": listing("image_id,set", lambda name, s: f"{name[4:-4]},{s}")},
    "no header": {"train_test_split.txt": listing("", "{} {}".format)},
    "below the top": {"meta/splits.csv": listing("path,split", "{},{}".format)},
    "Food-101": lists("meta/{}.txt", lambda name, _: name[:-4]),
    "the test list alone": lists("{}ing_list.txt", splits=["test"]),
    "a flag": {"a.csv": listing("path,is_train", lambda name, s: f"{name},{s == 'train'}")},
}


@pytest.mark.parametrize("tables", TABLES)
def test_a_table_with_no_labels_gives_class_folders_their_splits(tmp_path, tables):
    source = source_of(tmp_path, TABLES[tables])
    assert splits_of(source) == SPLITS and not source.read().warnings
    assert set(splits_of(source_of(tmp_path, TABLES[tables], split="none"))) == {"train"}

    edits = [Relabel("images/cat/cat3.png", "dog"), DropImage("images/dog/dog3.png")]
    write_source(source, source.read(), edits, tmp_path / "new")
    copy = find_source(str(tmp_path / "new"), ReadOptions()).read().images.to_pylist()
    assert [row["id"] for row in copy if row["split"] == "test"] == ["images/dog/cat3.png"]
    write_source(source, source.read(), [MoveToSplit("images/cat/cat0.png", "val")], tmp_path / "b")
    assert splits_of(find_source(str(tmp_path / "b"), ReadOptions())).count("val") == 1


def test_splits_that_cannot_be_told_are_not_guessed(tmp_path):
    folds = lists("{}1.txt") | {
        "train2.txt": lists("{}")["test"],
        "test2.txt": lists("{}")["train"],
    }
    assert set(splits_of(source_of(tmp_path / "folds", folds))) == {"train"}
    numbered = {"a.csv": listing("path,split", lambda name, s: f"{name},{len(s)}")}
    with pytest.raises(GhostError, match="column 'split' holds '4', '5'"):
        source_of(tmp_path, numbered).read()
    assert set(splits_of(source_of(tmp_path, numbered, split="none"))) == {"train"}


def test_a_table_has_its_splits_from_is_valid_unless_that_marks_sound_images(tmp_path):
    def table(split):
        text = listing("path,label,is_valid", lambda x, s: f"images/{x},{x[:3]},{s == split}")
        return source_of(tmp_path, {"a.csv": text}, "a.csv")

    assert set(splits_of(table("train"))) == {"train"}
    source = table("test")
    assert splits_of(source) == ["train", "train", "train", "val"] * 2
    moves = [MoveToSplit(f"images/{NAMES[0]}", "test"), MoveToSplit(f"images/{NAMES[3]}", "train")]
    write_source(source, source.read(), moves, tmp_path / "new")
    rows = [row[2:] for row in csv_rows(tmp_path / "new/a.csv")]
    assert (rows[0], rows[3], rows[7]) == (["True", "test"], ["False", "train"], ["True", "val"])
