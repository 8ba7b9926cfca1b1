import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from tiny_sources import (
    PETS,
    column,
    encoded,
    image_table,
    labels_by_id,
    pixels,
    skipped,
    write_files,
    write_shard,
)

from ghost.errors import GhostError
from ghost.formats.fingerprint import source_fingerprint
from ghost.results.store import INDEX_SCHEMA, Store
from ghost.steps.decode import decode

LABELS = [name[:3] for name in PETS]
CLEAN = "path,label\n" + "".join(f"{name},{name[:3]}\n" for name in PETS)


@pytest.fixture
def folder(tmp_path):
    return decode(str(write_files(tmp_path / "in", PETS)), tmp_path / "from-folder")


def from_csv(tmp_path, text, **options):
    path = write_files(tmp_path / "in", PETS) / "labels.csv"
    path.write_bytes(text.encode())
    return decode(str(path), tmp_path / "out", **options)


def from_shard(tmp_path, table, **options):
    return decode(str(write_shard(tmp_path / "set.parquet", table)), tmp_path / "out", **options)


def assert_same_store(first, second):
    assert first.index.select(INDEX_SCHEMA.names).equals(second.index.select(INDEX_SCHEMA.names))
    assert first.classes == second.classes
    assert np.array_equal(first.images, second.images)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy pets\r\n\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n\r\n"),
        CLEAN.replace("path,label", "File Name,CLASS").replace("/", "\\"),
        CLEAN.replace("path,label", "photo,species").replace("\ncat", "\n./cat"),
        CLEAN.replace(",", " , "),
        CLEAN.partition("\n")[2],
        CLEAN.partition("\n")[2].replace(",", " "),
    ],
)
def test_a_table_gives_the_folder_s_store(tmp_path, folder, text):
    assert_same_store(from_csv(tmp_path, text), folder)


def test_absolute_paths_give_the_same_ids(tmp_path, folder):
    text = CLEAN.replace("\ncat", f"\n{tmp_path}/in/cat")
    assert_same_store(from_csv(tmp_path, text), folder)


def test_an_accent_encoded_the_other_way_finds_its_file(tmp_path):
    write_files(tmp_path / "in", ["e\u0301.png"])
    assert len(from_csv(tmp_path, CLEAN + "\u00e9.png,cat\n")) == 5


def test_accents_in_paths_do_not_depend_on_the_locale(tmp_path):
    write_files(tmp_path / "in", ["é.png"])
    expected = from_csv(tmp_path, CLEAN + "é.png,cat\n")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-P", "-m", "ghost", "decode", "in/labels.csv", "--out", "ascii"]
    subprocess.run(command, cwd=tmp_path, env=ascii_only, check=True)
    assert_same_store(Store.open(tmp_path / "ascii"), expected)


def test_labels_stay_as_written_and_a_blank_one_is_reported(tmp_path):
    text = "path,label\ncat/a.png,007\ncat/b.png, \ndog/a.png,NA\nno.png,x\n,x\ndog/c.png,1.0\n"
    store = from_csv(tmp_path, text)
    assert labels_by_id(store) == {"cat/a.png": "007", "dog/a.png": "NA", "dog/c.png": "1.0"}
    assert skipped(store) == {
        "cat/b.png": "the label is blank",
        "no.png": "the file does not exist",
        "line 6": "the path is blank",
    }
    assert store.classes == ["1.0", "007", "NA"]


def test_a_path_listed_twice(tmp_path, capsys):
    store = from_csv(tmp_path, CLEAN + "cat\\a.png,dog\ndog/c.png,dog\n")
    assert column(store, "id") == PETS[1:]
    assert skipped(store) == {
        "cat/a.png": "listed with different labels: 'cat', 'dog' on lines 2, 6",
        "dog/c.png": "listed more than once: line 5 is the one audited",
    }
    assert "different labels, and left out: 'cat/a.png'" in capsys.readouterr().out


def test_split_and_group_columns(tmp_path):
    text = "path,Split,label,day\ncat/a.png,Train,a,1\ncat/b.png,validation,a,\n"
    text += "dog/a.png,train,b,1\ndog/c.png,,b,2\n"
    store = from_csv(tmp_path, text, group_column="DAY")
    assert column(store, "split") == ["train", "val", "train"]
    assert (column(store, "index"), column(store, "group")) == ([0, 0, 1], ["1", None, "1"])
    assert skipped(store) == {"dog/c.png": "the split is blank"}
    assert column(from_csv(tmp_path, text, split_column="none"), "split") == ["train"] * 4


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("path,old,new\ncat/a.png,a,b\n", {}, "'path', 'old', 'new'. Pass --label-column"),
        ("path,label,class\ncat/a.png,a,b\n", {}, "Pass --label-column"),
        ("a,b,label\ncat/a.png,cat/b.png,x\n", {}, "Pass --image-column"),
        (CLEAN, {"label_column": "kind"}, "no column 'kind' for --label-column"),
        ("path,label,split\ncat/a.png,a,fold1\n", {}, "holds 'fold1'.*--split-column none"),
        ("cat/a.png,a,b\n", {}, "'1', '2', '3'. Pass --label-column"),
        ("path,label\n", {}, "no usable images"),
        ("path,label\nx.png,a\ny.png,b\n", {}, "none of the files.*'x.png'"),
    ],
)
def test_an_unclear_table_says_what_to_do(tmp_path, text, options, message):
    with pytest.raises(GhostError, match=message):
        from_csv(tmp_path, text, **options)


