"""What a person has done to the boxes of whole images in a labelling tool."""

import hashlib
import json
import posixpath
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ghost.decisions.tools.exports import read_export
from ghost.decisions.tools.items import ReturnedBox, ReturnedImage
from ghost.errors import GhostError
from ghost.formats.boxes.shapes import edges_of
from ghost.images.crops import Rectangle
from ghost.results.store import Store

_SAME_BOX = 0.5  # the intersection over union from which a box with no name is one that was sent
_UNSAFE = re.compile(r'[\\/:*?"<>|#%&+\x00-\x1f]')
_LONGEST_NAME = 50  # characters, of up to four bytes each


class AuditedImages:
    """The images of an audit of boxes, as a tool knows them."""

    def __init__(self, store: Store) -> None:
        self.store, self.rows = store, defaultdict[str, list[int]](list)
        for row, image in enumerate(store.index["image"].to_pylist()):
            self.rows[image].append(row)
        bare_names = {
            image: posixpath.splitext(posixpath.basename(image))[0] for image in self.rows
        }
        counts = Counter(name.casefold() for name in bare_names.values())
        self.stems = {
            image: name
            if counts[name.casefold()] == 1 and _is_fit(name)
            else f"{_UNSAFE.sub('_', name)[:_LONGEST_NAME]}_{_digest(image)[:8]}"
            for image, name in bare_names.items()
        }

    def boxes(self, image: str) -> list[tuple[int, str, str, Rectangle]]:
        """The row, the name in the tool, the label and the view of each of an image's boxes."""
        records = (
            self.store.index.select(["id", "label", "view"]).take(self.rows[image]).to_pylist()
        )
        return [
            (row, f"box{box['id'].rpartition('#')[2]}", box["label"], tuple(box["view"]))
            for row, box in zip(self.rows[image], records, strict=True)
        ]

    def stamp(self, image: str) -> str:
        boxes = [
            (name, label, np.round(view, 5).tolist()) for _, name, label, view in self.boxes(image)
        ]
        return "s" + _digest([boxes, self.store.full_digests[self.rows[image]].tolist()])[:16]


def _is_fit(name: str) -> bool:
    return not _UNSAFE.search(name) and 0 < len(name.encode()) <= 4 * _LONGEST_NAME


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


@dataclass
class Corrections:
    """One person's, to one image. Boxes are in shares of the upright image."""

    image: str
    file: str
    outcomes: dict[int, str | None] = field(default_factory=dict)  # by row; None for a deleted box
    moved: dict[int, Rectangle] = field(default_factory=dict)
    added: list[tuple[str, Rectangle]] = field(default_factory=list)
    is_dropped: bool = False

    @property
    def exceeds_decisions(self) -> bool:
        """Whether it holds something that a decisions file has no action for."""
        return bool(self.moved or self.added or self.is_dropped)


def read_corrections(path: Path, store: Store) -> tuple[list[Corrections], list[str]] | None:
    """Each answer's corrections, and the images whose boxes are no longer those that were sent.

    None if the file is not about whole images with boxes.
    """
    answers = read_export(path, lambda tool, content: tool.read_boxes(content))
    if not any(answer.stamp or answer.boxes for answer in answers):
        return None
    audited, found, outdated = AuditedImages(store), [], []
    by_stem = {name: image for image, name in audited.stems.items()}
    for answer in answers:
        name = posixpath.splitext(re.split(r"[\\/]", answer.file)[-1])[0]
        # Label Studio puts a mark before the name of a file that is uploaded.
        image = by_stem.get(name) or by_stem.get(name.partition("-")[2])
        if not answer.stamp and (image is None or not any(box.name for box in answer.boxes)):
            raise GhostError(
                f"{path}, image {answer.file}: `ghost export` did not write this image, it was "
                "renamed, or its annotations were not loaded with it"
            )
        if image is None or answer.stamp not in ("", audited.stamp(image)):
            outdated.append(answer.file)
        else:
            found.append(_compared(answer, image, audited))
    if not found:
        raise GhostError(
            f"{path} was made for other images, or is applied already: none has the name and the "
            f"boxes that it was sent with, such as {outdated[0]!r}"
        )
    return found, outdated


def _compared(answer: ReturnedImage, image: str, audited: AuditedImages) -> Corrections:
    found = Corrections(image, answer.file, is_dropped=answer.is_dropped)
    if answer.is_dropped:
        return found
    sent, free = audited.boxes(image), list(answer.boxes)
    partners: dict[int, ReturnedBox] = {}
    # A copy of a box has its name too, so the nearest is taken for the box itself.
    for by_name in (True, False):
        for row, name, label, view in sent:
            fitting = [
                (1 if box.view == view else overlap(box.view, view), box.label == label, -at)
                for at, box in enumerate(free)
                if row not in partners and (box.name == name or not by_name)
            ]
            if fitting and (by_name or max(fitting)[0] >= _SAME_BOX):
                partners[row] = free.pop(-max(fitting)[2])
    for row, _, label, view in sent:
        if (box := partners.get(row)) is None:
            found.outcomes[row] = None
            continue
        if box.label != label or box.is_kept:
            found.outcomes[row] = box.label
        if _has_moved(view, box.view, answer.precision):
            found.moved[row] = box.view
    found.added = [(box.label, box.view) for box in free]
    return found


def _has_moved(old: Rectangle, new: Rectangle, precision: float) -> bool:
    """A tool may cut a box at the image's edge without anyone's asking."""
    before, after = np.array(edges_of(old)), np.array(edges_of(new))
    return bool((np.minimum(abs(after - before), abs(after - before.clip(0, 1))) > precision).any())


def overlap(first: Rectangle, second: Rectangle) -> float:
    """Their intersection over union."""
    a, b = edges_of(first), edges_of(second)
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / (first[2] * first[3] + second[2] * second[3] - shared) if shared else 0
