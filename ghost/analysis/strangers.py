"""Images that belong to no class: far from every class, and fitted badly by each."""

import numpy as np

from ghost.analysis.neighbours import Vectors
from ghost.files.matrix import blocks

CLASSMATES = 8
CHECKED_SHARE = 0.1
MISFIT_WEIGHT = 2
STRANGE_FROM = 4
STRANGE_IF_RECOGNISED_FROM = 6


def isolation(
    inputs: Vectors, neighbours: np.ndarray, labels: np.ndarray, class_sizes: np.ndarray
) -> np.ndarray:
    """The distance that takes in several neighbours of one class.

    Strangers resemble each other, as screenshots do, but their labels are scattered. It is
    measured in the whole input, where a projection hides nothing.
    """
    needed = (class_sizes - 1).clip(2, CLASSMATES)
    result = np.empty(len(inputs), np.float32)
    for block in blocks(len(inputs), 256):
        near, rows = neighbours[block], np.arange(block.start, block.stop)
        result[block] = _distances(inputs, rows, near, _classmates(labels[near], needed)).max(1)
    # The search's order is rough. Where that could make a stranger, the true order is taken.
    farthest = np.flatnonzero(result >= np.quantile(result, 1 - CHECKED_SHARE))
    for block in blocks(len(farthest), 64):
        near, rows = neighbours[farthest[block]], farthest[block]
        distances = _distances(inputs, rows, near, np.ones(near.shape, bool))
        near = np.take_along_axis(near, distances.argsort(axis=1), 1)
        result[rows] = (np.sort(distances) * _classmates(labels[near], needed)).max(axis=1)
    return result


def _classmates(classes: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """Of [rows, neighbours] classes, those of the first to be met often enough, up to there."""
    rows, width = classes.shape
    met = ((classes[:, :, None] == classes[:, None]) & np.tri(width, dtype=bool)).sum(axis=2)
    last = ((met >= needed[classes]) | (np.arange(width) == width - 1)).argmax(axis=1)
    return (classes == classes[np.arange(rows), last, None]) & (np.arange(width) <= last[:, None])


def _distances(
    inputs: Vectors, rows: np.ndarray, near: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    gaps = inputs[near[wanted]].astype(np.float32) - inputs[rows][np.nonzero(wanted)[0]]
    distances = np.zeros(near.shape, np.float32)
    distances[wanted] = np.linalg.norm(gaps.reshape(len(gaps), -1), axis=1)
    return distances


def strangeness(isolation: np.ndarray, misfit: np.ndarray, is_usual: np.ndarray) -> np.ndarray:
    """In interquartile ranges of isolation above the usual rows' median, and more for a misfit."""
    low, middle, high = np.quantile(isolation[is_usual], [0.25, 0.5, 0.75])
    spread = max(high - low, 0.05 * middle, 1e-12)
    return ((isolation - middle) / spread + MISFIT_WEIGHT * misfit).astype(np.float64)


def is_stranger(strangeness: np.ndarray, label_fits: np.ndarray) -> np.ndarray:
    """An unusual image may still clearly be what its label says."""
    return strangeness > np.where(label_fits, STRANGE_IF_RECOGNISED_FROM, STRANGE_FROM)


def stray_blanks(blanks: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """All blank images, but for those of a class, such as "empty", that is made of them."""
    counts, sizes = np.bincount(labels, blanks), np.bincount(labels)
    is_their_class = (counts > sizes / 2) & (counts > counts.sum() / 2)
    return blanks & ~is_their_class[labels]
