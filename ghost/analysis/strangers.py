"""Images that belong to no class: far from every class, and fitted badly by each."""

import numpy as np
from scipy.spatial.distance import squareform

from ghost.analysis.neighbours import Vectors
from ghost.files.matrix import blocks

CLASSMATES = 8
CHECKED_SHARE = 0.1
# The default backbone's last block. The earlier ones see texture, which strangers often share.
MOST_COLUMNS = 768
MOST_VALUES_KEPT = 32_000_000
FEW_COLUMNS = 4  # with about so many, distances vary far more, and neighbours may lie far off
SAMPLE_ROWS = 2000
MISFIT_WEIGHT = 0.05
USUAL_MISFIT_WEIGHT = 0.2  # where the judges are unsure of a typical row, distance says less
BEYOND_MEDIAN = 1.2  # in a set without look-alikes, every row is nearly as far as a random one
STRANGE_FROM = 1
STRANGE_IF_RECOGNISED_FROM = 1.15


def isolation(
    inputs: Vectors, neighbours: np.ndarray, labels: np.ndarray, class_sizes: np.ndarray
) -> np.ndarray:
    """The distance that takes in several neighbours of one class, over that of two random rows.

    Strangers resemble each other, as screenshots do, but their labels are scattered. It is
    measured in the input itself, where a projection hides nothing.
    """
    if len(inputs) * inputs[:1].size <= MOST_VALUES_KEPT:  # NumPy is slow to widen float16
        inputs = _measured(inputs, np.arange(len(inputs)))
    needed = (class_sizes - 1).clip(2, CLASSMATES)
    result = np.empty(len(inputs), np.float32)
    for block in blocks(len(inputs), 64):
        near, rows = neighbours[block], np.arange(block.start, block.stop)
        result[block] = _distances(inputs, rows, near, _classmates(labels[near], needed)).max(1)
    # The search's order is rough. Where that could make a stranger, the true order is taken.
    farthest = np.flatnonzero(result >= np.quantile(result, 1 - CHECKED_SHARE))
    for block in blocks(len(farthest), 16):
        near, rows = neighbours[farthest[block]], farthest[block]
        distances = _distances(inputs, rows, near, np.ones(near.shape, bool))
        near = np.take_along_axis(near, distances.argsort(axis=1), 1)
        result[rows] = (np.sort(distances) * _classmates(labels[near], needed)).max(axis=1)
    return result / _random_distance(inputs)


def _random_distance(inputs: Vectors) -> float:
    """The median, which a few wild rows do not move, between all pairs of a sample."""
    rows = np.linspace(0, len(inputs) - 1, min(len(inputs), SAMPLE_ROWS)).astype(int)
    sample = _measured(inputs, rows).reshape(len(rows), -1)
    sample -= np.median(sample, axis=0)
    lengths = np.square(sample).sum(axis=1)
    squares = squareform(lengths[:, None] + lengths - 2 * (sample @ sample.T), checks=False)
    median = np.sqrt(max(np.median(squares), squares.mean() / 100, 1e-12))
    return float(median * (1 + (FEW_COLUMNS / sample.shape[1]) ** 2))


def _measured(inputs: Vectors, rows: np.ndarray) -> np.ndarray:
    """The numbers that distances are measured in: pixels, or the leading features."""
    values = inputs[rows]
    values = values[:, :MOST_COLUMNS] if values.ndim == 2 else values
    return values.astype(np.float32, copy=False)


def _classmates(classes: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """Of [rows, neighbours] classes, those of the first to be met often enough, up to there."""
    rows, width = classes.shape
    met = ((classes[:, :, None] == classes[:, None]) & np.tri(width, dtype=bool)).sum(axis=2)
    last = ((met >= needed[classes]) | (np.arange(width) == width - 1)).argmax(axis=1)
    return (classes == classes[np.arange(rows), last, None]) & (np.arange(width) <= last[:, None])


def _distances(
    inputs: Vectors, rows: np.ndarray, near: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    gaps = _measured(inputs, near[wanted])
    gaps -= _measured(inputs, rows)[np.nonzero(wanted)[0]]
    gaps = gaps.reshape(len(gaps), -1)
    distances = np.zeros(near.shape, np.float32)
    distances[wanted] = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
    return distances


def strangeness(isolation: np.ndarray, misfit: np.ndarray, is_usual: np.ndarray) -> np.ndarray:
    """1 for a row as far from every class as two random rows are from each other.

    A set of close look-alikes thus has no strangers of its own, however uneven its distances.
    """
    bar = max(
        1 + USUAL_MISFIT_WEIGHT * np.median(misfit[is_usual]),
        BEYOND_MEDIAN * np.median(isolation[is_usual]),
    )
    return ((isolation + MISFIT_WEIGHT * misfit) / bar).astype(np.float64)


def is_stranger(strangeness: np.ndarray, label_fits: np.ndarray) -> np.ndarray:
    """An unusual image may still clearly be what its label says."""
    return strangeness > np.where(label_fits, STRANGE_IF_RECOGNISED_FROM, STRANGE_FROM)


def stray_blanks(blanks: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """All blank images, but for those of a class, such as "empty", that is made of them."""
    counts, sizes = np.bincount(labels, blanks), np.bincount(labels)
    is_their_class = (counts > sizes / 2) & (counts > counts.sum() / 2)
    return blanks & ~is_their_class[labels]
