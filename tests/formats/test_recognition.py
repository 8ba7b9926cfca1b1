"""Which format wins, and that whatever looks like an annotation is read or named."""

import io
import json
import tarfile
import zipfile

import numpy as np
import pytest
from tiny_layouts import (
    BY_SPLIT,
    FLAT,
    OTHER_LAYOUTS,
    PLAIN,
    POOLED,
    ROWS,
    UNSPLIT,
    as_npz,
    as_parquet,
    card,
    images,
    named,
    number,
    table,
)
from tiny_sources import contents, encoded, pixels, write_files

from ghost import GhostError
from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import DropImage, Relabel
from ghost.formats.source import find_source
from ghost.formats.writing import write_source

LABELS, SPLITS = [row[1] for row in ROWS], ["test" if row[2] else "train" for row in ROWS]
AGREEING = table("path,label", "{label}/{stem}.png,{label}")
CONTRADICTING = AGREEING.replace(b"im0.png,cat", b"im0.png,dog")
MASK = encoded(np.tri(32, dtype=np.uint8))


def read(tmp_path, files, name=".", **options):
    return find_source(str(write_files(tmp_path, files) / name), ReadOptions(**options)).read()


def by_stem(data):
    """Each image's label and split, in the order of ROWS."""
    ids, splits = data.images.select(["id", "split"]).to_pydict().values()
    rows = sorted(
        zip((i.rpartition("/")[2] for i in ids), data.image_labels(), splits, strict=True)
    )
    return [row[1] for row in rows], [row[2] for row in rows]


def photos(pattern):
    return {name: encoded(pixels(name, 32)) for name in images(pattern)}


def masks(pattern):
    return dict.fromkeys(images(pattern), MASK)


@pytest.mark.parametrize(
    "files",
    [
        {"labels.csv": CONTRADICTING},
        {"labels.csv": CONTRADICTING.replace(b"path,label", b"file,animal")},
        {
            "labels.csv": AGREEING.replace(b",cat", b",x")
            .replace(b",dog", b",cat")
            .replace(b",x", b",dog")
        },
        {
            "labels.parquet": as_parquet(
                ROWS, None, False, path=lambda s, c, _: f"{c}/{s}.png", label=lambda *_: "cat"
            )
        },
        {"labels.parquet": as_parquet(ROWS, label=named)},
    ],
)
def test_a_rival_to_the_class_folders_is_a_tie_that_names_both(tmp_path, files):
    [name] = files
    with pytest.raises(GhostError, match=rf"2 ways.*class folders.*--class-level.*{name}"):
        read(tmp_path, UNSPLIT | files)
    assert by_stem(read(tmp_path, {}, class_level=1))[0] == LABELS
    assert len(read(tmp_path, {}, name).annotations) == len(ROWS)


def test_naming_a_column_chooses_the_table(tmp_path):
    assert (
        read(tmp_path, UNSPLIT | {"a.csv": CONTRADICTING}, label="label").image_labels()[0] == "dog"
    )


def test_a_stray_list_sets_no_split_and_a_placeholder_no_label(tmp_path):
    data = read(tmp_path / "a", UNSPLIT | {"test_errors.txt": b"cat/im0.png cat\n"})
    assert by_stem(data) == (LABELS, ["train"] * 7)
    answers = {"answers.csv": table("id,label", "{stem},cat", [True])}
    assert (
        len(read(tmp_path / "b", OTHER_LAYOUTS["flat test folder"][0] | answers).annotations) == 4
    )


def test_tables_that_agree_give_what_the_folders_lack(tmp_path):
    for name in ("folders split by a table", "folders split by lists"):
        assert by_stem(read(tmp_path / name, OTHER_LAYOUTS[name][0])) == (LABELS, SPLITS)
    answers = {"test.csv": table("id,animal", "{stem},{label}", [True])}
    assert by_stem(read(tmp_path / "flat", OTHER_LAYOUTS["flat test folder"][0] | answers)) == (
        LABELS,
        SPLITS,
    )


@pytest.mark.parametrize(
    "others",
    [
        {"features.npz": as_npz(x=np.zeros((7, 4)))},
        {
            "features.parquet": as_parquet(
                ROWS, None, False, id=lambda s, *_: s, vector=lambda *_: [0.5]
            )
        },
        dict.fromkeys(
            ["decisions.csv", "changes-2.csv", "sample_submission.csv"],
            b"id,label\nim0,dog\nim2,cat\n",
        ),
        {"notes.csv": b"a,b\n1,2\n", "config.json": b"{}"},
    ],
)
@pytest.mark.parametrize(
    "files", [UNSPLIT, POOLED | {"a.csv": table("id,label", "{stem},{label}")}]
)
def test_files_that_label_nothing_change_nothing(tmp_path, files, others):
    assert by_stem(read(tmp_path, files | others))[0] == LABELS


