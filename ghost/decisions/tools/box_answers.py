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
from ghost.decisions.tools.items import PROPOSAL, ReturnedBox, ReturnedImage
from ghost.errors import GhostError
from ghost.formats.boxes.shapes import edges_of, rectangle
from ghost.images.crops import Rectangle
from ghost.results.proposal_decisions import MOVABLE, Places, ProposalDecision, overlap
from ghost.results.store import Store

_SAME_BOX = 0.5  # the intersection over union from which a box with no name is one that was sent
_UNSAFE = re.compile(r'[\\/:*?"<>|#%&+\x00-\x1f]')
_LONGEST_NAME = 50  # characters, of up to four bytes each


class AuditedImages:
    """The images of an audit of boxes, as a tool knows them."""

    def __init__(self, store: Store) -> None:
        self.store, self.rows = store, defaultdict[str, list[int]](list)
        self.places = Places(store)
        for row, image in enumerate(store.index["image"].to_pylist()):
            self.rows[image].append(row)
        images = self.places.image_rows if store.notes["whole_images"] else self.rows
        bare_names = {image: posixpath.splitext(posixpath.basename(image))[0] for image in images}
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
            self.store.index.select(["id", "label", "view"]).take(self._rows(image)).to_pylist()
        )
        return [
            (row, f"box{box['id'].rpartition('#')[2]}", box["label"], tuple(box["view"]))
            for row, box in zip(self.rows[image], records, strict=True)
        ]

    def stamp(self, image: str) -> str:
        boxes = [
            (name, label, np.round(view, 5).tolist()) for _, name, label, view in self.boxes(image)
        ]
        digests = self.store.full_digests[self._rows(image)].tolist()
        if not boxes:
            digests = [int(self.store.images_store.full_digests[self.places.image_rows[image]])]
        return "s" + _digest([boxes, digests])[:16]

    def proposed_boxes(self, image: str) -> dict[str, tuple[ProposalDecision, Rectangle]]:
        """Each box that is proposed on an image, with its view, by its name in the tool."""
        found = {}
        for proposed in self.places.proposed_on(image):
            if proposed.kind in MOVABLE and proposed.box:
                number = (proposed.annotation or "").rpartition("#")[2]
                start = f"box{number}" if proposed.kind == "loose_box" else "new"
                view = rectangle(*np.divide(proposed.box, self.places.size(image) * 2))
                found[f"{start}-{proposed.id[-10:]}"] = proposed, view
        return found

    def _rows(self, image: str) -> np.ndarray:
        return np.array(self.rows[image], np.intp)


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
    rejected: list[str] = field(default_factory=list)  # the ids of proposals
    is_dropped: bool = False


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
        if image is None or answer.stamp.split()[:1] not in ([], [audited.stamp(image)]):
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
    sent, free, names = audited.boxes(image), list(answer.boxes), answer.stamp.split()[1:]
    proposed = {name: box for name, box in audited.proposed_boxes(image).items() if name in names}
    wanted = [box[1:] for box in sent] + [(n, PROPOSAL, view) for n, (_, view) in proposed.items()]
    partners = _take_partners(wanted, free, names)
    for name in names:  # a later audit has other proposals, but the name still says what each is
        if name not in proposed and (box := next((b for b in free if b.name == name), None)):
            partners[name] = free.pop(free.index(box))
    accepted = {n: partners[n] for n in names if n in partners and partners[n].label != PROPOSAL}
    better = {name.partition("-")[0]: box for name, box in accepted.items()}
    for row, name, label, view in sent:
        if (box := partners.get(name)) and name in better:
            is_relabelled = better[name].label != label
            box = box._replace(
                view=better[name].view, label=(better[name] if is_relabelled else box).label
            )
        elif name in better:
            box = better[name]._replace(is_kept=False)
        if box is None:
            found.outcomes[row] = None
            continue
        if box.label != label or box.is_kept:
            found.outcomes[row] = box.label
        if _has_moved(view, box.view, answer.precision):
            found.moved[row] = box.view
    new = [box for name, box in accepted.items() if name.startswith("new-")]
    found.added = [(box.label, box.view) for box in (*new, *free) if box.label != PROPOSAL]
    for name, (proposal, view) in proposed.items():
        # To delete a proposal and draw the box by hand is not to deny the fault.
        is_drawn = audited.places.box_rows.get(proposal.annotation or "") in found.moved or (
            not proposal.annotation and any(overlap(view, v) >= _SAME_BOX for _, v in found.added)
        )
        if name not in partners and not is_drawn:
            found.rejected.append(proposal.id)
    return found


def _take_partners(
    sent: list[tuple[str, str, Rectangle]], free: list[ReturnedBox], proposed: list[str]
) -> dict[str, ReturnedBox]:
    """Take from `free` the box that each one that was sent has become, by its name or its place."""
    partners: dict[str, ReturnedBox] = {}
    # A copy of a box has its name too, so the nearest is taken for the box itself.
    for by_name in (True, False):
        for name, label, view in sent:
            fitting = [
                (1 if box.view == view else overlap(box.view, view), box.label == label, -at)
                for at, box in enumerate(free)
                if name not in partners
                and (box.name == name if by_name else box.name not in proposed)
                and (box.label != PROPOSAL or label == PROPOSAL or by_name)
            ]
            if fitting and (by_name or max(fitting)[0] >= _SAME_BOX):
                partners[name] = free.pop(-max(fitting)[2])
    return partners


def _has_moved(old: Rectangle, new: Rectangle, precision: float) -> bool:
    """A tool may cut a box at the image's edge without anyone's asking."""
    before, after = np.array(edges_of(old)), np.array(edges_of(new))
    return bool((np.minimum(abs(after - before), abs(after - before.clip(0, 1))) > precision).any())
