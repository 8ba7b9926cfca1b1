"""Whether a mask as a whole fits its image, and whether it would fit better if it were moved."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from ghost.dense.masks.cells import VOID, resampled
from ghost.dense.masks.regions import FEWEST_CELLS, Candidate, Comparison

FARTHEST_SHIFT = 0.25  # of a side
SMOOTHING = 0.002  # of the cells, so that a nearly empty mask does not misfit by a few
MOST_CLASSES_SHIFTED = 8  # the largest; each costs two Fourier transforms
TURNS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mirrored left to right": np.fliplr,
    "mirrored top to bottom": np.flipud,
    "turned upside down": np.flip,
    "turned a quarter to the left": np.rot90,
    "turned a quarter to the right": lambda labels: np.rot90(labels, -1),
    "transposed": np.transpose,
}


def misfit(labels: np.ndarray, predicted: np.ndarray) -> float:
    """Return 1 less Cohen's kappa: 0 where all agrees, and 1 for a mask that is unrelated."""
    is_known = (labels != VOID) & (predicted != VOID)
    labels, predicted = labels[is_known], predicted[is_known]
    if not len(labels):
        return 0.0
    classes = int(max(labels.max(), predicted.max())) + 1
    counts, predicted_counts = (np.bincount(x, minlength=classes) for x in (labels, predicted))
    by_chance = 1 - counts @ predicted_counts / len(labels) ** 2
    return float((labels != predicted).mean() / (by_chance + SMOOTHING))


def placement(comparison: Comparison, candidates: list[Candidate]) -> dict[str, float | str]:
    """Return the mask's misfit as it is, and after each way of mending it."""
    labels, predicted = comparison.labels, comparison.predicted
    down, right = _best_shift(labels, comparison.chances)
    kept = _overlap(labels.shape, -down, -right)
    covered = _overlap(labels.shape, down, right)
    turned = {
        name: misfit(resampled(turn(labels), labels.shape), predicted)
        for name, turn in TURNS.items()
    }
    turn = min(turned, key=turned.__getitem__)
    return {
        "misfit": misfit(labels, predicted),
        "repainted_misfit": _repainted_misfit(comparison, candidates),
        "shifted_misfit": misfit(labels[kept], predicted[covered]),
        "turned_misfit": turned[turn],
        "turn": turn,
        "down": down * comparison.mask.shape[0] / labels.shape[0],
        "right": right * comparison.mask.shape[1] / labels.shape[1],
        "cells_shifted": float(np.hypot(down, right)),
        "regions": len(comparison.judged_regions),
        "mutual_misses": _mutual_misses(labels, predicted),
    }


def _mutual_misses(labels: np.ndarray, predicted: np.ndarray) -> float:
    """The share of what is drawn that is not seen, or of what is seen that is not drawn: the less.

    Objects that are left out, or that the network overlooks, raise only one of the two.
    """
    labels, predicted = labels[labels != VOID], predicted[labels != VOID]
    ground = np.bincount(np.concatenate([labels, predicted])).argmax()
    sides = (objects != ground for objects in (labels, predicted))
    return min((labels != predicted)[side].sum() / (side.sum() + FEWEST_CELLS) for side in sides)


def _repainted_misfit(comparison: Comparison, candidates: list[Candidate]) -> float:
    """What is left if the largest candidate is repainted, or every region that is wrong whole."""
    one, every = comparison.labels.copy(), comparison.labels.copy()
    if largest := max(candidates, key=lambda candidate: len(candidate.cells), default=None):
        one.flat[largest.cells] = largest.suggested
    for candidate in candidates:
        if candidate.region is not None:
            every.flat[candidate.cells] = candidate.suggested
    return min(misfit(labels, comparison.predicted) for labels in (one, every))


def _best_shift(labels: np.ndarray, chances: np.ndarray) -> tuple[int, int]:
    """By how many cells to move the mask down and right, from their cross-correlation."""
    is_known = labels != VOID
    counts = np.bincount(labels[is_known], minlength=1)
    classes = np.argsort(-counts)[: min(np.count_nonzero(counts), MOST_CLASSES_SHIFTED)]
    if len(classes) < 2:
        return 0, 0
    reach = (FARTHEST_SHIFT * np.array(labels.shape)).astype(int)
    size = [fft.next_fast_len(side, real=True) for side in labels.shape + reach]
    shares = (counts[classes] / counts.sum()).astype(np.float32)[:, None, None]
    drawn = ((labels == classes[:, None, None]) - shares) * is_known
    seen = chances[classes] - chances[classes].mean((1, 2), keepdims=True)
    match = fft.irfft2((fft.rfft2(drawn, size).conj() * fft.rfft2(seen, size)).sum(0), size)
    downs, rights = (np.arange(-most, most + 1) for most in reach)
    # A shift leaves less to compare, which would favour staying in place.
    overlaps = np.outer(labels.shape[0] - np.abs(downs), labels.shape[1] - np.abs(rights))
    match = match[np.ix_(downs, rights)] / np.sqrt(overlaps)
    row, column = np.unravel_index(match.argmax(), match.shape)
    return int(downs[row]), int(rights[column])


def _overlap(shape: tuple[int, ...], down: int, right: int) -> tuple[slice, ...]:
    """The part of a grid that the same grid still covers after this shift."""
    shifts = zip(shape, (down, right), strict=True)
    return tuple(slice(max(0, shift), side + min(0, shift)) for side, shift in shifts)