def test_shards_outrank_a_few_illustrations_but_not_another_table_of_labels(tmp_path):
    files = {"a.parquet": as_parquet(ROWS, label=named)} | dict.fromkeys(
        ["x/a.png", "y/a.png"], MASK
    )
    assert read(tmp_path, files).image_labels() == LABELS
    other = as_parquet(ROWS[:1], None, False, path=lambda *_: "x/a.png", label=named)
    with pytest.raises(GhostError, match=r"a\.parquet.*b\.parquet"):
        read(tmp_path, {"b.parquet": other})


@pytest.mark.parametrize(
    ("picture", "mask"),
    [
        ("images/{stem}.jpg", "masks/{stem}.png"),
        ("{split}/{stem}.png", "{split}annot/{stem}.png"),
        ("{split}/img/{stem}.png", "{split}/gt/{stem}.png"),
        ("{stem}.jpg", "{stem}.png"),
        ("images/{stem}.png", "b/{stem}.png"),
        ("rgb/{stem}.png", "labels/{stem}_L.png"),
        ("{label}/{stem}.png", "{label}/{stem}_mask.png"),
        ("{label}/images/{stem}.png", "{label}/masks/{stem}.png"),
    ],
)
def test_masks_are_told_from_their_images(tmp_path, picture, mask):
    data = read(tmp_path, photos(picture) | masks(mask))
    pairs = zip(data.images["id"].to_pylist(), data.masks.names(), strict=True)
    assert dict(pairs) == dict(zip(images(picture), images(mask), strict=True))


@pytest.mark.parametrize(
    "files",
    [
        photos("mask/{stem}.png") | photos("no_mask/{stem}.png"),
        photos("face/{stem}.png") | photos("face_mask/{stem}.png"),
        photos("without_mask/{stem}.png") | photos("with_mask/{stem}_mask.png"),
        masks("a/{stem}.png") | masks("b/{stem}.png"),
        photos("{label}/{stem}.jpg") | photos("{label}/{stem}.png"),
    ],
)
def test_classes_whose_files_share_their_names_are_no_masks(tmp_path, files):
    assert len(read(tmp_path, files).annotations) == 14


@pytest.mark.parametrize("mask", ["{label}/x/{stem}_mask.png", "{label}/masks/{stem}.png"])
def test_with_a_class_level_masks_go_with_their_images(tmp_path, mask):
    files = photos("{label}/x/{stem}.png") | masks(mask)
    source = find_source(str(write_files(tmp_path / "in", files)), ReadOptions(class_level=1))
    data = source.read()
    assert by_stem(data)[0] == LABELS
    write_source(
        source,
        data,
        [Relabel("cat/x/im0.png", "dog"), DropImage("dog/x/im1.png")],
        tmp_path / "new",
    )
    expected = {n.replace("cat/", "dog/") if "im0" in n else n for n in files if "im1" not in n}
    assert contents(tmp_path / "new").keys() == expected


@pytest.mark.parametrize(
    ("files", "name"),
    [
        (
            images("clip{stem}/{stem}.png")
            | {"annotations.json": json.dumps([*images("{stem}.png")]).encode()},
            "annotations.json",
        ),
        (
            images("src/{stem}.png")
            | {"doc/a.png": MASK, "src/labels.csv": table("", "{stem}.png {label}")},
            "src/labels.csv",
        ),
        (
            POOLED
            | {
                "README": b"",
                "annotations/all.csv": table("id,kind", "../pictures/{stem}.png,{label}"),
            },
            "all.csv",
        ),
        (POOLED | {"imagelabels.mat": b"MATLAB"}, "imagelabels.mat"),
        (POOLED | dict.fromkeys(images("pictures/{stem}.json"), b"{}"), "im0.json"),
        (
            POOLED
            | masks("m/{stem}.png")
            | {"a.csv": table("image,mask", "pictures/{stem}.png,m/{stem}.png")},
            "masks",
        ),
    ],
)
def test_annotations_in_no_known_format_are_named(tmp_path, files, name):
    with pytest.raises(GhostError, match=name):
        read(tmp_path, files)


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ("Usage", ("Training", "PublicTest")),
        ("fold", ("train", "test")),
        ("whatever", ("TRAIN", "eval")),
    ],
)
def test_a_split_column_is_known_by_its_values(tmp_path, column, words):
    def cell(stem, label, split):
        return words[split == "test"]

    text = table(f"id,label,{column}", "{stem},{label},{split}").decode()
    text = text.replace(",train", f",{words[0]}").replace(",test", f",{words[1]}")
    shards = {
        f"{n}.parquet": as_parquet(rows, label=named, **{column: cell})
        for n, rows in enumerate(BY_SPLIT.values())
    }
    arrays = as_npz(x=np.zeros((7, 4, 4)), y=LABELS, **{column: [cell(0, 0, s) for s in SPLITS]})
    for n, files in enumerate([POOLED | {"a.csv": text.encode()}, shards, {"a.npz": arrays}]):
        assert read(tmp_path / str(n), files).images["split"].to_pylist() == SPLITS


