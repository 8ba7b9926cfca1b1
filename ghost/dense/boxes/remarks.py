"""Remarks on a whole set's boxes: which were not judged, and which class was neglected."""

from collections.abc import Sequence

import numpy as np

from ghost.dataset.detections import areas
from ghost.dense.boxes.annotations import BoxAnnotations
from ghost.dense.boxes.evidence import Columns
from ghost.progress import counted

NOT_LOOKED_FOR = "Missing and loose boxes were not looked for: {}."
FEWEST_IMAGES = 5
POOR_SHARE_FOUND = 2 / 3
SURE_OF_A_CLASS = 0.9
LEAST_PRECISION = 0.8  # of the head's classes, among the found boxes that pass for one


def too_small(annotations: BoxAnnotations, judged_boxes: np.ndarray) -> list[str]:
    small = np.delete(np.arange(len(annotations.boxes)), judged_boxes)
    if not len(small):
        return []
    share = areas(annotations.boxes.corners[small]).max() ** 0.5
    return [
        f"{len(small):,} of {len(annotations.boxes):,} boxes {'is' if len(small) == 1 else 'are'} "
        f"too small to judge, at up to {share:.1%} of the image's side. Nothing is said of their "
        "places, or of missing objects of that size."
    ]


def too_weak(found_share: float) -> str:
    return NOT_LOOKED_FOR.format(
        f"a head that learnt from the other images found only {found_share:.0%} of the given boxes"
    )


def poor_recall(found_share: float) -> list[str]:
    """A short list from a weak head must not pass for a clean set."""
    remark = (
        f"The audit finds only {found_share:.0%} of the boxed objects, so it misses others too."
    )
    return [remark] * (found_share < POOR_SHARE_FOUND)


def class_doubts(classes: Sequence[str], said: np.ndarray, is_right: np.ndarray) -> np.ndarray:
    """Return a remark for each class that the head often says wrongly, and None for the rest."""
    counts, right = (np.bincount(said, weights, len(classes)) for weights in (None, is_right))
    remarks = [
        f"Check its class: of {counted(count, 'boxed object')} that the head took for {name!r}, "
        f"it was right about {hits:,.0f}."
        if hits <= SURE_OF_A_CLASS * count
        else None
        for name, count, hits in zip(classes, counts.tolist(), right, strict=True)
    ]
    return np.array(remarks, object)


def neglected_classes(
    annotations: BoxAnnotations, candidates: Columns, found: Columns, found_boxes: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Find the classes that have a box in under half of the images that seem to hold them.

    An object passes for one of a class if it is as typical as half of that class's boxes, and as
    strong as three quarters. Boxed and unboxed images are counted by that same test.

    Returns:
        Which candidates are unboxed objects of such a class, and a remark for each class.
    """
    boxes, is_neglected, remarks = annotations.boxes, np.zeros(len(candidates["label"]), bool), []
    is_free = (candidates["match"] < 0) & (candidates["covered"] < 0.5)
    is_free &= annotations.is_annotated[candidates["image"]]
    for label, name in enumerate(annotations.classes):
        is_its = boxes.labels[found_boxes] == label
        if len(np.unique(found["image"][is_its])) < FEWEST_IMAGES:
            continue
        typical, strong = (
            np.median(found["typicality"][is_its]),
            np.quantile(found["strength"][is_its], 0.25),
        )
        passes, passes_boxed = (
            (rows["label"] == label)
            & (rows["typicality"] >= typical)
            & (rows["strength"] >= strong)
            for rows in (candidates, found)
        )
        with_box = np.unique(boxes.images[boxes.labels == label])
        unboxed = passes & is_free & ~np.isin(candidates["image"], with_box)
        lacking, having = (
            len(np.unique(images))
            for images in (candidates["image"][unboxed], found["image"][passes_boxed & is_its])
        )
        is_known = having and is_its[passes_boxed].mean() >= LEAST_PRECISION
        if is_known and lacking >= max(FEWEST_IMAGES, having + 2 * (lacking + having) ** 0.5):
            is_neglected |= unboxed
            remarks.append(
                f"{name!r} is boxed in {counted(len(with_box), 'image')}, and at least {lacking:,} "
                "more seem to hold it. Was it annotated in only a part of the set?"
            )
    return is_neglected, remarks
