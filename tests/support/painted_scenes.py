"""Masks of sky, road and cars, and chances as a good network might give them."""

from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from ghost.dense.masks.cells import resampled
from ghost.dense.masks.observing import observe
from ghost.dense.masks.outcome import outcome_of
from ghost.results.observations import joined

CLASSES = ["sky", "road", "car", "sign"]
SKY, ROAD, CAR, SIGN = range(4)
SHAPE, CELLS = (96, 128), (48, 64)


def scene(seed):
    """A wavy horizon, three cars on the road and a sign in the sky. Nothing touches its like."""
    random = np.random.default_rng(seed)
    waves = 8 * np.sin(np.arange(SHAPE[1]) / random.uniform(6, 20) + random.uniform(0, 6))
    mask = (np.arange(SHAPE[0])[:, None] > random.integers(30, 44) + waves).astype(np.int16)
    for lane in range(3):
        top, left = random.integers(56, 78), 42 * lane + random.integers(2, 20)
        mask[top : top + 14, left : left + 18] = CAR
    left = random.integers(4, 110)
    mask[4:16, left : left + 12] = SIGN
    return mask


def first_car(mask):
    return ndimage.label(mask == CAR)[0] == 1


def chances_of(mask, seed=0, classes=4):
    """Blurred and noisy, and yet mostly right."""
    cells = resampled(mask, CELLS) == np.arange(classes)[:, None, None]
    noise = np.random.default_rng(seed).normal(0, 3, cells.shape)
    return softmax(ndimage.gaussian_filter(7.0 * cells + noise, (0, 1, 1)), 0).astype(np.float32)


@dataclass
class ListedMasks:
    masks: list
    classes: list = field(default_factory=CLASSES.copy)
    background: int | None = None
    are_outlines: bool = False

    def __post_init__(self):
        self.problems = [None if mask is not None else "no_mask" for mask in self.masks]
        self.remarks = [problem and "It has no mask." for problem in self.problems]
        filled = (np.zeros(0, int) if mask is None else mask.ravel() + 1 for mask in self.masks)
        counts = np.stack([np.bincount(x, minlength=len(self.classes) + 1) for x in filled])
        self.void_counts, self.counts = counts[:, 0], counts[:, 1:]

    def __getitem__(self, row):
        return self.masks[row]


def observed(row, mask, seen):
    return {"masks": observe(row, mask, chances_of(seen, row))}


def outcome(masks, observations):
    """Images are called by their rows."""
    ids, splits = [*map(str, range(len(masks)))], np.full(len(masks), "train")
    return outcome_of(ListedMasks(masks), ids, splits, joined(observations)["masks"], None)
