"""Short descriptions of images, and the nearest neighbours among them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.linalg import eigh

from ghost.analysis.pair_search import nearest_by_pairs, pays_to_pair
from ghost.files.matrix import blocks

EXACT_SEARCH_ROWS = 25_000
ROWS_PER_CELL = 256
CELLS_SEARCHED = 12
SET_SIZE = 16

Search = Callable[[np.ndarray, int], np.ndarray]


class Vectors(Protocol):
    """An array, or something that makes its rows when they are asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice | np.ndarray, /) -> np.ndarray: ...


Index = Callable[[Vectors, np.ndarray], Search]  # prepares a search among some of the rows
_large_index: ContextVar[Index] = ContextVar("large_index")


@contextmanager
def searching_with(index: Index) -> Iterator[None]:
    """During the block, `index` serves in place of `approximate`."""
    token = _large_index.set(index)
    try:
        yield
    finally:
        _large_index.reset(token)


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
        variances, axes = eigh(centred.T @ centred / len(centred), driver="evd")  # stays float32
        variances, axes = variances[::-1][:size], axes[:, ::-1][:, :size]
        floor = max(variances[0], 1e-6) * 1e-6
        return cls(mean, np.ascontiguousarray(axes), np.sqrt(variances.clip(min=floor)))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        centred = values.reshape(len(values), -1).astype(np.float32)
        centred -= self.mean
        return centred @ self.axes


def nearest(
    vectors: Vectors, among: np.ndarray, count: int, rows: np.ndarray | None = None
) -> np.ndarray:
    """The `count` nearest other rows out of `among`, for all rows or these; -1 for too few.

    `among` must be in random order.
    """
    rows = np.arange(len(vectors)) if rows is None else rows
    return nearest_outside(np.arange(len(vectors)), 1, vectors, among, count, rows)


def nearest_outside(
    groups: np.ndarray,
    largest: int,
    vectors: Vectors,
    among: np.ndarray,
    count: int,
    rows: np.ndarray,
) -> np.ndarray:
    """The same, but outside each row's group, of which `among` holds `largest` rows at most."""
    search = _exact if len(among) <= EXACT_SEARCH_ROWS else _large_index.get(approximate)
    find, found = search(vectors, among), np.empty((len(rows), count), np.int32)
    paired = None
    if search is _exact and pays_to_pair(len(among), np.isin(rows, among).sum(), count + largest):
        paired = np.full((len(vectors), count + largest), -1, np.int32)
        paired[among] = nearest_by_pairs(vectors[among], count + largest)
    for block in blocks(len(rows), 16_384):
        if paired is None:
            places = find(vectors[rows[block]], count + largest)
        else:
            places = paired[rows[block]]
            if len(unanswered := np.flatnonzero(places[:, 0] < 0)):
                places[unanswered] = find(vectors[rows[block][unanswered]], count + largest)
        near = np.where(places < 0, -1, among[places])
        is_in_group = groups[near] == groups[rows[block], None]
        others = np.argsort(is_in_group, axis=1, kind="stable")[:, :count]
        found[block] = np.take_along_axis(near, others, 1)
    return found


def _exact(vectors: Vectors, among: np.ndarray) -> Search:
    known = vectors[among]
    # One more coordinate folds the lengths into the product: the greatest is then the nearest.
    known = np.column_stack([known, -0.5 * np.square(known).sum(axis=1)])

    def find(points: np.ndarray, count: int) -> np.ndarray:
        points = np.column_stack([points, np.ones(len(points), np.float32)])
        parts = blocks(len(points), 128)
        return np.concatenate([_greatest(points[part] @ known.T, count) for part in parts])

    return find


def _greatest(values: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` greatest values, greatest first."""
    rows, width = values.shape
    columns = np.broadcast_to(np.arange(width), values.shape)
    if (sets := width // SET_SIZE) > 2 * count:
        # Only the sets with the greatest maxima can hold them, and maxima are far cheaper.
        whole = sets * SET_SIZE
        maxima = values[:, :whole].reshape(rows, SET_SIZE, sets).max(axis=1)
        best = np.argpartition(maxima, -count, axis=1)[:, -count:]
        members = (best[:, None] + np.arange(0, whole, sets)[:, None]).reshape(rows, -1)
        columns = np.concatenate([members, columns[:, whole:]], axis=1)
        values = values.ravel()[columns + np.arange(0, values.size, width)[:, None]]
    kept = np.argpartition(values, -count, axis=1)[:, -count:]
    ranking = np.argsort(-np.take_along_axis(values, kept, 1), axis=1, kind="stable")
    return np.take_along_axis(columns, np.take_along_axis(kept, ranking, 1), 1)


def approximate(vectors: Vectors, among: np.ndarray) -> Search:
    """Cells of a fixed size, found through a graph, keep the search near linear in the rows."""
    import faiss

    cells, threads = len(among) // ROWS_PER_CELL, faiss.omp_get_max_threads()
    sample = vectors[among[: 24 * cells]]
    size = sample.shape[1]
    index: Any = faiss.IndexIVFFlat(faiss.IndexHNSWFlat(size, 32), size, cells)
    index.nprobe, index.cp.min_points_per_centroid = CELLS_SEARCHED, 1
    faiss.omp_set_num_threads(1)  # a graph built in parallel differs from run to run
    try:
        index.train(sample)
    finally:
        faiss.omp_set_num_threads(threads)
    for block in blocks(len(among), 16_384):
        index.add(vectors[among[block]])
    return lambda points, count: index.search(points, count)[1]
