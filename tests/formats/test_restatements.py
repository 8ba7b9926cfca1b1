"""Columns that say the labels another way change with them."""

import io
import json
import tarfile

import numpy as np
import pyarrow.parquet as pq
import pytest
from tiny_layouts import as_npz, tarred
from tiny_sources import csv_rows, write_files
from tiny_tags import FILES, IMAGES, MARKS, NAMES, NUMBERS, STACK, TAGS, parquet, table

from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import Add, Relabel, Remove
from ghost.formats.source import find_source
from ghost.formats.writing import write_source

CLASSES = ["cat", "dog", "owl"] * 3 + ["cat"]


def written(tmp_path, layout, edits, **options):
    """The copy. By default the second image gains `sea`, and the first loses it."""
    path = write_files(tmp_path / "in", layout[0]) / layout[1]
    source = find_source(str(path), ReadOptions(**options))
    ids = source.read().images["id"].to_pylist()
    edits = edits or [Add(ids[1], "sea"), Remove(f"{ids[0]}#0")]
    write_source(source, source.read(), edits, tmp_path / "new")
    return tmp_path / "new" / layout[1]


def numbers(tags):
    return [NAMES.index(tag) for tag in tags]


SPELLINGS = {
    "label_names": lambda tags: ";".join(tags),
    "genre_ids": lambda tags: " ".join(str(10 + n) for n in numbers(tags)),
    "Stichworte": lambda tags: repr([tag[::-1] for tag in tags]),
    "multi_hot": lambda tags: str([int(name in tags) for name in NAMES]),
    "sea": lambda tags: str(int("sea" in tags)),
    "has_sea": lambda tags: str("sea" in tags),
    "num_tags": lambda tags: str(len(tags)),
    "label_code": lambda tags: str(sum(2**n for n in numbers(tags))),
}


@pytest.mark.parametrize("name", [*SPELLINGS, "original_labels", "visits"])
def test_a_column_that_repeats_the_tags_follows_them(tmp_path, name):
    spell = SPELLINGS.get(name, "|".join if name == "original_labels" else SPELLINGS["num_tags"])
    lines = (f'{f},{"|".join(t)},"{spell(t)}"' for f, t in zip(FILES, TAGS, strict=True))
    copy = written(tmp_path, table(f"path,labels,{name}", lines), [])
    tags = [["sky"], ["tree", "sea"], *TAGS[2:]] if name in SPELLINGS else TAGS
    assert [row[2] for row in csv_rows(copy)] == [*map(spell, tags)]


def test_a_new_combination_of_tags_gets_a_new_code(tmp_path):
    tags = [its if its != ["sea", "tree"] else ["sea"] for its in TAGS]
    codes = map(SPELLINGS["label_code"], tags)
    lines = (f"{f},{'|'.join(t)},{c}" for f, t, c in zip(FILES, tags, codes, strict=True))
    copy = written(tmp_path, table("path,labels,label_id", lines), [])
    assert [row[2] for row in csv_rows(copy)[:2]] == ["2", "8"]


def test_a_new_row_for_a_tag_has_its_number_and_the_count_follows(tmp_path):
    pairs = zip(FILES, TAGS, strict=True)
    lines = (f"{f},{tag},{NAMES.index(tag)},{len(its)}" for f, its in pairs for tag in its)
    rows = csv_rows(written(tmp_path, table("path,label,label_id,n_labels", lines), []))
    assert sorted(map(",".join, rows))[:3] == [
        "im0.png,sky,1,1",
        "im1.png,sea,0,2",
        "im1.png,tree,2,2",
    ]


def test_lists_in_parquet_follow_the_tags(tmp_path):
    columns = {"ids": NUMBERS, "hot": MARKS.astype(float).tolist(), "sea": MARKS[:, 0] > 0}
    layout = parquet(labels=TAGS, embedding=(MARKS / 2).tolist(), **columns)
    found = pq.read_table(written(tmp_path, layout, []) / "a.parquet")[:2].to_pydict()
    assert [found[name] for name in columns] == [
        [[1], [2, 0]],
        [[0, 1, 0], [1, 0, 1]],
        [False, True],
    ]
    assert found["embedding"] == (MARKS[:2] / 2).tolist()


def test_json_in_a_webdataset_follows_the_tags(tmp_path):
    samples = {}
    for file, tags in zip(FILES, TAGS, strict=True):
        record = json.dumps({"tags": tags, "tag_ids": numbers(tags)}).encode()
        samples |= {file: IMAGES[file], file.replace("png", "json"): record}
    copy = written(tmp_path, ({"a.tar": tarred(samples)}, "a.tar"), [])
    with tarfile.open(fileobj=io.BytesIO(copy.read_bytes())) as archive:
        assert json.load(archive.extractfile("im1.json"))["tag_ids"] == [2, 0]


def test_arrays_follow_the_tags_or_the_class(tmp_path):
    names = np.array(["|".join(tags) for tags in TAGS])
    layout = {"a.npz": as_npz(x=STACK, y=MARKS, names=names)}, "a.npz"
    copy = written(tmp_path / "tags", layout, [Add("train/1", "0")])
    assert np.load(copy)["names"].tolist() == [names[0], "tree|sea", *names[2:]]

    ids = np.unique(CLASSES, return_inverse=True)[1]
    arrays = {"labels": CLASSES, "label_ids": ids, "labels_onehot": np.eye(3)[ids], "site": ids}
    layout = {"a.npz": as_npz(x=STACK, **arrays)}, "a.npz"
    copy = np.load(written(tmp_path / "classes", layout, [Relabel("train/0", "owl")]))
    assert [copy[name][0].tolist() for name in arrays] == ["owl", 2, [0, 0, 1], 0]


@pytest.mark.parametrize(("label", "flags"), [("owl", "0,0,1"), ("cat|owl", "1,0,1")])
def test_a_flag_for_each_class_follows_the_label(tmp_path, label, flags):
    marks = [",".join(str(int(x == name)) for name in CLASSES[:3]) for x in CLASSES]
    lines = (f"{f},{x},{m},{m[0]}" for f, x, m in zip(FILES, CLASSES, marks, strict=True))
    layout = table("path,label,cat,is_dog,label_owl,indoors", lines)
    copy = written(tmp_path, layout, [Relabel(FILES[0], label)])
    assert ",".join(csv_rows(copy)[0]) == f"im0.png,{label},{flags},1"