def test_numbered_folds_and_classes_are_no_splits_and_two_split_columns_are_refused(tmp_path):
    text = table("id,label,fold,kind", "{stem},{split},{cat},freight {split}")
    assert by_stem(read(tmp_path, POOLED | {"a.csv": text})) == (SPLITS, ["train"] * 7)
    with pytest.raises(GhostError, match="'set', 'usage' all hold splits"):
        read(tmp_path, {"a.csv": table("id,label,set,usage", "{stem},{label},{split},{split}")})


def test_a_value_that_is_no_split_is_named_in_a_column_of_splits(tmp_path):
    text = table("id,label,subset", "{stem},{label},{split}").replace(b"test", b"private")
    with pytest.raises(GhostError, match="'subset' holds 'private'"):
        read(tmp_path, POOLED | {"a.csv": text})


def test_columns_that_restate_the_label_follow_it_and_others_do_not(tmp_path):
    text = table("id,label,label_id,truth", "{stem},{label},{dog},{label}")
    source = find_source(str(write_files(tmp_path / "in", FLAT | {"a.csv": text})))
    write_source(source, source.read(), [Relabel("train/im0.png", "dog")], tmp_path / "new")
    assert (tmp_path / "new/a.csv").read_bytes() == text.replace(b"im0,cat,0,cat", b"im0,dog,1,cat")


@pytest.mark.parametrize(
    ("files", "lacks"),
    [
        (
            {"data/train-00000-of-00002.parquet": as_parquet(ROWS, label=number)},
            "train-00001-of-00002",
        ),
        (
            {"a.parquet": as_parquet(ROWS, label=number)} | card({}, {"train": "a*", "test": "b*"}),
            "b\\*",
        ),
        (PLAIN | card({"train": 40, "test": 3}), "7 of the 43"),
    ],
)
def test_a_cache_that_holds_a_part_of_a_repository_is_refused(tmp_path, monkeypatch, files, lacks):
    home = write_files(tmp_path / "datasets--someone--pets", {"refs/main": b"a" * 40})
    write_files(home / "snapshots" / ("a" * 40), files)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(GhostError, match=f"only a part.*{lacks}"):
        find_source("someone/pets")


@pytest.mark.parametrize(
    "front", ["configs: [1]", "configs: {data_files: [{split: a}]}", "configs: 2024-13-45"]
)
def test_a_card_that_datasets_could_not_read_is_named(tmp_path, front):
    with pytest.raises(GhostError, match="README"):
        read(tmp_path, PLAIN | {"README.md": f"---\n{front}\n---\n".encode()})


def test_a_folder_of_some_shards_is_read_and_its_gaps_are_named(tmp_path):
    data = read(tmp_path, {"train-00000-of-00002.parquet": as_parquet(ROWS, label=named)})
    assert data.image_labels() == LABELS and "train-00001-of-00002" in data.warnings[0]


def test_a_zip_may_hold_utf8_names_without_saying_so(tmp_path):
    class Unflagged(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(), self.flag_bits

    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("Käfer/a.png", "猫/a.png"):
            archive.writestr(Unflagged(name), encoded(pixels(name)))
    data = read(tmp_path, {}, "a.zip")
    assert data.image_labels() == ["Käfer", "猫"]
    assert next(data.items(np.array([1]))) == encoded(pixels("猫/a.png"))


def test_a_hard_link_in_a_tar_is_its_file(tmp_path):
    (write_files(tmp_path / "in", UNSPLIT) / "dog/same.png").hardlink_to(
        tmp_path / "in/cat/im0.png"
    )
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        archive.add(tmp_path / "in", ".")
    data = read(tmp_path, {"a.tar": file.getvalue()}, "a.tar")
    assert next(data.items(np.array([7]))) == UNSPLIT["cat/im0.png"]
