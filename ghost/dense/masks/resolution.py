"""How many patches an image needs, for the cells to be finer than its masks' objects."""

from collections import defaultdict

import numpy as np

from ghost.dense.masks.cells import CELLS_A_PATCH, VOID
from ghost.dense.masks.mask_set import MaskSet

USUAL_PATCHES, MOST_PATCHES = 588, 2_400
CELLS_ACROSS = 1.5  # the middling class's objects, at their usual thickness
FEWEST_PIXELS_A_PATCH = 11**2  # to enlarge an image further shows nothing new
MASKS_MEASURED = 48


def patches_needed(masks: MaskSet) -> int:
    """Return the usual number, or more if most classes are thin, as cracks and vessels are."""
    totals = masks.counts.sum(axis=1)
    rows = np.flatnonzero(np.count_nonzero(masks.counts, axis=1) > 1)
    if not len(rows):
        return USUAL_PATCHES
    rows = rows[np.lexsort(masks.counts[rows].T)]  # so that the source's order plays no part
    ground, by_class = masks.counts.sum(axis=0).argmax(), defaultdict(list)
    for row in rows[:: -(-len(rows) // MASKS_MEASURED)]:
        if (mask := masks[row]) is not None:
            for label, thickness in _thicknesses(mask).items():
                by_class[label].append(thickness)
    usual = [float(np.median(each)) for label, each in by_class.items() if label != ground]
    wanted = (CELLS_ACROSS / np.median(usual or [1])) ** 2 / CELLS_A_PATCH
    most = min(MOST_PATCHES, np.median(totals[rows]) / FEWEST_PIXELS_A_PATCH)
    return int(max(USUAL_PATCHES, min(wanted, most)))


def _thicknesses(mask: np.ndarray) -> dict[int, float]:
    """Twice each class's area over its outline, as a share of the image's mean side."""
    areas = np.bincount(mask[mask != VOID])
    outlines = np.zeros(len(areas))
    for first, second in ((mask[1:], mask[:-1]), (mask[:, 1:], mask[:, :-1])):
        sides = np.concatenate([first[differ := first != second], second[differ]])
        outlines += np.bincount(sides[sides != VOID], minlength=len(areas))
    return {int(k): 2 * areas[k] / outlines[k] / mask.size**0.5 for k in np.flatnonzero(outlines)}
