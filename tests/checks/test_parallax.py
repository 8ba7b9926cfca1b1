"""A second shot is no crop, however little has moved."""

import numpy as np
import pytest
from PIL import Image
from scenes import scene, scenes

from ghost.checks.copies import find_pairs
from ghost.checks.pictures import Pictures


@pytest.mark.parametrize(("perspective", "is_copy"), [(0, True), (6e-5, False)])
def test_a_part_of_a_picture_is_a_copy_unless_the_camera_has_turned(perspective, is_copy):
    warp = (0.85, 0, 10, 0, 0.85, 8, perspective, 0)
    part = scene(0).transform(scene(0).size, Image.Transform.PERSPECTIVE, warp, Image.BICUBIC)
    pixels = np.stack([np.asarray(image.resize((128, 128))) for image in [part, *scenes(4)]])
    pictures = Pictures(pixels, pixels.__getitem__, 128, np.arange(5))
    found = find_pairs(pictures, None, np.ones(5, bool), [""] * 5, 1)
    assert found.pairs.tolist() == [[0, 1]] and found.similarity[0] > 0.96
    assert found.is_copy[0] == is_copy
