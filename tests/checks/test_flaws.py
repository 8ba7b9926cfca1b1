"""Flaws, judged against their own set."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from scenes import scene, scenes

from ghost import find_flaws

MAKERS = {
    "blurry": lambda picture: picture.filter(ImageFilter.GaussianBlur(1.5)),
    "dark": lambda picture: ImageEnhance.Brightness(picture).enhance(0.2),
    "bright": lambda picture: picture.point(lambda value: 170 + value // 3),
    "blank": lambda picture: Image.new("RGB", picture.size, "teal"),
    "tiny": lambda picture: picture.resize((24, 18)),
    "odd_shape": lambda picture: picture.resize((480, 100)),
    "grey": ImageOps.grayscale,
}


def flaws(images):
    return find_flaws(images, cores=1)["flaws"].to_pylist()


def test_each_flaw_is_named_and_no_other():
    found = flaws(scenes(30) + [make(scene(k)) for k, make in enumerate(MAKERS.values())])
    assert found == [[]] * 30 + [[name] for name in MAKERS]


@pytest.mark.parametrize("name", sorted(MAKERS.keys() - {"blank"}))
def test_what_a_whole_set_has_is_no_flaw(name):
    assert flaws([MAKERS[name](picture) for picture in scenes(12)]) == [[]] * 12


def test_blanks_do_not_set_the_standard_however_many_they_are():
    noise = np.random.default_rng(0).integers(0, 3, (40, 120, 160, 3), np.uint8)
    found = flaws([*scenes(8), MAKERS["dark"](scene(0)), *noise])
    assert found == [[]] * 8 + [["dark"]] + [["blank"]] * 40


def test_a_thin_stroke_is_neither_dark_nor_bright_nor_blank():
    strokes = np.zeros((20, 28, 28), np.uint8)
    for row, stroke in enumerate(strokes):
        stroke[4:24, 4 : 6 + (16 if row else 0) : 3] = 255
    assert flaws(strokes)[0] == flaws(255 - strokes)[0] == []
