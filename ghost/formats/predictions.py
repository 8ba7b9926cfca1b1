"""A detector's output, as COCO results or a folder of YOLO text, fitted to a set's boxes."""

import json
import math
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ghost.dataset.detections import Detections, corners_of, matched
from ghost.errors import GhostError
from ghost.files.csv_in import quoted, text_lines
from ghost.formats.boxes.base import FAULTS
from ghost.formats.boxes.coco import Coco
from ghost.formats.boxes.coco_draft import id_key
from ghost.formats.boxes.detection import BoxFormat
from ghost.formats.boxes.reading import Reading
from ghost.formats.boxes.shapes import around, centred
from ghost.formats.boxes.yolo import Yolo
from ghost.formats.boxes.yolo_classes import CLASS_LISTS
from ghost.formats.source import Source
from ghost.formats.walk import is_image_name, printable, walk
from ghost.images.crops import Rectangle

LEAST_MATCHED_SHARE = 0.2  # of the given boxes on the predicted images
LEAST_AGREEMENT = 0.5  # of the classes of matched boxes
BOXES_TO_TELL = 20  # with fewer, a low share may be bad luck


class Prediction(NamedTuple):
    image: str  # a COCO id, or a file's name with or without its suffix
    label: str  # a number or a name
    rectangle: Rectangle
    score: float


@dataclass(frozen=True)
class Numbering:
    """What a source's own numbers stand for."""

    images: dict[str, set[str]] = field(default_factory=dict)  # several files may share an id
    classes: dict[str, str] = field(default_factory=dict)
    skipped: Sequence[str] = ()  # images that the source has and the audit has not

    @classmethod
    def of(cls, source: Source) -> "Numbering":
        if not isinstance(source.format, BoxFormat):
            return cls()
        reading = Reading(source.format.form, source.match, source.options)
        form, images, classes = reading.form, defaultdict(set), {}
        if isinstance(form, Coco):
            classes = {id_key(number): name for name, number in form.category_ids.items()}
            for scene in reading.scenes:
                images[str(scene.key)].add(printable(scene.image))
        elif isinstance(form, Yolo):
            classes = {str(n): name for n, name in enumerate(form.classes.shared_names() or ())}
        return cls(dict(images), classes, [printable(scene.image) for scene in reading.scenes])


def read_predictions(
    path: Path,
    image_ids: Sequence[str],
    sizes: np.ndarray,
    classes: Sequence[str],
    given: Detections,
    numbering: Numbering,
) -> Detections:
    """Read a detector's boxes, and refuse them unless they are about this set.

    Args:
        path: a file of COCO results, or a folder with a YOLO text file for each image.
        image_ids: the ids of the set's whole images, and `sizes` their widths and heights.
        classes: the names of the set's classes, and `given` its boxes.
        numbering: the source's own numbers for its images and classes.

    Returns:
        The predictions on the audited images, sorted by image.
    """
    if not path.exists():
        raise GhostError(f"--predictions {path} does not exist")
    read = list(_yolo_predictions(path) if path.is_dir() else _coco_predictions(path))
    if not read:
        raise GhostError(f"--predictions {path} holds no box")
    names, labels, rectangles, scores = zip(*read, strict=True)
    by_number = {} if path.is_dir() else numbering.images
    rows_by_name = _image_rows(set(names), image_ids, by_number, numbering.skipped, path)
    rows, corners = np.array([rows_by_name[n] for n in names]), corners_of(np.array(rectangles))
    if not path.is_dir():
        corners = corners / np.tile(sizes[rows], 2)
    keys, numbers = np.unique(labels, return_inverse=True)
    found = Detections(rows, corners.clip(0, 1), numbers, np.array(scores))[rows >= 0].by_image()
    found = found[(found.corners[:, 2:] - found.corners[:, :2]).min(axis=1) > 0]
    votes = _votes(found, given, len(keys), len(classes), path)
    meanings = _class_numbers(keys.tolist(), votes, classes, numbering.classes, path)
    return replace(found, labels=meanings[found.labels])


def _coco_predictions(path: Path) -> Iterator[Prediction]:
    try:
        entries = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise GhostError(
            f"--predictions {path} is not JSON ({error}); give a file of COCO results, or the "
            "folder of YOLO's text files"
        ) from error
    if not isinstance(entries, list):
        raise GhostError(
            f"--predictions {path} is not a file of COCO results, which is a list of entries "
            "with image_id, category_id, bbox and score"
        )
    for number, entry in enumerate(entries, 1):
        try:
            x, y, width, height = map(float, entry["bbox"])
            image = entry.get("file_name") or entry["image_id"]
            label, score = id_key(entry["category_id"]), float(entry["score"])
            yield _checked(Prediction(id_key(image), label, (x, y, width, height), score))
        except FAULTS as error:
            why = f"it has no {error}" if isinstance(error, KeyError) else error
            raise GhostError(f"--predictions {path}, entry {number:,}: {why}") from error


def _yolo_predictions(folder: Path) -> Iterator[Prediction]:
    for name in walk(folder):
        if not name.endswith(".txt") or name.endswith(CLASS_LISTS):
            continue
        path = folder / name
        for number, line in enumerate(text_lines(path, path.read_bytes()), 1):
            if not line.strip():
                continue
            try:
                label, *values, score = map(float, line.split())
                if len(values) < 4 or len(values) % 2:
                    raise ValueError(
                        "a line needs a class, a box and then a confidence, which Ultralytics "
                        "writes with save_conf=True"
                    )
                if max(values) > 2:
                    raise ValueError("its numbers are not shares of the image's sides")
                rectangle = centred(*values) if len(values) == 4 else around(values)
                yield _checked(Prediction(printable(name[:-4]), id_key(label), rectangle, score))
            except FAULTS as error:
                raise GhostError(f"--predictions {path}, line {number}: {error}") from error


