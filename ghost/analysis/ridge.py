"""Kernel ridge regression on the labels, with each image's own label left out exactly."""

import numpy as np
from scipy import sparse

from ghost.files.matrix import blocks

LANDMARKS = 2048
KERNEL_SHARPNESS = 2.0


def sum_by_class(points: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    members = (np.ones(len(points), np.float32), (labels, np.arange(len(points))))
    return sparse.csr_array(members, shape=(classes, len(points))) @ points


class LeaveOneOutRidge:
    """`descriptors` are unit vectors in random order.

    The kernel is approximated on a fixed number of landmarks (Nystrom), so time is linear in rows.
    """

    def __init__(self, descriptors: np.ndarray, labels: np.ndarray, classes: int) -> None:
        self.landmarks = descriptors[:LANDMARKS].astype(np.float32)
        spectrum, axes = np.linalg.eigh(self._kernel(self.landmarks))
        usable = spectrum > 1e-3
        whiten = axes[:, usable] / np.sqrt(spectrum[usable])

        gram = np.zeros((whiten.shape[1],) * 2)
        class_sums = np.zeros((classes, whiten.shape[1]), np.float32)
        for block in blocks(len(labels), 4096):
            mapped = self._kernel(descriptors[block]) @ whiten
            gram += mapped.T @ mapped
            class_sums += sum_by_class(mapped, labels[block], classes)

        # In the Gram matrix's own axes, every penalty is a mere rescaling.
        self.spectrum, axes = np.linalg.eigh(gram.astype(np.float32))
        self.basis, self.class_sums = whiten @ axes, class_sums @ axes

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        return np.exp(KERNEL_SHARPNESS * (points.astype(np.float32) @ self.landmarks.T - 1))

    def votes(
        self, points: np.ndarray, fitted_as: np.ndarray, penalties: tuple[float, ...]
    ) -> list[np.ndarray]:
        """For each penalty, [rows, classes] estimates of the chance of each label.

        `fitted_as` is the label that a point had in the fit, or -1 if it was not in it.
        """
        mapped, results = self._kernel(points) @ self.basis, []
        for penalty in penalties:
            scaled = mapped / (self.spectrum.clip(min=0) + np.float32(penalty))
            votes = scaled @ self.class_sums.T
            own_weight = np.einsum("ij,ij->i", scaled, mapped) * (fitted_as >= 0)
            votes[np.arange(len(votes)), fitted_as] -= own_weight
            results.append(votes / (1 - own_weight[:, None]))
        return results
