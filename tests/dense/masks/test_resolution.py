"""The number of patches follows the thickness of a set's objects."""

import numpy as np
from painted_scenes import ListedMasks

from ghost.dense.masks.resolution import MOST_PATCHES, USUAL_PATCHES, patches_needed


def stripe(side, thickness):
    mask = np.zeros((side, side), np.int16)
    mask[10 : 10 + thickness] = 1
    return ListedMasks([mask, None])


def test_thin_objects_get_more_patches_as_far_as_the_image_has_pixels_for_them():
    assert patches_needed(stripe(800, 60)) == USUAL_PATCHES
    assert USUAL_PATCHES < patches_needed(stripe(800, 8)) < MOST_PATCHES
    assert patches_needed(stripe(800, 2)) == MOST_PATCHES
    assert patches_needed(stripe(100, 1)) == USUAL_PATCHES
    assert patches_needed(stripe(100, 0)) == USUAL_PATCHES
