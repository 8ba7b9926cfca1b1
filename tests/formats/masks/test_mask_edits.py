"""A corrected segmentation set holds the source's masks with exactly the edits, in their form."""

import io
import random
import shutil

import numpy as np
import pytest
from PIL import Image
from tiny_layouts import zipped
from tiny_masks import (
    COLOURS,
    ENCODINGS,
    LAYOUTS,
    SOFT_ENCODINGS,
    SPLITS,
    assert_alike,
    held,
    in_colour,
    mask_set,
    patch,
    picture,
    stems_of,
    truth,
    white,
)
from tiny_sources import contents, encoded, write_files

from ghost import GhostError
from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import DropImage, MoveToSplit, Relabel, Repaint
from ghost.dataset.regions import encode_region
from ghost.formats import mask_folders
from ghost.formats.source import find_source
from ghost.formats.writing import write_source


def corrected(tmp_path, files, *edits, **options):
    source = find_source(str(write_files(tmp_path / "in", files)), ReadOptions(**options))
    write_source(source, source.read(), edits, tmp_path / "out")
    return contents(tmp_path / "out")


def paint(image, label, *box, **more):
    return Repaint(image, label, encode_region(patch(*box)), **more)


def opened(content):
    return Image.open(io.BytesIO(content))


def random_edits(rng, data, model):
    """The edits, which are also made in `model`. The image a keeps every class in training."""
    edits, classes = [], data.masks.reading().classes
    for image, stem in zip(data.images["id"].to_pylist(), stems_of(data), strict=True):
        split, names = model[stem]
        if stem != "a" and rng.random() < 0.2:
            edits.append(DropImage(image))
            del model[stem]
            continue
        if stem != "a" and rng.random() < 0.5:
            edits.append(MoveToSplit(image, split := rng.choice(["train", "val", "test"])))
        while stem != "a" and rng.random() < 0.5:
            box = rng.randrange(40), rng.randrange(36), rng.randint(8, 24), rng.randint(8, 24)
            edits.append(paint(image, label := rng.choice(classes), *box))
            names[patch(*box) & (names != "void")] = label
        model[stem] = split, names
    return edits


CASES = [(encoding, "camvid") for encoding in ENCODINGS | SOFT_ENCODINGS]
CASES += [("named index", layout) for layout in LAYOUTS]


@pytest.mark.parametrize(("encoding", "layout"), CASES)
def test_the_copy_holds_the_set_with_exactly_the_edits(tmp_path, encoding, layout):
    files, model = mask_set(encoding, layout)
    source = find_source(str(write_files(tmp_path / "in", files)))
    share = 1 if encoding in ENCODINGS else 0.85 if "colour" in encoding else 0.98
    assert_alike(held(data := source.read()), model, share)
    edits = random_edits(random.Random(encoding + layout), data, model)
    written = write_source(source, data, edits, tmp_path / "out")
    assert contents(tmp_path / "in") == files
    shutil.rmtree(tmp_path / "in")
    assert_alike(held(copy := find_source(str(written.folder)).read()), model, share)
    ids = [name for name in data.images["id"].to_pylist() if DropImage(name) not in edits]
    assert {written.new_ids.get(name, name) for name in ids} == {*copy.images["id"].to_pylist()}
    assert not copy.warnings


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_repaint_changes_nothing_but_its_pixels(tmp_path, encoding):
    files, _ = mask_set(encoding)
    label, name = ENCODINGS[encoding][2][1], "trainannot/a.png"
    new = corrected(tmp_path, files, paint("train/a.png", label, 24, 36, 9, 12))
    assert new | {name: files[name]} == files
    before, after = opened(files[name]), opened(new[name])
    assert (after.mode, after.getpalette()) == (before.mode, before.getpalette())
    assert new[name][24:26] == files[name][24:26]  # the bit depth and the colour type
    changed = np.atleast_3d(np.asarray(before) != np.asarray(after)).any(axis=2)
    classes = truth("a", has_void=ENCODINGS[encoding][3])
    assert (changed == patch(24, 36, 9, 12) & (classes == 0)).all()


