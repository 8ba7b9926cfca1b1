"""Copies of a source's training images with known errors in their labels."""

from pathlib import Path

import numpy as np

from ghost.errors import GhostError
from ghost.results.store import Store


def moved(labels: np.ndarray, classes: int, share: float) -> np.ndarray:
    """With that share changed: half to the next class, as by a misread guideline, half to any."""
    random, result = np.random.default_rng(1), labels.copy()
    changed = random.choice(len(labels), round(share * len(labels)), replace=False)
    steps = np.where(np.arange(len(changed)) % 2, 1, random.integers(1, classes, len(changed)))
    result[changed] = (labels[changed] + steps) % classes
    return result


def plant_random(truth: Store, share: float, path: Path) -> np.ndarray:
    """Write an .npz with that share of labels changed at random. Returns the true labels."""
    random, rows = np.random.default_rng(1), np.flatnonzero(truth.is_train)
    labels, classes = truth.labels[rows], len(truth.classes)
    changed = random.choice(len(rows), round(share * len(rows)), replace=False)
    labels[changed] = (labels[changed] + random.integers(1, classes, len(changed))) % classes
    return _write(path, truth, rows, labels)


def plant_swaps(truth: Store, share: float, path: Path) -> np.ndarray:
    """The same, in groups of one image a class; in that share of them two labels are swapped."""
    random = np.random.default_rng(1)
    by_class = [
        np.flatnonzero(truth.is_train & (truth.labels == k)) for k in range(len(truth.classes))
    ]
    if not (count := min(map(len, by_class))):
        raise GhostError("planting swaps needs training images of every class")
    rows = np.stack([members[:count] for members in by_class], axis=1)
    labels = truth.labels[rows]
    for group in random.choice(count, round(share * count), replace=False):
        pair = random.choice(rows.shape[1], 2, replace=False)
        labels[group, pair] = labels[group, pair[::-1]]
    groups = np.repeat(np.arange(count), rows.shape[1])
    return _write(path, truth, rows.ravel(), labels.ravel(), groups=groups)


def _write(
    path: Path, truth: Store, rows: np.ndarray, labels: np.ndarray, **more: np.ndarray
) -> np.ndarray:
    names = np.array(truth.classes)
    np.savez(path, allow_pickle=False, images=truth.images[rows], labels=names[labels], **more)
    return names[truth.labels[rows]]
