"""Repaints the other masks of an image too, where they show the same labelling in another way."""

import re
from dataclasses import replace

import numpy as np

from ghost.dataset.edits import Repaint
from ghost.dataset.masks import VOID
from ghost.dataset.regions import encode_region
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.masks.files import MaskFiles
from ghost.formats.masks.repainting import region_of, repainted_files
from ghost.log import log

_IMAGES_TO_COMPARE = 50
_SAME = 0.98  # of a class's pixels, which must have one class in the other series
_EXPLAINED = 0.5  # of a class's pixels in the other series
_SECOND_OPINION = re.compile(r"2nd|second|expert|rater|annotator|observer", re.IGNORECASE)


def other_series(masks: MaskFiles) -> list[MaskFiles]:
    """Return each series of masks that is not audited, as a set of its own."""
    options = replace(masks.options, void=None, mask_values=None)
    return [
        MaskFiles(masks.tree, x, masks.images, masks.items, masks.tables, options, masks.expected)
        for x in masks.chosen.passed_over
    ]


def with_other_series(
    masks: MaskFiles, repaints: dict[int, list[Repaint]]
) -> dict[str, dict[str, bytes]]:
    """Return `repainted_files` for the audited masks, and for those that can follow them."""
    changed = repainted_files(masks, repaints)
    for other in other_series(masks):
        rows = [row for row in sorted(repaints) if other.files[row] and changed[masks.images[row]]]
        try:
            mirrored = _mirrored(masks, other, {row: repaints[row] for row in rows}) if rows else {}
            for image, files in repainted_files(other, mirrored).items():
                changed[image] |= files
        except GhostError as error:
            log.warning(f"the masks named {quoted(other.chosen.names)} are not repainted: {error}")
    return changed


def _mirrored(
    masks: MaskFiles, other: MaskFiles, repaints: dict[int, list[Repaint]]
) -> dict[int, list[Repaint]]:
    classes, theirs = masks.reading().classes, other.reading().classes
    both = [row for row, files in enumerate(other.files) if files and masks.files[row]]
    rows = np.union1d(both[:: max(1, len(both) // _IMAGES_TO_COMPARE)], [*repaints])
    shared, regions = np.zeros((len(classes), len(theirs)), np.int64), {}
    for row, ours, its in zip(rows.tolist(), masks.read(rows), other.read(rows), strict=True):
        if ours.pixels is None or its.pixels is None:
            continue
        known = (ours.pixels != VOID) & (its.pixels != VOID)
        pairs = ours.pixels[known].astype(np.int64) * len(theirs) + its.pixels[known]
        shared += np.bincount(pairs, minlength=shared.size).reshape(shared.shape)
        if row in repaints:
            regions[row] = [encode_region(region_of(edit, ours.pixels)) for edit in repaints[row]]
    # Each of their classes must be made of ours, or small objects of another kind would be erased.
    explained = np.bincount(shared.argmax(axis=1), shared.max(axis=1), len(theirs))
    if (
        (shared.max(axis=1) < _SAME * shared.sum(axis=1)).any()
        or (explained < _EXPLAINED * shared.sum(axis=0)).any()
        or any(map(_SECOND_OPINION.search, other.chosen.names))
    ):
        raise GhostError("they show another labelling than the audited ones")

    def label_for(label: str) -> str:
        if (counts := shared[classes.index(label)]).any():
            return theirs[counts.argmax()]
        return theirs[1] if other.habits().legend.numbers_objects else label

    return {
        row: [
            replace(edit, label=label_for(edit.label), region=region)
            for edit, region in zip(repaints[row], own, strict=True)
        ]
        for row, own in regions.items()
    }
