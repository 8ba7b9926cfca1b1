"""Kernel ridge regression on the labels, with each image's own label left out exactly."""

import numpy as np
from scipy import sparse

from ghost.files.matrix import blocks

LANDMARKS = 2048
KERNEL_SHARPNESS = 2.0


class LeaveOneOutRidge:
    """`descriptors` are unit vectors in random order; the first len(labels) are trained on.

    The kernel is approximated on a fixed number of landmarks (Nystrom), so time is linear in rows.
    """

    def __init__(self, descriptors: np.ndarray, labels: np.ndarray, classes: int) -> None:
        self.descriptors, self.labels = descriptors, labels
        self.landmarks = descriptors[: min(LANDMARKS, len(labels))].astype(np.float32)
        spectrum, axes = np.linalg.eigh(self._kernel(slice(0, len(self.landmarks))))
        usable = spectrum > 1e-3
        whiten = axes[:, usable] / np.sqrt(spectrum[usable])

        gram = np.zeros((whiten.shape[1],) * 2)
        class_sums = np.zeros((classes, whiten.shape[1]), np.float32)
        for block in blocks(len(labels), 4096):
            mapped = self._kernel(block) @ whiten
            gram += mapped.T @ mapped
            members = (np.ones(len(mapped), np.float32), (labels[block], np.arange(len(mapped))))
            class_sums += sparse.csr_array(members, shape=(classes, len(mapped))) @ mapped

        # In the Gram matrix's own axes, every penalty is a mere rescaling.
        self.spectrum, axes = np.linalg.eigh(gram.astype(np.float32))
        self.basis, self.class_sums = whiten @ axes, class_sums @ axes

    def _kernel(self, block: slice) -> np.ndarray:
        cosines = self.descriptors[block].astype(np.float32) @ self.landmarks.T
        return np.exp(KERNEL_SHARPNESS * (cosines - 1))

    def votes(self, block: slice, penalties: tuple[float, ...]) -> list[np.ndarray]:
        """For each penalty, [rows, classes] estimates of the chance of each label."""
        mapped, labels = self._kernel(block) @ self.basis, self.labels[block]
        trained, results = np.arange(len(labels)), []
        for penalty in penalties:
            scaled = mapped / (self.spectrum.clip(min=0) + np.float32(penalty))
            votes = scaled @ self.class_sums.T
            own_weight = np.einsum("ij,ij->i", scaled[: len(labels)], mapped[: len(labels)])
            votes[trained, labels] -= own_weight
            votes[trained] /= 1 - own_weight[:, None]
            results.append(votes)
        return results
