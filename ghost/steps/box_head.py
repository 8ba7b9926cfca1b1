"""The head for boxes, from an audit's store and its source."""

import re
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from ghost.dataset.detections import Detections, corners_of
from ghost.dataset.model import Dataset
from ghost.dense.boxes.annotations import BoxAnnotations
from ghost.dense.boxes.head import BoxHead
from ghost.files.arrow import to_array
from ghost.formats.predictions import Numbering, read_predictions
from ghost.results.audited_source import source_of
from ghost.results.store import Store, class_numbers

# As KITTI, VisDrone and CityPersons call the regions that are not to be scored.
_IGNORE_CLASS = re.compile(r"dont[ _-]?care|ignored?([ _-]?regions?)?", re.IGNORECASE)
WHOLE_IMAGE = 0, 0, 1, 1


def box_head(store: Store, predictions: str | None) -> BoxHead | None:
    """Return the head of a set of boxes, with any predictions read and checked; else None."""
    if not store.has_boxes:
        return None
    found = box_annotations(store)
    if not predictions:
        return BoxHead(found)
    about = found.image_ids, found.sizes, found.classes, found.boxes
    return BoxHead(
        found, read_predictions(Path(predictions), *about, Numbering.of(source_of(store)))
    )


def box_annotations(store: Store) -> BoxAnnotations:
    """Sort the audited boxes by image. Those with no area are flaws, and are not judged again."""
    images, corners = store.images_store, corners_of(to_array(store.index["view"])).clip(0, 1)
    audited = Detections(store.image_rows, corners, store.labels, np.ones(len(store)))
    is_region = np.array([bool(_IGNORE_CLASS.fullmatch(name)) for name in store.classes])[
        store.labels
    ]
    is_usable = (corners[:, 2:] > corners[:, :2]).all(axis=1) & (audited.images >= 0)
    rows = np.flatnonzero(is_usable & ~is_region)
    rows = rows[np.lexsort((*corners[rows].T, audited.images[rows]))]
    ignored = [audited[is_usable & is_region]]
    if store.notes["skipped"] or store.notes["unlabelled"]:
        ignored.append(_regions_left_out(store, source_of(store).read()))
    splits = class_numbers(images.index["split"], images.index["split"].unique())
    return BoxAnnotations(
        images.index["id"].to_pylist(),
        images.sizes,
        store.classes,
        audited[rows],
        store.index["id"].take(rows).to_pylist(),
        Detections.joined(ignored).by_image(),
        np.isin(splits, splits[audited.images[rows]]),
    )


def _regions_left_out(store: Store, data: Dataset) -> Detections:
    """Crowds, and boxes with no class. One whose place cannot be read may lie anywhere."""
    images = store.images_store
    left_out = data.annotations.filter(
        pc.invert(pc.is_in(data.annotations["id"], store.index["id"]))
    )
    owners = data.images.take(left_out["image"])
    rows = class_numbers(owners["id"], images.index["id"].combine_chunks())
    regions = []
    for row, box, stated in zip(
        rows, left_out["box"].to_pylist(), owners["stated_size"].to_pylist(), strict=True
    ):
        size = images.sizes[row].tolist()
        is_unturned = stated == size[::-1] != size
        frame = [1, 1] if stated is None else size
        is_placed = box and min(box[2:]) > 0 and not is_unturned
        regions.append(np.divide(box, 2 * frame) if is_placed else WHOLE_IMAGE)
    corners = corners_of(np.reshape(regions, (-1, 4))).clip(0, 1)
    return Detections(rows, corners, np.full(len(rows), -1), np.ones(len(rows)))[rows >= 0]
