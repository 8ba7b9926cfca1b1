"""Masks as people save them are read rightly, or the reason why not is named."""

import io
import tarfile

import numpy as np
import pytest
from PIL import Image
from tiny_masks import (
    COLOURS,
    NAMES,
    SPLITS,
    assert_alike,
    colour_table,
    held,
    mask_set,
    patch,
    picture,
    truth,
    white,
)
from tiny_sources import encoded, write_files

from ghost import GhostError
from ghost.dataset.columns import ReadOptions
from ghost.formats.source import find_source
from ghost.images.mask_files import upright

IMAGES = {f"images/{stem}.png": encoded(picture(stem)) for stem in SPLITS}


def read(tmp_path, files, **options):
    return find_source(str(write_files(tmp_path, files)), ReadOptions(**options)).read()


def with_masks(values_of):
    return IMAGES | {f"masks/{x}.png": encoded(values_of(x).astype(np.uint8)) for x in SPLITS}


def masks_of(data):
    masks = data.masks.read(np.arange(len(data.images)))
    return dict(zip((x[-5] for x in data.images["id"].to_pylist()), masks, strict=True))


def test_each_images_problem_is_recorded(tmp_path):
    files, _ = mask_set("named colour")
    stray = np.where(patch(0, 0, 3, 2)[..., None], np.uint8([1, 2, 3]), COLOURS[truth("g")])
    del files["trainannot/a.png"]
    files["trainannot/c.png"] = encoded(COLOURS[truth("c")[:, :40]])
    files["trainannot/e.png"] = files["trainannot/e.png"][:60]
    files["trainannot/g.png"] = encoded(stray)
    files["trainannot/h.png"] = encoded(COLOURS[truth("h")[::2, ::2]])
    files["trainannot/z.png"] = files["valannot/b.png"]
    masks = masks_of(data := read(tmp_path, files))
    assert {stem: (x.problem, x.pixels is not None) for stem, x in masks.items() if x.problem} == {
        "a": ("no_mask", False),
        "c": ("mask_size", False),
        "e": ("no_mask", False),
        "g": ("unknown_colours", True),
        "h": ("mask_size", True),
    }
    assert "#010203" in masks["g"].remark and (masks["g"].pixels[:2, :3] == -1).all()
    assert "40 x 48" in masks["c"].remark and masks["h"].pixels.shape == (48, 64)
    assert "trainannot/z.png" in data.warnings[0]


def test_what_holds_for_a_whole_set_is_no_images_problem(tmp_path):
    files = with_masks(lambda stem: truth(stem)[::2, ::2])
    files = {f"train/{x}": content for x, content in files.items() if "/h" not in x}
    data = read(tmp_path, files | {"test/images/h.png": IMAGES["images/h.png"]})
    assert not any(mask.problem for mask in masks_of(data).values())
    assert "scaled" in data.masks.reading().warnings[0] and "no masks" in data.warnings[0]


@pytest.mark.parametrize(
    ("values", "table", "void", "classes"),
    [
        ([0, 1, 11], "", "11", ["0", "1"]),
        ([0, 1, 255], "", None, ["background", "foreground"]),
        ([0, 1, 255], "", "none", ["background", "foreground", "255"]),
        ([0, 1, 2], "road\ncar\nVoid\n", None, ["road", "car"]),
        ([0, 1, 2], "road\ncar\nsky\n", "Sky", ["road", "car"]),
        ([0, 1, 2], "unlabeled\ncat\ndog\n", None, ["unlabeled", "cat", "dog"]),
        ([0, 255, 255], "polyp\n", None, ["background", "polyp"]),
        ([0, 1, 2], "class 0\nclass 1\nclass 2\n", None, ["class 0", "class 1", "class 2"]),
    ],
)
def test_void_is_no_class(tmp_path, values, table, void, classes):
    files = with_masks(lambda stem: np.array(values)[truth(stem)])
    data = read(tmp_path, files | ({"classes.txt": table.encode()} if table else {}), void=void)
    assert data.masks.reading().classes == classes
    is_void = len(classes) < len(set(values))
    assert (masks_of(data)["a"].pixels == -1).sum() == is_void * (truth("a") == 2).sum()


def test_black_and_white_masks_may_differ_on_white_and_hold_strays(tmp_path):
    whites = dict(zip(SPLITS, (1, 251, *[255] * 6), strict=True))
    files = with_masks(lambda x: (truth(x) > 0) * whites[x] + 3 * patch(0, 40, 6, 6) * (x == "h"))
    masks = masks_of(read(tmp_path, files))
    assert all((masks[x].pixels == (truth(x) > 0)).all() for x in "abcdefg")
    assert masks["h"].problem == "unknown_colours"