def _checked(prediction: Prediction) -> Prediction:
    if not 0 <= prediction.score <= 1:
        raise ValueError(f"the confidence {prediction.score:g} is not between 0 and 1")
    if not all(map(math.isfinite, prediction.rectangle)):
        raise ValueError("its box has something that is not a number")
    return prediction


def _image_rows(
    names: set[str],
    image_ids: Sequence[str],
    by_number: dict[str, set[str]],
    skipped: Iterable[str],
    path: Path,
) -> dict[str, int]:
    """Return each name's row, or -1 for an image that the audit left out."""
    rows = dict.fromkeys(skipped, -1) | {image: row for row, image in enumerate(image_ids)}
    by_stem = defaultdict(set)
    for image in rows:
        by_stem[_stem(image)].add(image)
    if names <= by_number.keys():
        fitting = {name: by_number[name] for name in names}
    else:
        fitting = {name: _nearest(name, by_stem[_stem(name)]) for name in names}
    if unknown := sorted(name for name in names if not fitting[name]):
        unknown = min(unknown, sorted(names - by_number.keys()), key=len)
        raise GhostError(
            f"--predictions {path} names images that the set does not have: {quoted(unknown, 4)} "
            f"({len(unknown):,} of {len(names):,}). An image goes by its file's name, such as "
            f"{_stem(image_ids[0])!r}, or by its id in the set's own COCO file"
        )
    if unclear := sorted(name for name in names if len(fitting[name]) > 1):
        raise GhostError(
            f"in --predictions {path}, the image {unclear[0]!r} could be any of "
            f"{quoted(sorted(fitting[unclear[0]]), 3)}. Give each entry a file_name, or keep "
            "YOLO's text files in folders that are named like the images'"
        )
    return {name: rows[next(iter(images))] for name, images in fitting.items()}


def _stem(name: str) -> str:
    """Ultralytics writes a name of digits as a number, which loses its leading zeros."""
    name = posixpath.basename(name.replace("\\", "/"))
    name = posixpath.splitext(name)[0] if is_image_name(name) else name
    return name.lstrip("0") if name.isdigit() else name


def _nearest(name: str, images: set[str]) -> set[str]:
    """Of images with one stem, those whose path has the most in common with the name."""
    parts = set(name.replace("\\", "/").split("/"))
    shared = {image: len(parts.intersection(image.split("/"))) for image in images}
    return {image for image in images if shared[image] == max(shared.values())}


def _votes(found: Detections, given: Detections, keys: int, classes: int, path: Path) -> np.ndarray:
    """Count the matched boxes by [predicted key, given class]."""
    votes, boxes = np.zeros((keys, classes), int), 0
    for image in np.unique(found.images).tolist():
        predicted, drawn = found.on(image), given.on(image)
        matches = matched(predicted.corners, drawn.corners)
        np.add.at(votes, (predicted.labels[matches >= 0], drawn.labels[matches[matches >= 0]]), 1)
        boxes += len(drawn)
    if not len(found) or (boxes >= BOXES_TO_TELL and votes.sum() < LEAST_MATCHED_SHARE * boxes):
        raise GhostError(
            f"--predictions {path} meets only {votes.sum():,} of the {boxes:,} boxes on its "
            "images. Are they the same images? COCO's bbox is x, y, width and height in the "
            "original's pixels, and YOLO's is the centre and the sides in shares of the image"
        )
    return votes


def _class_numbers(
    keys: list[str], votes: np.ndarray, classes: Sequence[str], declared: dict[str, str], path: Path
) -> np.ndarray:
    """Return the class of each key, or -1 for one of which the set has no box.

    Trainers count a set's classes from 0, from 1, or by its own ids. The matched boxes tell which.
    """
    in_order = [declared[key] for key in sorted(declared, key=lambda key: (len(key), key))]
    schemes = [declared, {name: name for name in [*classes, *in_order]}]
    schemes += [{str(n): name for n, name in enumerate(in_order, first)} for first in (0, 1)]
    if not declared and all(key.isdigit() for key in keys) and len(keys) <= len(classes):
        voted = zip(keys, votes, strict=True)
        schemes.append({key: classes[row.argmax()] if row.any() else "" for key, row in voted})
    places = {name: number for number, name in enumerate(classes)}
    readings = [
        np.array([places.get(scheme[key], -1) for key in keys])
        for scheme in schemes
        if scheme.keys() >= set(keys)
    ]
    if not readings:
        known = [f"{key}: {name}" for key, name in declared.items()] or classes
        unknown = [key for key in keys if key not in declared and key not in places]
        raise GhostError(
            f"--predictions {path} has classes that the set does not have: {quoted(unknown, 6)}. "
            f"The set's are {quoted(known, 6)}"
        )
    agreeing = [votes[numbers >= 0, numbers[numbers >= 0]].sum() for numbers in readings]
    if votes.sum() >= BOXES_TO_TELL and max(agreeing) < LEAST_AGREEMENT * votes.sum():
        raise GhostError(
            f"--predictions {path} gives the set's class to only {max(agreeing):,} of the "
            f"{votes.sum():,} boxes that it meets, so the detector numbers its classes otherwise"
        )
    return readings[int(np.argmax(agreeing))]