def test_void_is_painted_over_only_on_request(tmp_path):
    edit = paint("train/a.png", "1", 0, 40, 8, 8, over_void=True)
    new = corrected(tmp_path, mask_set()[0], edit)["trainannot/a.png"]
    assert np.asarray(opened(new))[47, 6:10].tolist() == [1, 1, 255, 255]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (paint("train/a.png", "7", 0, 0, 4, 4), "no class '7'"),
        (paint("train/c.png", "1", 0, 0, 4, 4), "no mask"),
        (Repaint("train/a.png", "1", encode_region(np.ones((3, 3), bool))), "do not fit"),
    ],
)
def test_a_repaint_that_cannot_be_made_writes_nothing(tmp_path, edit, message):
    files = {name: x for name, x in mask_set()[0].items() if name != "trainannot/c.png"}
    with pytest.raises(GhostError, match=message):
        corrected(tmp_path, files, edit)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("fault", ["unpainted", "another file"])
def test_a_copy_whose_masks_are_wrong_is_caught(tmp_path, monkeypatch, fault):
    files, _ = mask_set()
    wrong = {"train/c.png": {"trainannot/c.png": files["trainannot/e.png"]}}
    painter = mask_folders.with_other_series
    faulty = {"unpainted": lambda *_: {}, "another file": lambda *x: painter(*x) | wrong}[fault]
    monkeypatch.setattr(mask_folders, "with_other_series", faulty)
    with pytest.raises(GhostError, match=r"not repainted|has another mask"):
        corrected(tmp_path, files, paint("train/a.png", "1", 30, 30, 9, 9))


def test_a_turned_and_a_smaller_mask_are_painted_where_the_image_shows_it(tmp_path):
    files, _ = mask_set()
    exif = Image.Exif()
    exif[274] = 6
    files["train/a.png"] = encoded(np.ascontiguousarray(np.rot90(picture("a"))), exif=exif)
    files["trainannot/a.png"] = encoded(np.rot90(truth("a")).astype(np.uint8))
    files["trainannot/c.png"] = encoded(truth("c")[::2, ::2].astype(np.uint8))
    edits = [paint(f"train/{stem}.png", "2", 0, 36, 10, 6) for stem in "ac"]
    new = corrected(tmp_path, files, *edits)
    expected = {stem: np.where(patch(0, 36, 10, 6), 2, truth(stem)) for stem in "ac"}
    assert (np.asarray(opened(new["trainannot/a.png"])) == np.rot90(expected["a"])).all()
    assert (np.asarray(opened(new["trainannot/c.png"])) == expected["c"][::2, ::2]).all()


def test_an_added_object_gets_a_number_of_its_own(tmp_path):
    files = mask_set()[0]
    edits = (
        paint("train/a.png", "object", 0, 38, 6, 4),
        paint("train/a.png", "object", 10, 20, 4, 16),
    )
    new = corrected(tmp_path, files, *edits, mask_values="instances")["trainannot/a.png"]
    assert np.asarray(opened(new))[[39, 35, 46], [2, 11, 2]].tolist() == [3, 1, 255]


def test_class_folders_keep_their_masks_through_every_edit(tmp_path):
    files = {}
    for stem in SPLITS:
        folder = "benign" if stem < "e" else "malignant"
        files[f"{folder}/{stem} (1).png"] = encoded(picture(stem))
        files[f"{folder}/{stem} (1)_mask.png"] = encoded(truth(stem) == 1)
    files["benign/a (1)_mask_1.png"] = encoded(truth("a") == 2)
    files["list.csv"] = b"image,label\nbenign/a (1).png,benign\nbenign/b (1).png,benign\n"
    erase = Repaint("benign/a (1).png", "background", encode_region(truth("a") == 2))
    edits = Relabel("benign/a (1).png", "malignant"), erase, DropImage("benign/b (1).png")
    new = corrected(tmp_path, files, *edits)
    assert new.keys() == {x.replace("benign/a", "malignant/a") for x in files if "/b " not in x}
    assert new["list.csv"] == b"image,label\nmalignant/a (1).png,malignant\n"
    assert new["malignant/a (1)_mask.png"] == files["benign/a (1)_mask.png"]
    assert not np.asarray(opened(new["malignant/a (1)_mask_1.png"])).any()