def test_numbers_of_objects_are_told_from_classes(tmp_path):
    def numbered(stem):
        count = 1 + ord(stem) % 6
        return sum((n + 1) * patch(10 * n, 5, 8, 8) for n in range(count))

    data = read(tmp_path, with_masks(numbered))
    assert data.masks.reading().classes == ["background", "object"]
    assert "--mask-values classes" in data.masks.reading().description
    assert (masks_of(data)["e"].pixels == (numbered("e") > 0)).all()
    assert len(read(tmp_path, {}, mask_values="classes").masks.reading().classes) == 7


def test_a_value_may_be_a_class_and_an_objects_number(tmp_path):
    values = np.uint16([7, 26000, 26001])
    files = IMAGES | {f"gt/{x}_instanceIds.png": encoded(values[truth(x)]) for x in SPLITS}
    assert read(tmp_path, files).masks.reading().classes == ["7", "26"]


def test_masks_of_any_name_in_an_images_own_folder_are_joined(tmp_path):
    files = {f"{x}1/images/{x}.png": IMAGES[f"images/{x}.png"] for x in SPLITS}
    files |= {
        f"{x}1/masks/{n}{ord(x)}.png": encoded(white(truth(x) == n)) for x in SPLITS for n in (1, 2)
    }
    masks = masks_of(read(tmp_path, files))
    assert all((masks[x].pixels == (truth(x) > 0)).all() for x in SPLITS)


def test_a_second_annotators_masks_can_be_chosen(tmp_path):
    files = dict(IMAGES)
    for word, number in (("1stHO", 1), ("2ndHO", 2)):
        files |= {f"images/{x}_{word}.png": encoded(truth(x) == number) for x in SPLITS}
    data = read(tmp_path, files)
    assert (masks_of(data)["a"].pixels == (truth("a") == 1)).all() and "2ndHO" in data.warnings[0]
    assert (masks_of(read(tmp_path, {}, subset="2ndHO"))["a"].pixels == (truth("a") == 2)).all()


@pytest.mark.parametrize(
    ("name", "table"),
    [
        (
            "class_dict.csv",
            b"\xef\xbb\xbf" + colour_table("Name; R; G; B", "{name}; {r}; {g}; {b}"),
        ),
        ("class_dict.csv", colour_table("", "{name},{r},{g},{b}").replace(b"\n", b"\r\n")),
        ("labels.csv", colour_table("class,color", '{name},"({r}, {g}, {b})"')),
        ("label_colors.txt", colour_table("", "{r} {g} {b}\t{name}\tchecked")),
        ("colors.txt", colour_table("", "{name} #{r:02x}{g:02x}{b:02x}")),
        ("classes.json", b'{"background": [0, 0, 0], "cat": "#C81E00", "dog": [0, 90, 250]}'),
    ],
)
def test_tables_of_colours_as_people_write_them(tmp_path, name, table):
    files, _ = mask_set("colour")
    assert read(tmp_path, files | {name: table}).masks.reading().classes == NAMES


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"class_dict.csv": b"name,r,g,b\ncat,200,30,0\ndog,0,90,350\n"}, {}, "line 3: a colour"),
        ({"class_dict.csv": b"name,r,g,b\ncat,0,90,250\ndog,0,90,250\n"}, {}, "to both 'cat' and"),
        ({"train/codes.txt": b"x\ny\n", "val/codes.txt": b"y\nx\n"}, {}, "differently"),
        ({}, {"void": "sky"}, "--void sky is no class"),
    ],
)
def test_an_unfit_table_or_void_is_named(tmp_path, files, options, message):
    with pytest.raises(GhostError, match=message):
        read(tmp_path, mask_set("colour")[0] | files, **options).masks.reading()


def test_a_list_of_names_that_is_one_short_is_not_guessed_at(tmp_path):
    files = with_masks(lambda stem: (truth(stem) + 1) % 3) | {"classes.txt": b"sky\nroad\n"}
    with pytest.raises(GhostError, match="2 names, but the masks have the values 0 to 2"):
        read(tmp_path, files).masks.reading()
    assert read(tmp_path, {}, void="2").masks.reading().classes == ["sky", "road"]


def test_a_table_of_other_colours_is_passed_over_with_a_warning(tmp_path):
    files = mask_set("colour")[0] | {"class_dict.csv": b"name,r,g,b\ncat,1,1,9\ndog,9,9,1\n"}
    reading = read(tmp_path, files).masks.reading()
    assert "#c81e00" in reading.classes and "does not name" in reading.warnings[0]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_mask_is_turned_as_pillow_turns_a_photograph(orientation):
    from PIL import ImageOps

    image = Image.fromarray(values := np.arange(6, dtype=np.uint8).reshape(2, 3))
    image.getexif()[274] = orientation
    assert (
        upright(values, orientation).tolist() == np.array(ImageOps.exif_transpose(image)).tolist()
    )


