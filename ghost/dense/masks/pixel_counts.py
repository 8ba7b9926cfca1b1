"""The pixels of each class, by split, as figures and in words."""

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


def pixel_remarks(masks: MaskSet, splits: np.ndarray) -> list[str]:
    """Say which classes the training split lacks, and how the pixels are shared out."""
    totals, void = masks.counts.sum(axis=0), masks.void_counts.sum()
    if not totals.any():
        return []
    whole, order = totals.sum() + void, np.argsort(-totals, kind="stable")
    shares = [f"{masks.classes[k]} {_share(totals[k] / whole)}" for k in order if totals[k]]
    remarks = [
        f"Pixels by class: {named(shares)}." + f" {_share(void / whole)} are void." * bool(void)
    ]
    in_train = masks.counts[splits == "train"].any(axis=0)
    if in_train.any() and (
        absent := [masks.classes[k] for k in order if totals[k] and not in_train[k]]
    ):
        remarks.insert(0, f"No mask of the training split has {named(absent)}, though others do.")
    return remarks


def _share(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else f"{100 * share:.1g}%"
