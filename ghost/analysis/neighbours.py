"""Short descriptions of images, and the nearest neighbours among them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ghost.files.matrix import blocks

EXACT_SEARCH_ROWS = 25_000
ROWS_PER_CELL = 256
CELLS_SEARCHED = 12


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


@dataclass(frozen=True)
class Projection:
    """The principal components of a sample, largest first."""

    mean: np.ndarray
    axes: np.ndarray
    deviations: np.ndarray

    @classmethod
    def fit(cls, sample: np.ndarray, size: int) -> "Projection":
        centred = sample.reshape(len(sample), -1).astype(np.float32)
        mean = centred.mean(axis=0)
        centred -= mean
        variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        variances, axes = variances[::-1][:size], axes[:, ::-1][:, :size]
        floor = max(variances[0], 1e-6) * 1e-6
        return cls(mean, np.ascontiguousarray(axes), np.sqrt(variances.clip(min=floor)))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values.reshape(len(values), -1).astype(np.float32) - self.mean) @ self.axes


def nearest(vectors: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """Each row's `count` nearest other rows out of `among`; -1 where there are too few.

    The vectors must be in random order.
    """
    import faiss  # it cannot share a process with torch on every platform

    size = vectors.shape[1]
    index: Any = faiss.IndexFlatL2(size)
    if len(among) > EXACT_SEARCH_ROWS:
        # Cells of a fixed size, found through a graph, keep the search near linear in the rows.
        cells, threads = len(among) // ROWS_PER_CELL, faiss.omp_get_max_threads()
        index = faiss.IndexIVFFlat(faiss.IndexHNSWFlat(size, 32), size, cells)
        index.nprobe, index.cp.min_points_per_centroid = CELLS_SEARCHED, 1
        faiss.omp_set_num_threads(1)  # a graph built in parallel differs from run to run
        index.train(vectors[among[: 24 * cells]])
        faiss.omp_set_num_threads(threads)
    for block in blocks(len(among), 65_536):
        index.add(vectors[among[block]])

    found = np.empty((len(vectors), count), np.int32)
    for block in blocks(len(vectors), 16_384):
        _, places = index.search(vectors[block], count + 1)
        rows = np.where(places < 0, -1, among[places])
        is_self = rows == np.arange(block.start, block.stop)[:, None]
        others = np.argsort(is_self, axis=1, kind="stable")[:, :count]
        found[block] = np.take_along_axis(rows, others, 1)
    return found


def isolation(inputs: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """The mean distance to the neighbours in the whole input, where a projection hides nothing."""
    flat, result = inputs.reshape(len(inputs), -1), np.empty(len(inputs), np.float32)
    for block in blocks(len(inputs), 512):
        gaps = flat[neighbours[block]].astype(np.float32) - flat[block, None]
        result[block] = np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps)).mean(axis=1)
    return result


def neighbour_votes(neighbours: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Each class's share of the neighbours' votes, [rows, classes]; nearer ones count more."""
    weights = (neighbours >= 0) / (np.arange(neighbours.shape[1]) + 5.0)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    cells = np.arange(len(neighbours))[:, None] * classes + labels[neighbours]
    votes = np.bincount(cells.ravel(), weights.ravel(), len(neighbours) * classes)
    return votes.reshape(-1, classes).astype(np.float32)
