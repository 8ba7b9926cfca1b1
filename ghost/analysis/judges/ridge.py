"""Kernel ridge regression on the labels, with the labels of each row's group left out exactly."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas, cholesky, lapack

from ghost.analysis.judges.base import Judge, JudgeInputs
from ghost.analysis.space import Space
from ghost.files.matrix import blocks

LANDMARKS_PER_CLASS = 100
FEWEST_LANDMARKS, MOST_LANDMARKS = 1536, 3072
KERNEL_SHARPNESS = 1.5
PENALTY = 1.0  # times the labels' noise
ROUNDING = 1e-6  # of float32 sums, which must not make the system singular

Pull = tuple[np.ndarray, np.ndarray]  # a basis [B, landmarks] and its weights [B, classes]


class Ridge(Judge):
    name = "ridge"

    def __init__(self, inputs: JudgeInputs) -> None:
        assert inputs.space is not None
        labels, classes = inputs.examples.labels, inputs.examples.classes
        marks = np.ones(len(labels), np.float32), (np.arange(len(labels)), labels)
        self.fit = KernelRidge(
            inputs.space,
            sparse.csr_array(marks, shape=(len(labels), classes)),
            np.clip(LANDMARKS_PER_CLASS * classes, FEWEST_LANDMARKS, MOST_LANDMARKS),
            PENALTY * inputs.noise_to_signal(),
        )

    def scores(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        return self.fit.scores(rows, points)


class KernelRidge:
    """The kernel is approximated on a fixed number of landmarks, so time is linear in the rows.

    `targets` are indexed by rows, and give a dense or sparse [rows, classes or tags].
    """

    def __init__(self, space: Space, targets: Any, landmarks: int, penalty: float) -> None:
        points, folds = space.points, space.folds
        self.landmarks = points[folds.reference_rows[:landmarks]]
        self.points, self.folds, self.targets = points, folds, targets
        self.is_fitted = np.isin(folds.first, folds.reference_rows)

        # The landmarks are the first reference rows, so their kernel is the first block.
        count, first = len(self.landmarks), self._kernel(self.landmarks)
        system = np.multiply(first.T, penalty, dtype=np.float64, order="F")
        class_sums = np.zeros((targets[:1].shape[1], count))
        for block in blocks(len(folds.reference_rows), count):
            rows = folds.reference_rows[block]
            kernel = self._kernel(points[rows]) if block.start else first
            system += blas.ssyrk(1, kernel.T, lower=True)  # only that half is read
            class_sums += targets[rows].T @ kernel
        system[np.diag_indices_from(system)] += 10 * ROUNDING * system.diagonal().max()
        factor = cholesky(system, lower=True, overwrite_a=True, check_finite=False)
        self.whiten = lapack.strtri(factor.astype(np.float32), lower=True, overwrite_c=True)[0]
        self.last_large: tuple[int, Pull] = -1, (self.whiten[:0], self.whiten[:0])
        self.class_sums = (class_sums @ self.whiten.T).astype(np.float32)

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        kernel = (KERNEL_SHARPNESS * points) @ self.landmarks.T
        kernel -= KERNEL_SHARPNESS
        return np.exp(kernel, out=kernel)

    def _mapped(self, points: np.ndarray) -> np.ndarray:
        """Into the space in which the fit is a plain sum over the reference rows."""
        return blas.strmm(1, self.whiten, self._kernel(points).T, lower=True, overwrite_b=True).T

    def scores(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        mapped, groups = self._mapped(points), self.folds.groups[rows]
        votes, is_fitted = mapped @ self.class_sums.T, self.is_fitted[rows]
        has_company = self.folds.group_sizes[groups] > is_fitted
        leverage = np.einsum("ij,ij->i", mapped, mapped) * (is_fitted & ~has_company)
        votes = votes - self.targets[self.folds.first[rows]] * leverage[:, None]
        votes /= 1 - leverage[:, None]
        for group, (basis, weights) in self._pulls(np.unique(groups[has_company])):
            members = np.flatnonzero(has_company & (groups == group))
            votes[members] -= mapped[members] @ basis.T @ weights
        return votes

    def _pulls(self, groups: np.ndarray) -> Iterator[tuple[int, Pull]]:
        """What each group's labels add to the fit."""
        is_small = self.folds.group_sizes[groups] <= len(self.landmarks)
        if members := self.folds.reference_rows_of(groups[is_small]):
            rows, ends = np.concatenate(members), np.cumsum([*map(len, members)])[:-1]
            mapped, residues = (np.split(part, ends) for part in self._with_residues(rows))
            for group, basis, left in zip(groups[is_small], mapped, residues, strict=True):
                yield group, (basis, _unfitted(basis @ basis.T, left))
        for group in groups[~is_small]:
            if self.last_large[0] != group:  # its rows come in one run of blocks
                self.last_large = group, self._large_pull(group)
            yield self.last_large

    def _large_pull(self, group: int) -> Pull:
        """The same, solved among the landmarks, which are fewer."""
        (rows,) = self.folds.reference_rows_of(np.array([group]))
        overlap, pull = np.zeros_like(self.whiten), np.zeros_like(self.class_sums.T)
        for block in blocks(len(rows), 4096):
            mapped, residues = self._with_residues(rows[block])
            overlap += mapped.T @ mapped
            pull += mapped.T @ residues
        return np.eye(len(overlap), dtype=np.float32), _unfitted(overlap, pull)

    def _with_residues(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mapped = self._mapped(self.points[rows])
        return mapped, self.targets[rows] - mapped @ self.class_sums.T


def _unfitted(overlap: np.ndarray, residues: np.ndarray) -> np.ndarray:
    """What the residues would be, had the fit not seen their rows."""
    return np.linalg.solve(np.eye(len(overlap), dtype=np.float32) - overlap, residues)
