"""What people drew on a set's whole images, and at what size those must be seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ghost.dataset.detections import Detections, areas

FEWEST_PATCHES, USUAL_MOST_PATCHES, MOST_PATCHES = 500, 900, 4_096
PATCHES_ACROSS_A_SMALL_BOX, SMALL_SHARE = 2.5, 0.2
PATCHES_ACROSS_THE_MEDIAN_BOX = 1.5
FEWEST_PIXELS_A_PATCH = 7  # enlarging an image further shows nothing new
SMALLEST_JUDGED = 0.8  # patches across, as the root of a box's area


@dataclass(frozen=True)
class BoxAnnotations:
    image_ids: Sequence[str]
    sizes: np.ndarray  # [images, 2]: the upright originals' widths and heights
    classes: Sequence[str]
    boxes: Detections
    box_ids: Sequence[str]
    ignored: Detections  # crowds and the like, in which an object needs no box
    is_annotated: np.ndarray  # False for the images of a split in which nobody drew a box

    def patches(self) -> int:
        """Return how many patches an image needs. Only a set of mostly tiny objects gets tiles."""
        if not len(self.boxes):
            return FEWEST_PATCHES
        small, median = np.quantile(areas(self.boxes.corners), [SMALL_SHARE, 0.5])
        wanted = max(
            min(PATCHES_ACROSS_A_SMALL_BOX**2 / small, USUAL_MOST_PATCHES),
            min(PATCHES_ACROSS_THE_MEDIAN_BOX**2 / median, MOST_PATCHES),
        )
        useful = np.median(self.sizes.astype(float).prod(axis=1)) / FEWEST_PIXELS_A_PATCH**2
        return round(min(max(wanted, FEWEST_PATCHES), max(useful, FEWEST_PATCHES / 2)))


def is_judged(corners: np.ndarray, patches: int | np.ndarray) -> np.ndarray:
    """Say which boxes are large enough to be placed on a grid of so many patches."""
    return areas(corners) * patches >= SMALLEST_JUDGED**2