def test_a_table_s_fingerprint_covers_the_files_it_names(tmp_path):
    from_csv(tmp_path, CLEAN + "later.png,cat\n")
    table = tmp_path / "in/labels.csv"
    seen = [source_fingerprint(str(table))]
    for files in ({"cat/a.png": b"edited"}, ["later.png"], {"labels.csv": CLEAN.encode()}):
        write_files(table.parent, files)
        seen.append(source_fingerprint(str(table)))
    write_files(table.parent, ["unlisted.png"])
    assert len(set(seen)) == 4
    assert source_fingerprint(str(table)) == seen[-1]


@pytest.mark.parametrize("container", ["parquet", "file", "stream"])
@pytest.mark.parametrize(
    "table",
    [
        image_table(PETS, label=LABELS),
        image_table(PETS, ["dog", "unused", "cat"], label=[2, 2, 0, 0], note=list("abcd")),
        image_table(PETS, label=pa.array(LABELS).dictionary_encode()),
        pa.table({"file": PETS, "jpg": [encoded(pixels(name)) for name in PETS], "y": LABELS}),
    ],
    ids=["names", "ClassLabel", "categorical", "bare bytes"],
)
def test_parquet_and_arrow_give_the_folder_s_store(tmp_path, folder, table, container):
    name = "set.parquet" if container == "parquet" else "set.arrow"
    path = write_shard(tmp_path / name, table, container)
    assert_same_store(decode(str(path), tmp_path / "out"), folder)


def test_row_order_changes_no_pixel(tmp_path):
    images = [encoded(pixels("a", 4)[..., 0]), encoded(pixels("b", 9)), encoded(pixels("c", 30))]
    table = pa.table({"image": images, "label": ["10", "9", "9"]})
    forward = from_shard(tmp_path / "1", table)
    backward = from_shard(tmp_path / "2", table.take([2, 1, 0]))
    assert np.array_equal(forward.images, backward.images[::-1])
    assert forward.classes == backward.classes == ["9", "10"]


def test_a_folder_of_shards_takes_splits_from_their_names(tmp_path):
    for name in ("train-00000-of-00002", "train-00001-of-00002", "validation-00000-of-00001"):
        table = image_table(["a.png", "b.png"], ["x", "y"], label=[0, 1])
        write_shard(tmp_path / f"set/data/{name}.parquet", table)
    write_files(tmp_path / "set", ["README.md", "assets/banner.png", "data/cache-1.arrow"])
    store = decode(str(tmp_path / "set"), tmp_path / "out")
    assert column(store, "id") == ["train/0", "train/1", "train/2", "train/3", "val/0", "val/1"]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (image_table(PETS, ["a", "b"], label=[0, -1, None, 1]), ["a", "b"]),
        (image_table(PETS, ["crane", "crane"], label=[0, -1, -1, 1]), ["crane (0)", "crane (1)"]),
        (image_table(PETS, label=[10.0, float("nan"), None, 2.5]), ["10", "2.5"]),
    ],
)
def test_missing_labels_are_not_classes(tmp_path, table, expected):
    store = from_shard(tmp_path, table)
    assert labels_by_id(store) == dict(zip((PETS[0], PETS[3]), expected, strict=True))
    assert skipped(store) == dict.fromkeys(PETS[1:3], "the label is blank")


def test_other_label_columns_have_no_effect(tmp_path):
    first, second = (
        from_shard(
            tmp_path / name, image_table(PETS, noisy=LABELS, clean=clean), label_column="noisy"
        )
        for name, clean in (("1", list("abcd")), ("2", [[1], [2], [3], [4]]))
    )
    assert_same_store(first, second)
    assert first.notes["source"]["fingerprint"] == second.notes["source"]["fingerprint"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (image_table(PETS, a=LABELS, b=LABELS), "'image', 'a', 'b'. Pass --label-column"),
        (image_table(PETS, label=[[[1]], [[2]], [], []]), "words or numbers, or lists of them"),
        (image_table(PETS, ["a", "b"], label=[0, 1, 2, 0]), "names only 2 classes"),
        (pa.table({"path": PETS, "label": LABELS}), "none of the files.*--image-root"),
    ],
)
def test_an_unclear_parquet_file_says_why(tmp_path, table, message):
    with pytest.raises(GhostError, match=message):
        from_shard(tmp_path, table)


@pytest.mark.parametrize("name", ["set.parquet", "set.arrow", "set.npz"])
@pytest.mark.parametrize("content", [b"", b"PAR1 cut short", b"version https://git-lfs"])
def test_a_damaged_file_is_named(tmp_path, name, content):
    with pytest.raises(GhostError, match=name):
        decode(str(write_files(tmp_path, {name: content}) / name), tmp_path / "out")
