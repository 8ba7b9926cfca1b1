"""The lists, tables and YAML file of a segmentation set: what they say, and how they follow."""

import pytest
import yaml
from fake_proposals import STEMS, mask_audit
from tiny_boxes import picture as small_picture
from tiny_masks import NAMES, SPLITS, mask_set, patch, picture, truth
from tiny_sources import contents, encoded, write_files

import ghost
from ghost.api.gate import check_limits
from ghost.dataset.edits import DropImage, MoveToSplit, Relabel, Repaint
from ghost.dataset.regions import encode_region
from ghost.formats.source import find_source
from ghost.formats.writing import write_source

LIST, B = "VOC/ImageSets/Segmentation/{}.txt".format, "VOC/JPEGImages/b.png"
REGION = encode_region(patch(0, 38, 6, 4))


def corrected(tmp_path, files, *edits):
    source = find_source(str(write_files(tmp_path / "in", files)))
    write_source(source, source.read(), edits, tmp_path / "out")
    return contents(tmp_path / "out")


@pytest.mark.parametrize(
    ("edits", "train", "val"),
    [
        ([], "aceghb", "bdf"),
        ([DropImage(f"{B} (2)")], "acegh", "bdf"),
        ([DropImage(B)], "aceghb", "df"),
        ([DropImage(B), DropImage(f"{B} (2)")], "acegh", "df"),
        ([MoveToSplit(B, "train")], "aceghb", "df"),
        ([MoveToSplit("VOC/JPEGImages/a.png", "val")], "cegh", "bdfa"),
        ([Repaint(f"{B} (2)", "1", REGION)], "aceghb", "bdf"),
        ([Repaint(f"{B} (2)", "1", REGION), DropImage(B)], "aceghb", "df"),
    ],
)
def test_an_image_in_two_lists_is_two_rows_of_one_file(tmp_path, edits, train, val):
    files = mask_set(layout="voc")[0]
    files[LIST("train")] += b"b\n"
    new, mask = corrected(tmp_path, files, *edits), "VOC/SegmentationClass/b.png"
    assert ["".join(new[LIST(x)].decode().split()) for x in ("train", "val")] == [train, val]
    assert (B in new) == (mask in new) == ("b" in train + val)
    assert (new.get(mask, files[mask]) != files[mask]) == any(type(x) is Repaint for x in edits)


@pytest.mark.parametrize("dropped", ["images/b.png", "images/b.png (2)"])
def test_an_image_that_a_table_has_in_two_splits_keeps_one_line(tmp_path, dropped):
    files, line = mask_set(layout="a table")[0], "{},images/b.png,masks/b.png\r\n".format
    files["metadata.csv"] += line("train").encode()
    gone = line("train" if "(2)" in dropped else "val").encode()
    new = corrected(tmp_path, files, DropImage(dropped))
    assert new == files | {"metadata.csv": files["metadata.csv"].replace(gone, b"")}


def test_a_new_class_of_an_image_in_two_lists_is_in_both(tmp_path):
    paths = {stem: f"{'benign' if stem < 'e' else 'malignant'}/{stem}" for stem in SPLITS}
    files = {f"{path}.png": encoded(picture(x)) for x, path in paths.items()}
    files |= {f"{path}_mask.png": encoded(truth(x) > 0) for x, path in paths.items()}
    for split, stems in (("train", "abcegh"), ("val", "bdf")):
        files[f"{split}.txt"] = "".join(f"{paths[x]}.png\n" for x in stems).encode()
    new = corrected(tmp_path, files, Relabel("benign/b.png (2)", "malignant"))
    assert b"malignant/b.png" in new["train.txt"] and b"malignant/b.png" in new["val.txt"]


@pytest.mark.parametrize("trained", ["train", "trainval"])
def test_the_leak_is_counted_and_mended(tmp_path, trained):
    files = {f"images/{x}.png": encoded(small_picture(x)) for x in STEMS}
    files |= {f"masks/{x}.png": encoded(truth(x)[:30, :40].astype("uint8")) for x in STEMS}
    files |= {f"{trained}.txt": "\n".join(STEMS[:10]).encode(), "test.txt": b"j\nk\nl\n"}
    audit = mask_audit(tmp_path, [], write_files(tmp_path / "in", files))
    outcomes = [check_limits(audit, {"leaks": share}, None)[0] for share in (0, 0.34)]
    assert [outcome.passed for outcome in outcomes] == [False, True]
    ghost.apply(audit, drop_copies="leaks", out=tmp_path / "out")
    new = contents(tmp_path / "out")
    assert sorted((new[f"{trained}.txt"] + b" " + new["test.txt"]).decode().split()) == [*STEMS]
    assert files.keys() <= new.keys()


def test_other_numbers_are_not_taken_for_numbered_images(tmp_path):
    files = {
        "classes.csv": b"id,name\n0,background\n1,cat\n2,dog\n",
        "train_log.csv": b"epoch,loss\n1,0.5\n2,0.25\n",
        "folds/1.json": b"[]",
    }
    for number, stem in enumerate(SPLITS):
        files[f"images/{number}.png"] = encoded(picture(stem))
        files[f"masks/{number}.png"] = encoded(truth(stem).astype("uint8"))
    new = corrected(tmp_path, files, DropImage("images/1.png"))
    assert new == {name: x for name, x in files.items() if not name.endswith("/1.png")}
    assert find_source(str(tmp_path / "in")).read().masks.reading().classes == NAMES


@pytest.mark.parametrize(
    ("layout", "before", "after"),
    [
        ("splits last", ["img_dir/train", "img_dir/val"], "img_dir/{}"),
        ("splits first", ["data/train/images", "data/val/images"], "data/{}/images"),
        ("voc", [LIST("train"), LIST("val")], LIST("{}")),
        ("no splits", ["images", "images"], "{}/images"),
    ],
)
def test_the_yaml_file_leads_to_each_split_of_the_copy(tmp_path, layout, before, after):
    rest = {"masks_dir": "ann_dir", "names": NAMES}
    settings = {"path": str(tmp_path / "in"), "train": before[0], "val": before[1]} | rest
    files = mask_set(layout=layout)[0] | {"data.yaml": yaml.safe_dump(settings).encode()}
    ids = sorted(
        find_source(str(write_files(tmp_path / "in", files))).read().images["id"].to_pylist()
    )
    new = corrected(tmp_path, files, MoveToSplit(ids[0], "test"), MoveToSplit(ids[1], "val"))
    splits = {split: after.format(split) for split in ("train", "val", "test")}
    assert yaml.safe_load(new["data.yaml"]) == splits | rest
