"""Faults to plant in masks, and the real ones of a set that was corrected by its authors."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from ghost.dense.masks.cells import VOID, resampled
from ghost.dense.masks.regions import connected_regions

# Of the image. A region is drawn evenly from those that are as large, so most are small ones.
SMALLEST_CHANGED, SMALLEST_LEFT_OUT = 0.005, 0.002
SHIFTS = 0.03, 0.1  # of the shorter side

ByRow = dict[int, np.ndarray]
Fault = Callable[[np.ndarray, np.random.Generator], np.ndarray | None]  # None if it finds no place


def planted(masks: ByRow, fault: Fault, count: int, seed: int) -> ByRow:
    """Return faulty versions of this many random masks."""
    random = np.random.default_rng(seed)
    tried = ((row, fault(masks[row], random)) for row in random.permutation([*masks]).tolist())
    return dict(islice(((row, mask) for row, mask in tried if mask is not None), count))


def misplaced(masks: ByRow, pairs: int, seed: int) -> ByRow:
    """Return this many pairs of masks swapped, and as many masks shifted."""
    random, faulty = np.random.default_rng(seed), ByRow()
    for a, b, *others in random.permutation([*masks])[: 4 * pairs].reshape(-1, 4).tolist():
        faulty |= {a: swapped(masks[a], masks[b]), b: swapped(masks[b], masks[a])}
        faulty |= {row: shifted(masks[row], random) for row in others}
    return faulty


def added_people(folder: Path) -> list[tuple[str, int]]:
    """Return the image and the number, from 1, of each one whom Penn-Fudan's authors added."""
    lines = (folder / "added-object-list.txt").read_text().splitlines()[1:]
    return [(name, int(number)) for name, number in map(str.split, lines)]


def without_added_people(folder: Path, ids: list[str], masks: ByRow) -> ByRow:
    """Return Penn-Fudan's masks as they were before its authors added the people in their list."""
    rows, faulty = {Path(image).name: row for row, image in enumerate(ids)}, ByRow()
    for name, number in added_people(folder):
        people = np.asarray(Image.open(folder / "PedMasks" / f"{Path(name).stem}_mask.png"))
        faulty.setdefault(rows[name], masks[rows[name]].copy())[people == number] = 0
    return faulty


def changed_region(
    mask: np.ndarray,
    random: np.random.Generator,
    classes: Sequence[int],
    smallest: float = SMALLEST_CHANGED,
) -> np.ndarray | None:
    """Give a connected region of one of these classes another of them."""
    if (region := _drawn_region(mask, random, classes, smallest)) is None:
        return None
    others = np.setdiff1d(classes, mask[region][0])
    return np.where(region, random.choice(others), mask).astype(mask.dtype)


def left_out(
    mask: np.ndarray, random: np.random.Generator, objects: Sequence[int]
) -> np.ndarray | None:
    """Paint over a region of one of these classes with what lies around it."""
    if (region := _drawn_region(mask, random, objects, SMALLEST_LEFT_OUT)) is None:
        return None
    nearest = ndimage.distance_transform_cdt(
        np.isin(mask, [VOID, *objects]), return_distances=False, return_indices=True
    )
    return np.where(region, mask[tuple(nearest)], mask)


def shifted(mask: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Move the mask in any direction. Its edge is repeated, so that no gap gives it away."""
    angle, length = random.uniform(0, 2 * np.pi), random.uniform(*SHIFTS) * min(mask.shape)
    offsets = np.round(length * np.array([np.sin(angle), np.cos(angle)])).astype(int)
    sides = zip(mask.shape, offsets, strict=True)
    return mask[np.ix_(*((np.arange(side) - offset).clip(0, side - 1) for side, offset in sides))]


def swapped(mask: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Take the other image's mask, at this one's size, so that no size gives it away."""
    return resampled(other, mask.shape)


def _drawn_region(
    mask: np.ndarray, random: np.random.Generator, classes: Sequence[int], smallest: float
) -> np.ndarray | None:
    regions, labels = connected_regions(mask)
    is_large = np.bincount(regions.ravel(), minlength=len(labels)) >= smallest * mask.size
    eligible = np.flatnonzero(is_large & np.isin(labels, classes))
    return regions == random.choice(eligible) if len(eligible) else None
