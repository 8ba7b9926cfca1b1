"""Bounds on the number of wrong labels, from the labels and the images alone."""

from typing import NamedTuple

import numpy as np

DEVIATIONS = 1.645  # each bound fails one time in twenty
# For each label that the judges miss, this many wrong ones may agree with them.
HIDDEN = 0.2


class Bounds(NamedTuple):
    low: float
    high: float


def label_bounds(assured: np.ndarray, missed: np.ndarray, hidden: np.ndarray) -> Bounds:
    """At least the noise floor, and at most all that the judges miss, and some more.

    Each array has a value for each of the rows to be counted. `assured` is the row's part of the
    lowest floor, and `hidden` is from `hidden_errors`.
    """
    high = missed.sum() + hidden.sum() + DEVIATIONS * np.sqrt(hidden.sum())
    return Bounds(float(assured.sum()), min(float(high), len(missed)))


def hidden_errors(missed: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """For each row, the highest chance that its label is wrong although the judges agree."""
    misses, sizes = np.bincount(splits, missed), np.bincount(splits)
    return (HIDDEN * misses / (sizes - misses).clip(min=1)).clip(max=1)[splits] * ~missed
