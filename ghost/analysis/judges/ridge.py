"""Kernel ridge regression on the labels, with each row's own label left out exactly."""

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from ghost.analysis.judges.base import Case, Judge, sum_by_class
from ghost.files.matrix import blocks

LANDMARKS_PER_CLASS = 100
FEWEST_LANDMARKS, MOST_LANDMARKS = 1536, 3072
KERNEL_SHARPNESS = 1.5
PENALTY = 1.0  # times the labels' noise
ROUNDING = 1e-6  # of float32 sums, which must not make the system singular


class Ridge(Judge):
    """The kernel is approximated on a fixed number of landmarks, so time is linear in the rows."""

    name = "ridge"

    def __init__(self, case: Case) -> None:
        assert case.space is not None
        points, copies, examples = case.space.points, case.space.copies, case.examples
        count = np.clip(LANDMARKS_PER_CLASS * examples.classes, FEWEST_LANDMARKS, MOST_LANDMARKS)
        self.landmarks = points[copies.witnesses[:count]]
        self.fitted_as = np.where(copies.folds < 0, -1, examples.labels[copies.first])

        penalty = PENALTY * case.noise_to_signal()
        system = penalty * self._kernel(self.landmarks).astype(np.float64)
        class_sums = np.zeros((examples.classes, len(system)))
        for block in blocks(len(copies.witnesses), 4096):
            rows = copies.witnesses[block]
            kernel = self._kernel(points[rows])
            system += kernel.T @ kernel
            class_sums += sum_by_class(kernel, examples.labels[rows], examples.classes)
        system[np.diag_indices_from(system)] += 10 * ROUNDING * system.max()
        whiten = lapack.dtrtri(cholesky(system, lower=True), lower=True)[0]
        self.whiten = np.asfortranarray(whiten, np.float32)
        self.class_sums = (class_sums @ whiten.T).astype(np.float32)

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        kernel = (KERNEL_SHARPNESS * points) @ self.landmarks.T
        kernel -= KERNEL_SHARPNESS
        return np.exp(kernel, out=kernel)

    def scores(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        mapped = blas.strmm(1, self.whiten, self._kernel(points).T, lower=True, overwrite_b=True).T
        votes, fitted_as = mapped @ self.class_sums.T, self.fitted_as[rows]
        own_weight = np.einsum("ij,ij->i", mapped, mapped) * (fitted_as >= 0)
        votes[np.arange(len(votes)), fitted_as] -= own_weight
        return votes / (1 - own_weight[:, None])