def test_class_folders_are_classes_and_patients_folders_are_not(tmp_path):
    def foldered(names):
        paths = {stem: f"{names[stem < 'e']}/{stem}" for stem in SPLITS}
        files = {f"{path}.png": IMAGES[f"images/{stem}.png"] for stem, path in paths.items()}
        return files | {f"{path}_mask.png": encoded(truth(x) > 0) for x, path in paths.items()}

    data = read(tmp_path / "1", foldered(["malignant", "benign"]))
    assert data.image_labels() == ["benign"] * 4 + ["malignant"] * 4
    assert data.masks and not data.is_by_masks
    assert read(tmp_path / "1", {}, task="masks").is_by_masks
    assert read(tmp_path / "1", {}, task="classes").masks is None
    assert read(tmp_path / "2", foldered(["case_17", "case_02"])).is_by_masks
    assert read(tmp_path / "2", {}, task="classes").image_labels()[0] == "case_02"
    with pytest.raises(GhostError, match="it has masks, and no classes"):
        read(tmp_path / "3", mask_set()[0], task="classes")


def test_a_table_of_classes_beside_masks_needs_a_choice(tmp_path):
    table = "image,label\n" + "".join(f"images/{x}.png,{x < 'e'}\n" for x in SPLITS)
    with pytest.raises(GhostError, match=r"labels\.csv.*--task masks"):
        read(tmp_path, with_masks(truth) | {"labels.csv": table.encode()})
    assert read(tmp_path, {}, task="masks").masks.reading().classes == ["0", "1", "2"]


def test_a_compressed_tar_may_hold_its_masks_in_any_order(tmp_path):
    files, model = mask_set()
    with tarfile.open(tmp_path / "set.tar.gz", "w:gz") as archive:
        for name in sorted(files, key=lambda name: sum(files[name])):
            (member := tarfile.TarInfo(name)).size = len(files[name])
            archive.addfile(member, io.BytesIO(files[name]))
    assert_alike(held(find_source(str(tmp_path / "set.tar.gz")).read()), model)


def test_names_that_share_only_a_number_are_paired_and_others_are_refused(tmp_path):
    def numbered(pattern):
        files = {f"images/p{n:02}.png": IMAGES[f"images/{x}.png"] for n, x in enumerate(SPLITS)}
        return files | {pattern(n): encoded(truth(x) > 0) for n, x in enumerate(SPLITS)}

    data = read(tmp_path / "1", numbered(lambda n: f"masks/m{n}.png"))
    assert data.masks.names() == [f"masks/m{n}.png" for n in range(8)]
    with pytest.raises(GhostError, match="names do not say which belong together"):
        read(tmp_path / "2", numbered(lambda n: f"masks/{chr(70 + n)}.png"))


@pytest.mark.parametrize("paths", [("invoice/{}.png", "manual/{}.png"), ("x/{}.png", "x/{}_m.png")])
def test_pictures_on_white_are_no_masks(tmp_path, paths):
    def on_white(stem):
        return encoded(np.where(patch(9, 9, 20, 20)[..., None], picture(stem), np.uint8(255)))

    files = {path.format(x): on_white(x + path) for path in paths for x in SPLITS}
    assert read(tmp_path, files).masks is None


@pytest.mark.parametrize(("stray", "classes"), [(99, 3), (3, 4), ((9, 9, 200), 3)])
def test_a_value_that_one_mask_has_is_unknown_unless_it_is_the_next_class(tmp_path, stray, classes):
    files = {}
    for number in range(20):
        values = COLOURS[truth("a")] if isinstance(stray, tuple) else truth("a").astype(np.uint8)
        values[40:, : 8 * (number == 0)] = stray
        files |= {
            f"images/{number}.png": IMAGES["images/a.png"],
            f"gt/{number}.png": encoded(values),
        }
    masks = read(tmp_path, files).masks
    assert len(masks.reading().classes) == classes
    assert next(masks.read(np.arange(1))).problem == ("unknown_colours" if classes == 3 else None)


def test_a_negative_number_is_void(tmp_path):
    files = {f"masks/{x}.tif": encoded(truth(x, True).astype(np.int32), "TIFF") for x in SPLITS}
    data = read(tmp_path, IMAGES | files)
    assert data.masks.reading().classes == ["0", "1", "2"]
    assert (masks_of(data)["a"].pixels == truth("a", has_void=True)).all()
