"""The pixels of each class, by split."""

from typing import Any

import numpy as np

from ghost.dense.masks.mask_set import MaskSet

MOST_NAMED = 12


def named(names: list[str]) -> str:
    """Return the first of these names as a list in words."""
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + f" and {more:,} more" * (more > 0)


def pixel_figures(masks: MaskSet, splits: np.ndarray) -> dict[str, Any]:
    """Return, for each split, the pixels of each class, the images that hold it, and the void."""
    figures: dict[str, Any] = {"pixels": {}, "images_with_class": {}, "void_pixels": {}}
    for split in np.unique(splits).tolist():
        counts = masks.counts[splits == split]
        for name, totals in {"pixels": counts, "images_with_class": counts > 0}.items():
            figures[name][split] = dict(zip(masks.classes, totals.sum(0).tolist(), strict=True))
        figures["void_pixels"][split] = int(masks.void_counts[splits == split].sum())
    return figures


def untaught_classes(masks: MaskSet, splits: np.ndarray) -> list[str]:
    """Return a remark if some classes have pixels, but none in the training split."""
    in_train = masks.counts[splits == "train"].any(axis=0)
    absent = [masks.classes[k] for k in np.flatnonzero(masks.counts.any(axis=0) & ~in_train)]
    if not (absent and in_train.any()):
        return []
    return [f"No mask of the training split has {named(absent)}, though others do."]
