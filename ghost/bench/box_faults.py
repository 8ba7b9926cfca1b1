"""Faults of boxes whose truth is known, and how well a list of proposals meets them."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.bench.mask_faults import added_people
from ghost.dataset.detections import Detections, iou, matched
from ghost.dense.boxes.annotations import BoxAnnotations
from ghost.dense.boxes.decoys import misplaced
from ghost.files.csv_out import write_csv

REMOVED_SHARE, MOVED_SHARE, BACKGROUND_SHARE = 0.08, 0.05, 0.01
MOVED_BY = 1 / 3
BORDER = 3  # pixels


@dataclass(frozen=True)
class Faults:
    annotations: BoxAnnotations  # as the audit gets them
    missing: Detections
    loose: dict[str, np.ndarray]  # the right corners of each loose box, by its id
    background: Sequence[str] = ()
    known_images: np.ndarray | None = None  # those of which the truth is known, if not all


def planted(clean: BoxAnnotations, seed: int) -> Faults:
    """Remove some boxes, shift or scale others by a third, and add a few where no box is."""
    random, boxes = np.random.default_rng(seed), clean.boxes
    shares = np.cumsum([REMOVED_SHARE, MOVED_SHARE, BACKGROUND_SHARE])
    removed, moved, copied, _ = np.split(
        random.permutation(len(boxes)), (shares * len(boxes)).astype(int)
    )
    corners = boxes.corners.copy()
    corners[moved] = _moved(corners[moved], random)
    parts = [replace(boxes, corners=corners)]
    for row in copied.tolist():
        its_image = boxes.on(boxes.images[row])
        places, rows = misplaced(its_image.corners, random)
        picks = random.permutation(len(rows))[:1]
        parts.append(replace(its_image[rows[picks]], corners=places[picks]))
    given = Detections.joined(parts)
    added = [f"background {number}" for number in range(len(given) - len(boxes))]
    ids, kept = np.array([*clean.box_ids, *added]), np.delete(np.arange(len(given)), removed)
    kept = kept[np.argsort(given.images[kept], kind="stable")]
    annotations = replace(clean, boxes=given[kept], box_ids=ids[kept].tolist())
    loose = dict(zip(ids[moved].tolist(), boxes.corners[moved], strict=True))
    return Faults(annotations, boxes[removed].by_image(), loose, added)


def _moved(corners: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Half are shifted in any direction, and the rest are enlarged or shrunk."""
    count, sides = len(corners), np.tile(corners[:, 2:] - corners[:, :2], 2)
    angle = random.uniform(0, 2 * np.pi, (count, 1))
    shifted = np.tile(np.hstack([np.cos(angle), np.sin(angle)]), 2)
    scaled = np.array([-0.5, -0.5, 0.5, 0.5]) * random.choice([-1, 1], (count, 1))
    change = np.where(random.random((count, 1)) < 0.5, shifted, scaled)
    return (corners + MOVED_BY * sides * change).clip(0, 1)


def second_labelling(annotations: BoxAnnotations, path: Path) -> Faults:
    """The boxes that other people drew on some of the images, and the set lacks."""
    with path.open(encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    rows = {image: row for row, image in enumerate(annotations.image_ids)}
    missing = [line for line in lines if line["kind"] == "missing"]
    images = np.array([rows[line["path"]] for line in missing])
    corners = np.array(
        [[line[edge] for edge in ("x0", "y0", "x1", "y1")] for line in missing], float
    )
    corners /= np.tile(annotations.sizes[images], 2)
    truth = Detections(images, corners, np.full(len(images), -1), np.ones(len(images)))
    known = np.unique([rows[line["path"]] for line in lines])
    return Faults(annotations, truth.by_image(), {}, known_images=known)


def pennfudan_table(folder: Path, table: Path) -> Path:
    """Write Penn-Fudan's boxes as a CSV with a row for each, since we do not read its own form."""
    names, rows = ["filename", "class", "xmin", "ymin", "xmax", "ymax"], []
    for file in sorted(folder.glob("Annotation/*.txt")):
        boxes = re.findall(r"\((\d+), (\d+)\) - \((\d+), (\d+)\)", file.read_text())
        image = (folder / "PNGImages" / f"{file.stem}.png").absolute()
        rows += [[str(image), "person", *box] for box in boxes]
    write_csv(table, pa.table(list(zip(*rows, strict=True)), names))
    return table


def without_added_people(whole: BoxAnnotations, folder: Path) -> Faults:
    """Penn-Fudan's boxes as they were before its authors added the people in their list."""
    added = {f"{name}#{number - 1}" for name, number in added_people(folder)}
    is_added = np.array([Path(box).name in added for box in whole.box_ids])
    ids = np.array(whole.box_ids)[~is_added].tolist()
    return Faults(
        replace(whole, boxes=whole.boxes[~is_added], box_ids=ids), whole.boxes[is_added], {}
    )


def is_inside(boxes: Detections, sizes: np.ndarray) -> np.ndarray:
    """Say which boxes keep away from their image's border."""
    margins = np.hstack([boxes.corners[:, :2], 1 - boxes.corners[:, 2:]])
    return (margins * np.tile(sizes[boxes.images], 2) > BORDER).all(axis=1)


def truth_met(proposed: Detections, truth: Detections) -> np.ndarray:
    """Return the row in `truth` of each proposal, or -1. The proposals come surest first."""
    met = np.full(len(proposed), -1)
    for image in np.intersect1d(proposed.images, truth.images).tolist():
        rows, true_rows = (np.flatnonzero(each.images == image) for each in (proposed, truth))
        matches = matched(proposed.corners[rows], truth.corners[true_rows])
        met[rows] = np.where(matches >= 0, true_rows[matches], -1)
    return met


def average_precision(is_right: np.ndarray, faults: int) -> float:
    """Of a list, surest first. A fault that is not on it counts as never found."""
    return float((is_right.cumsum() / np.arange(1, len(is_right) + 1))[is_right].sum() / faults)


def gain_in_iou(faults: Faults, ids: Sequence[str], better: np.ndarray) -> tuple[float, float]:
    """Return the planted loose boxes' mean IoU with the truth, as given and as proposed."""
    rows = [row for row, name in enumerate(ids) if name in faults.loose]
    places = {name: row for row, name in enumerate(faults.annotations.box_ids)}
    truth = np.reshape([faults.loose[ids[row]] for row in rows], (-1, 4))
    given = faults.annotations.boxes.corners[[places[ids[row]] for row in rows]]
    before, after = (iou(each, truth).sum() / max(len(rows), 1) for each in (given, better[rows]))
    return float(before), float(after)
