"""Where objects have both boxes and outlines: one proposal for each object, with its outline."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image

from ghost.analysis.suspects import WORTH_READING_FROM
from ghost.dataset.regions import Size, encode_region
from ghost.dense.masks.mask_set import MaskSet

LEVELS = 15  # of a stored chance
MOSTLY_INSIDE, SAME_BOX = 0.6, 0.7

Proposal = dict[str, Any]


def object_chances(row: int, chances: np.ndarray) -> pa.Table:
    """Keep each cell's chance of not being background, for the outlines of missing boxes."""
    levels = np.round(LEVELS * (1 - chances[0])).astype(np.uint8)
    packed = pa.compress(levels.tobytes(), "zstd", asbytes=True)
    return pa.table({"row": [row], "shape": [levels.shape], "packed": [packed]})


def reported_once(
    proposals: pa.Table,
    objects: pa.Table,
    masks: MaskSet,
    ids: list[str],
    given_boxes: Mapping[str, Mapping[str, list[float]]],
) -> pa.Table:
    """Give each missing box an outline, and leave out the regions that repeat another finding.

    Args:
        proposals: Of both heads.
        objects: The `object_chances` of all images.
        ids: Of the images, by row.
        given_boxes: For each image's id, its boxes by their own ids.
    """
    places = {ids[row]: (row, place) for place, row in enumerate(objects["row"].to_pylist())}
    by_image, kept = defaultdict(list), []
    for proposal in proposals.to_pylist():
        by_image[proposal["image"]].append(proposal)
    for image, on_image in by_image.items():
        missing = [proposal for proposal in on_image if proposal["kind"] == "missing_box"]
        if missing and image in places and (mask := masks[places[image][0]]) is not None:
            chances = _unpacked(objects.slice(places[image][1], 1), mask.shape[::-1]) * (mask <= 0)
            for proposal in missing:
                proposal["region"] = _outline(chances, proposal["box"])
        given = given_boxes.get(image, {})
        kept += [p for p in on_image if not _is_repeated(p, on_image, given, masks.classes[0])]
    return pa.Table.from_pylist(kept, proposals.schema)


def _is_repeated(
    region: Proposal, on_image: list[Proposal], given: Mapping[str, list[float]], background: str
) -> bool:
    """A missing box that takes a region's place also takes its chance, if that is higher."""
    if region["kind"] != "wrong_region":
        return False
    box = region["box"]
    if background not in (region["label"], region["suggested"]):
        # The class of a whole object is judged with its box.
        return any(_overlap(box, other) >= SAME_BOX for other in given.values())
    if region["label"] == background:
        missing = [p for p in on_image if p["kind"] == "missing_box"]
        best = max(missing, key=lambda p: _overlap(box, p["box"]), default=None)
        if best and _overlap(box, best["box"]) >= 1 - MOSTLY_INSIDE:
            best["chance"] = max(best["chance"], region["chance"])
            return True
    listed = (p for p in on_image if p["box"] and p["chance"] >= WORTH_READING_FROM)
    boxes = [
        other
        for proposal in listed
        if proposal["kind"] != "wrong_region"
        for other in (proposal["box"], given.get(proposal["annotation"], proposal["box"]))
    ]
    inside = sum(_shared_area(box, other) for other in {*map(tuple, boxes)})
    return inside >= MOSTLY_INSIDE * box[2] * box[3]


def _unpacked(objects: pa.Table, size: Size) -> np.ndarray:
    (height, width), packed = objects["shape"][0].as_py(), objects["packed"][0].as_py()
    levels = np.frombuffer(pa.decompress(packed, height * width, "zstd"), np.uint8)
    cells = Image.fromarray(levels.reshape(height, width).astype(np.float32) / LEVELS)
    return np.asarray(cells.resize(size, Image.Resampling.BILINEAR))


def _outline(chances: np.ndarray, box: list[float]) -> str | None:
    """The pixels of the box that have at least half of its highest chance."""
    left, top = (max(0, round(start)) for start in box[:2])
    window = np.s_[top : round(box[1] + box[3]), left : round(box[0] + box[2])]
    if not (highest := chances[window].max(initial=0)):
        return None
    pixels = np.zeros(chances.shape, bool)
    pixels[window] = chances[window] >= highest / 2
    return encode_region(pixels)


def _shared_area(a: Any, b: Any) -> float:
    width, height = (min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]) for i in (0, 1))
    return max(width, 0) * max(height, 0)


def _overlap(a: Any, b: Any) -> float:
    shared = _shared_area(a, b)
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)
