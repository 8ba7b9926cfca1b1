"""Ordinary images are not taken for masks, whatever they are called."""

import numpy as np
import pytest
from tiny_masks import SPLITS, picture, truth, white
from tiny_sources import encoded, write_files

from ghost import GhostError
from ghost.dataset.columns import ReadOptions
from ghost.formats.source import find_source


def photograph(stem):
    return encoded(picture(stem))


def drawing(stem):
    return encoded(255 - white(truth(stem)))


def drawing_as_jpeg(stem):
    return encoded(np.dstack([255 - white(truth(stem))] * 3), "JPEG", quality=60)


def read(tmp_path, kinds, more=None, **options):
    files = {path.format(x): make(x) for path, make in kinds.items() for x in SPLITS}
    return find_source(
        str(write_files(tmp_path, files | (more or {}))), ReadOptions(**options)
    ).read()


def in_classes(kinds):
    return {f"{label}/{path}": make for label in ("cat", "dog") for path, make in kinds.items()}


@pytest.mark.parametrize(
    "kinds",
    [
        {"mask/{}.png": photograph, "no_mask/{}.png": photograph},
        {"label/{}.png": drawing, "0/{}.png": drawing},
        {"manual/{}.png": drawing, "original/{}.png": drawing},
        {"gt/{}.png": drawing, "frame/{}.png": drawing},
        in_classes({"{}.png": drawing, "{}_L.png": drawing}),
        in_classes({"{}.png": drawing, "{}.jpg": drawing_as_jpeg}),
        in_classes({"{}.png": photograph, "{}_bw.png": drawing}),
    ],
)
def test_each_file_of_a_set_of_classes_is_an_image(tmp_path, kinds):
    data = read(tmp_path, kinds)
    assert data.masks is None and len(data.annotations) == len(kinds) * len(SPLITS)


def test_flat_pictures_with_an_unknown_ending_are_masks_where_nothing_else_explains_them(tmp_path):
    kinds = {"{}.png": photograph, "{}_fg.png": drawing}
    assert read(tmp_path / "1", kinds).is_by_masks
    assert read(tmp_path / "2", in_classes(kinds), task="masks").is_by_masks
    table = "image,label\n" + "".join(f"{x}.png,a\n{x}_fg.png,b\n" for x in SPLITS)
    assert len(read(tmp_path / "3", kinds, {"labels.csv": table.encode()}).annotations) == 16


def test_a_folder_of_flat_namesakes_needs_a_choice(tmp_path):
    kinds = {"photo/{}.png": photograph, "sketch/{}.png": drawing}
    with pytest.raises(GhostError, match="pass --task masks or --task classes"):
        read(tmp_path, kinds)
    assert read(tmp_path, kinds, task="masks").is_by_masks
    assert set(read(tmp_path, kinds, task="classes").image_labels()) == {"photo", "sketch"}


def test_drawings_with_no_box_stay_in_a_set_of_boxes(tmp_path):
    kinds = {"images/{}.png": drawing, "images/{}_L.png": drawing}
    kinds["labels/{}.txt"] = lambda _: b"0 .5 .5 .3 .3\n"
    assert len(read(tmp_path, kinds, {"data.yaml": b"train: images\nnames: [a]\n"}).images) == 16


def test_a_class_without_masks_is_kept_and_other_pictures_are_named(tmp_path):
    kinds = {"ill/{}.png": photograph, "ill/{}_mask.png": drawing, "well/{}x.png": photograph}
    data = read(tmp_path, kinds, {"figures/plot.png": photograph("a")})
    assert data.masks and data.image_labels() == ["ill"] * 8 + ["well"] * 8
    assert any("figures/plot.png" in warning for warning in data.warnings)