def test_a_class_with_files_of_its_own_gains_one(tmp_path):
    files = {f"images/{stem}.png": encoded(picture(stem)) for stem in SPLITS}
    for number, name in ((1, "liver"), (2, "tumour")):
        files |= {f"masks/{name}/{x}.png": encoded(white(truth(x) == number)) for x in SPLITS}
    del files["masks/tumour/a.png"]
    new = corrected(
        tmp_path, files, Repaint("images/a.png", "tumour", encode_region(truth("a") == 1))
    )
    assert new["masks/tumour/a.png"] == files["masks/liver/a.png"]
    assert not np.asarray(opened(new["masks/liver/a.png"])).any()


def test_the_same_masks_in_colour_follow_and_another_annotators_do_not(tmp_path, caplog):
    files = mask_set(layout="cityscapes")[0]
    for name in [name for name in files if "labelIds" in name]:
        stem = name.split("/")[-1][0]
        files[name.replace("labelIds", "color")] = in_colour(truth(stem, has_void=True))
        files[name.replace("labelIds", "second")] = encoded(truth(stem * 2).astype(np.uint8))
        files[name.replace("labelIds.png", "polygons.json")] = b'{"objects": [{"polygon": []}]}'
    images = "leftImg8bit/train/{0}1/{0}_leftImg8bit.png"
    edits = paint(images.format("a"), "2", 0, 38, 6, 4), DropImage(images.format("c"))
    new = corrected(tmp_path, files, *edits)
    assert new.keys() == {name for name in files if "/c1/" not in name}
    assert opened(new["gtFine/train/a1/a_gtFine_color.png"]).getpixel((2, 39)) == (*COLOURS[2],)
    assert "another labelling" in caplog.text and "a_gtFine_polygons.json" in caplog.text


def test_a_set_in_an_archive_gets_every_edit(tmp_path):
    files, model = mask_set("named colour", "voc")
    source = find_source(str(write_files(tmp_path, {"in.zip": zipped(files)}) / "in.zip"))
    edits = random_edits(random.Random(0), data := source.read(), model)
    write_source(source, data, edits, tmp_path / "out.zip")
    assert_alike(held(find_source(str(tmp_path / "out.zip")).read()), model)


def test_a_new_split_gets_the_table_that_each_split_has(tmp_path):
    files = mask_set("named index", "beside")[0]
    files["train/_classes.csv"] = files["val/_classes.csv"] = files.pop("_classes.csv")
    new = corrected(tmp_path, files, MoveToSplit("train/a.png", "test"))
    assert new["test/_classes.csv"] == files["val/_classes.csv"] and "test/a_mask.png" in new


def test_lists_of_another_machines_paths_follow_a_move(tmp_path):
    files, line = mask_set()[0], "/SegNet/{0}/{1}.png /SegNet/{0}annot/{1}.png\n".format
    for split in ("train", "val"):
        files[f"{split}.txt"] = "".join(
            line(split, x) for x in SPLITS if SPLITS[x] == split
        ).encode()
    new = corrected(tmp_path, files, MoveToSplit("train/a.png", "val"), DropImage("val/b.png"))
    assert new["val.txt"].decode() == "".join(line("val", stem) for stem in "dfa")
    assert new["train.txt"].decode() == "".join(line("train", stem) for stem in "cegh")


def test_small_objects_of_another_kind_are_not_erased_by_a_repaint(tmp_path):
    files = mask_set(layout="no splits")[0]
    files |= {f"edge_masks/{x}.png": encoded(white(patch(1, 40, 3, 3))) for x in SPLITS}
    new = corrected(tmp_path, files, paint("images/a.png", "2", 0, 38, 6, 6))
    assert [name for name in files if new[name] != files[name]] == ["labels/a_L.png"]


def test_a_mask_of_several_pages_is_not_cut_to_one(tmp_path):
    files, pages = mask_set()[0], [Image.new("L", (64, 48))]
    del files["trainannot/a.png"]
    first = truth("a").astype(np.uint8)
    files["trainannot/a.tif"] = encoded(first, "TIFF", save_all=True, append_images=pages)
    with pytest.raises(GhostError, match="several pages"):
        corrected(tmp_path, files, paint("train/a.png", "2", 0, 38, 6, 4))
