"""The `segmentation` of a COCO annotation: polygons, or run lengths."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ghost.dataset.regions import Size, box_around, decode_region
from ghost.formats.boxes.base import FAULTS, Shape
from ghost.formats.boxes.shapes import Detail, detail_of, fitted, tidy
from ghost.formats.boxes.tracing import Traced
from ghost.images.crops import Rectangle
from ghost.images.limits import refuse_large
from ghost.images.mask_files import resampled, runs


def detail_in(segmentation: Any) -> Detail:
    with suppress(*FAULTS):  # a malformed outline leaves the box sound
        if isinstance(segmentation, dict):
            return Detail.OUTLINE if "counts" in segmentation else Detail.BOX
        if polygons := _polygons(segmentation or []):
            return Detail.OUTLINE if len(polygons) > 1 else detail_of(polygons[0])
    return Detail.BOX


def shape_of(segmentation: Any) -> Shape | None:
    if isinstance(segmentation, dict):
        return partial(_decoded, segmentation)
    polygons = _polygons(segmentation) if isinstance(segmentation, list) else []
    return [polygon for polygon in polygons if len(polygon) > 5] or None


def outline_values(traced: Traced, like: Any) -> dict[str, Any]:
    """Return an annotation's values for this outline, in the form of the segmentation `like`."""
    pixels = traced.pixels
    segmentation: Any = [tidy(polygon) for polygon in traced.polygons]
    if isinstance(like, dict):
        segmentation = _encoded(pixels, like)
    return {"segmentation": segmentation, "bbox": tidy(traced.box), "area": int(pixels.sum())}


def stretched(entry: dict[str, Any], old: Rectangle, new: Rectangle) -> dict[str, Any]:
    """Return the `segmentation` and `area` of an annotation whose box moves."""
    segmentation, area = entry.get("segmentation"), new[2] * new[3]
    values: dict[str, Any] = {}
    if isinstance(segmentation, dict) and (pixels := _decoded(segmentation)).any():
        x, y, width, height = map(int, box_around(pixels))
        left, top = (max(0, round(edge)) for edge in new[:2])
        size = max(1, round(new[0] + new[2]) - left), max(1, round(new[1] + new[3]) - top)
        moved = np.zeros_like(pixels)
        window = moved[top : top + size[1], left : left + size[0]]
        patch = resampled(pixels[y : y + height, x : x + width], size)
        window[:] = patch[: window.shape[0], : window.shape[1]]
        values["segmentation"], area = _encoded(moved, segmentation), int(moved.sum())
    elif isinstance(segmentation, list) and (polygons := _polygons(segmentation)):
        values["segmentation"] = [tidy(fitted(polygon, old, new)) for polygon in polygons]
        area *= float(entry.get("area") or 0) / (old[2] * old[3] or 1) or 1
    return values | ({"area": tidy([area])[0]} if "area" in entry else {})


def _polygons(segmentation: list[Any]) -> list[list[float]]:
    """Some tools leave out the list around an only polygon."""
    is_flat = segmentation and not isinstance(segmentation[0], list)
    return [segmentation] if is_flat else [x for x in segmentation if x and isinstance(x, list)]


def _decoded(run_lengths: dict[str, Any], _: Size | None = None) -> np.ndarray:
    height, width = map(int, run_lengths["size"])
    refuse_large(width, height)
    if isinstance(counts := run_lengths["counts"], str):
        return decode_region(counts, (width, height))
    if sum(counts) != width * height:
        raise ValueError("its run lengths do not fill its size")
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(width, height).T


def _encoded(pixels: np.ndarray, like: dict[str, Any]) -> dict[str, Any]:
    counts: Any = Traced.of(pixels).region
    if not isinstance(like.get("counts"), str):
        counts = [0] * int(pixels[0, 0]) + runs(pixels.T)[1].tolist()
    return {"counts": counts, "size": list(pixels.shape)}
