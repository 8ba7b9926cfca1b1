"""Flaws in where boxes lie. Rectangles are [boxes, 4]: x, y, width and height."""

import numpy as np

from ghost.dataset.overlaps import overlapping_pairs

BOX_FLAWS = ("no_area", "outside", "boxed_twice", "boxed_as_two_classes", "odd_size")
SAME_OBJECT_FROM = 0.85  # intersection over union
OUTSIDE_FROM = 1.5  # pixels, since forms count from 0 or from 1
FEWEST_IN_A_CLASS = 10
ODD_FROM, LEAST_ODD_FACTOR = 3, 2  # interquartile ranges beyond the quartiles, and of the median


def find_box_flaws(
    images: np.ndarray, boxes: np.ndarray, views: np.ndarray, labels: np.ndarray
) -> dict[str, np.ndarray]:
    """`boxes` are in pixels, and `views` the same in shares of their images."""
    has_area = boxes[:, 2:].min(axis=1) > 0
    beyond = np.maximum(-views[:, :2], views[:, :2] + views[:, 2:] - 1).clip(min=0)
    pixels_a_share = np.sqrt(
        np.abs(boxes[:, 2:].prod(axis=1) / views[:, 2:].prod(axis=1).clip(min=1e-12))
    )
    twice = np.zeros((2, len(boxes)), bool)
    for pairs, shares in overlapping_pairs(images, views):
        same = pairs[shares >= SAME_OBJECT_FROM]
        twice[(labels[same[:, :1]] != labels[same[:, 1:]]).astype(int), same] = True
    sides = np.log(boxes[:, 2:].clip(min=1e-6))
    # A box at the image's edge may hold only a part of its object.
    is_whole = (
        has_area
        & (views[:, :2] > 0.005).all(axis=1)
        & (views[:, :2] + views[:, 2:] < 0.995).all(axis=1)
    )
    size = np.log(views[:, 2:].clip(min=1e-9)).mean(axis=1)
    return {
        "no_area": ~has_area,
        "outside": has_area & (beyond.max(axis=1) * pixels_a_share > OUTSIDE_FROM),
        "boxed_twice": twice[0],
        "boxed_as_two_classes": twice[1],
        "odd_size": has_area
        & ((is_whole & _far(-size, labels, has_area)) | _far(size, labels, has_area)),
        "odd_shape": is_whole
        & np.any(
            [_far(sign * np.subtract(*sides.T), labels, has_area) for sign in (1, -1)], axis=0
        ),
    }


def _far(values: np.ndarray, labels: np.ndarray, is_usual: np.ndarray) -> np.ndarray:
    """Far above their own class's, on a log scale."""
    bars = np.full(labels.max() + 1, np.inf)
    for label in np.flatnonzero(np.bincount(labels[is_usual]) >= FEWEST_IN_A_CLASS):
        low, middle, high = np.quantile(values[is_usual & (labels == label)], [0.25, 0.5, 0.75])
        bars[label] = max(high + ODD_FROM * (high - low), middle + np.log(LEAST_ODD_FACTOR))
    return values > bars[labels]
