"""Differences too small to show in the stored pictures, such as one defect on a large board."""

import numpy as np
from PIL import Image, ImageFilter

LARGEST_SIDE = 1536
BLUR = 1.5  # pixels, which evens out the errors of compression
SAME_WITHIN, CHANGED_FROM = 1.5, 28  # levels of 255


def look_the_same(a: np.ndarray, b: np.ndarray) -> bool:
    """Return whether two uint8 pictures of one shape agree, unturned and in the same tones."""
    return bool(np.abs(a.astype(np.int16) - b).mean() <= SAME_WITHIN)


def softened(pixels: np.ndarray) -> np.ndarray:
    """Return a uint8 picture, with or without channels, as `differ_somewhere` takes it."""
    picture = Image.fromarray(pixels.squeeze(2) if pixels.shape[2:] == (1,) else pixels).convert(
        "L"
    )
    picture.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
    return np.asarray(picture.filter(ImageFilter.GaussianBlur(BLUR)))


def differ_somewhere(a: np.ndarray, b: np.ndarray) -> bool:
    """Return whether two pictures that look the same from afar differ plainly in some place."""
    return a.shape == b.shape and bool(np.abs(a.astype(np.int16) - b).max() >= CHANGED_FROM)
