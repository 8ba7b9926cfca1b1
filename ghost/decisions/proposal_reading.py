"""Finding the fault that each line on a proposal is about, and merging reviewers' lines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from ghost.dataset.regions import decode_region
from ghost.decisions.lines import Line, ProposalLine, box_cell
from ghost.decisions.names import Names
from ghost.decisions.pixel_hashes import Finder
from ghost.decisions.proposal_lines import (
    KIND_OF_ACTION,
    PROPOSAL_ID,
    UNMOVED,
    read_box,
)
from ghost.errors import GhostError
from ghost.files.csv_out import unguard
from ghost.images.crops import Rectangle
from ghost.results.proposal_decisions import (
    ABOUT_A_BOX,
    MOVABLE,
    SAME_FAULT,
    UNWANTED_IMAGE,
    WHOLE_MASK_KINDS,
    WITH_A_CLASS,
    Places,
    ProposalDecision,
    is_within,
    overlap,
)
from ghost.results.proposals import BOX_KINDS, proposal_id
from ghost.results.store import Store

AGREEMENT = 0.7  # the intersection over union from which two people have drawn the same box
DRAWN_APART = 0.25  # from which they may mean one object, so that it is a conflict
ALREADY_THERE = 0.8  # and from which a box to add is one that the image has
ROUNDING = 1.0  # pixels by which a format may shift a box's edge
_RUN_LENGTHS = re.compile("[0-o]*[0-O]")  # pycocotools reads past the end of any other text


class ProposalReader:
    """Gives each decision its fault's id: a proposal's, an earlier decision's, or a new one."""

    def __init__(self, store: Store, earlier: Iterable[ProposalDecision] = ()) -> None:
        self.store, self.places = store, Places(store)
        masks = self.places.masks  # outlines add a class for what lies in no object
        self.classes = Names("class", [*store.classes, *(masks.classes if masks else ())])
        self._unproposed: dict[str, list[ProposalDecision]] = defaultdict(list)  # by image
        self._new: set[str] = set()  # the ids that this reader gave
        for decision in earlier:
            if decision.id not in self.places.proposal_rows:
                self._unproposed[decision.image].append(decision)

    @cached_property
    def _images(self) -> Finder:
        return Finder(self.store.images_store)

    def about_a_row(self, line: ProposalLine) -> Line | None:
        """Return the line as an ordinary one, if it keeps or drops an image that has a mask."""
        # Beside a class of its own, to keep an image would verify that class too.
        actions = ("keep", "drop") if self.store.has_masks else ("drop",)
        if self.store.has_boxes or line.action not in actions:
            return None
        return Line(line.where, _image_cell(line), line.action, "", "", line.picture, line.by)

    def read(
        self, lines: Sequence[ProposalLine], passes_over: bool = False
    ) -> tuple[list[tuple[ProposalLine, ProposalDecision]], list[ProposalLine]]:
        """Return the lines of one file with their decisions, and those whose fault is gone.

        If it `passes_over`, a line that is at fault counts as one of those.
        """
        groups, lost = defaultdict(list), []
        for line in lines:
            decision = None
            with suppress(*[GhostError] * passes_over):
                decision = self._decision(line)
            if decision:
                groups[decision.image, line.by].append((line, decision))
            else:
                lost.append(line)
        found = {}
        for (image, _), pairs in groups.items():
            ids = self._ids(image, [decision for _, decision in pairs])
            for line, decision in pairs:
                found[line] = replace(decision, id=ids[decision.id])
        return [(line, found[line]) for line in lines if line in found], lost

    def _ids(self, image: str, decisions: list[ProposalDecision]) -> dict[str, str]:
        """Pair one reviewer's decisions on an image with its known faults, the likest first."""
        known = [*self.places.proposed_on(image), *self._unproposed[image]]
        ids = {d.id: d.id for d in decisions if any(d.id == fault.id for fault in known)}
        pairs = [
            (self.places.likeness(decision, fault), decision.id, fault.id)
            for decision in decisions
            if decision.id not in ids
            for fault in known
        ]
        for likeness, mine, theirs in sorted(pairs, reverse=True):
            least = DRAWN_APART if theirs in self._new else SAME_FAULT
            if likeness >= least and mine not in ids and theirs not in ids.values():
                ids[mine] = theirs
        for decision in decisions:
            if decision.id not in ids:
                ids[decision.id] = decision.id
                self._unproposed[image].append(decision)
                self._new.add(decision.id)
        return ids

    def _decision(self, line: ProposalLine) -> ProposalDecision | None:
        """None if the image, box or mask is gone or has changed, or the box is added already."""
        is_accepted = _is_accepted(line)
        if line.kind in (*BOX_KINDS, UNWANTED_IMAGE) and not self.store.has_boxes:
            raise GhostError(f"{line.where}: it is about a box, but this is no set of boxes")
        if (image := self._image(line)) is None:
            return None
        named = PROPOSAL_ID.fullmatch(line.id.strip())
        name = f"{image}#{named[2]}-{named[3]}" if named else ""
        proposed = self.places.proposed(name)
        filled = self._filled(line, proposed or ProposalDecision(name, line.kind, image, True))
        if not is_accepted:
            filled = replace(filled, is_accepted=False, label="")
        is_as_proposed = proposed and (filled.box == proposed.box or line.kind != "missing_box")
        if (decision := filled if is_as_proposed else self._placed(line, filled)) is None:
            return None
        if line.kind in WHOLE_MASK_KINDS:
            decision = replace(decision, mask=self.places.mask_hash(image))
            if line.mask not in ("", decision.mask):
                return None
        self.check(decision, line.where)
        digest = int(self.store.images_store.full_digests[self.places.image_rows[image]])
        content = decision.annotation, decision.label, decision.box, decision.region, digest
        return replace(decision, id=name or proposal_id(image, line.kind, *content))

    def _image(self, line: ProposalLine) -> str | None:
        cell, images = _image_cell(line), self._images
        if line.picture:
            row = images.by_hash(cell, line.picture, line.where)
            return None if row is None else images.ids[row]
        if PROPOSAL_ID.fullmatch(name := unguard(line.id.strip())):
            # The id has a hash of the picture in it, so only an id of this audit is to be trusted.
            if name not in self.places.proposal_rows:
                raise GhostError(
                    f"{line.where}: this audit has no proposal {name!r}. One of another audit "
                    "needs all of its columns, with 'picture'"
                )
        elif images.store.has_numbered_ids:
            raise GhostError(
                f"{line.where}: {cell!r} is a number that may have passed to another image, so "
                "the line needs that image's 'picture'"
            )
        return images.names.find(cell, line.where)

    def _filled(self, line: ProposalLine, base: ProposalDecision) -> ProposalDecision:
        """With what the line's cells say in place of what the proposal does."""
        label, box = base.label, read_box(line.box, line.where)
        if line.label.strip() and line.kind in WITH_A_CLASS and line.action != "reject":
            label = self.classes.find(line.label, line.where)
        if line.action == "relabel" and label == base.old_label:
            raise GhostError(
                f"{line.where}: {label!r} is the class that it has. Write the new one in the "
                "column 'label', or accept or reject as the action"
            )
        is_moved = box is not None and not is_within(UNMOVED, box, base.box)
        region = line.region or base.region
        if region and region != base.region:
            self._pixels(region, base.image, line.where)
        if is_moved and base.box and line.kind not in MOVABLE and region == base.region:
            if line.kind == "wrong_region" and _is_accepted(line):
                raise GhostError(f"{line.where}: a region cannot be moved; put its numbers back")
            is_moved = False
        old_labels = self.classes.candidates(line.old_label) if line.old_label.strip() else []
        if region != base.region:  # it was decided in an earlier audit
            base = replace(base, old_label="")
        if base.old_label and old_labels and base.old_label not in old_labels:
            raise GhostError(
                f"{line.where}: what is there is {base.old_label!r}, not {line.old_label!r}. In an "
                "audit's table, write another class under 'suggested'"
            )
        return replace(
            base,
            label=label,
            old_label=base.old_label or (old_labels or [unguard(line.old_label).strip()])[0],
            box=box if is_moved else base.box,
            region=region,
        )

    def _placed(self, line: ProposalLine, decision: ProposalDecision) -> ProposalDecision | None:
        """Tie a decision that is on no proposal of this audit to the image's boxes as they are."""
        given, old_box = self.places.boxes_on(decision.image), read_box(line.old_box, line.where)
        if decision.kind == "missing_box" and (box := decision.box):
            is_there = any(
                is_within(ROUNDING, box, place)
                or (label == decision.label and overlap(box, place) >= ALREADY_THERE)
                for _, label, place in given
            )
            return None if is_there and not line.is_drawn else decision
        if decision.kind == "wrong_region" and not self._is_unpainted(decision, line.where):
            return None
        if decision.kind == "background_box":
            old_box = old_box or decision.box
        if old_box is not None:
            near = [box for box in given if is_within(ROUNDING, old_box, box[2])]
            fitting = sorted(
                near, key=lambda b: (b[1] != decision.old_label, -overlap(b[2], old_box))
            )
        elif decision.kind in ABOUT_A_BOX:
            raise GhostError(f"{line.where}: give where the box lies now, in the column 'old_box'")
        else:
            return decision
        if not fitting:
            return None
        name, label, place = fitting[0]
        # A box that was relabelled since keeps its new class, unless this gives it another.
        keeps = decision.kind == "loose_box" and decision.label in ("", decision.old_label)
        new = label if keeps and decision.is_accepted else decision.label
        return replace(decision, annotation=name, old_box=place, old_label=label, label=new)

    def _pixels(self, region: str, image: str, where: str) -> np.ndarray:
        with suppress(GhostError):
            if _RUN_LENGTHS.fullmatch(region):
                return decode_region(region, self.places.size(image))
        raise GhostError(f"{where}: the region was altered or cut short; clear that cell")

    def _is_unpainted(self, decision: ProposalDecision, where: str) -> bool:
        """Whether most of the region still has the class that it had when it was decided."""
        if (masks := self.places.masks) is None:
            raise GhostError(f"{where}: it is about a region, but this audit judges no masks")
        if not decision.region:
            return True  # `check` names the fault
        pixels = self._pixels(decision.region, decision.image, where)
        mask = masks[self.places.image_rows[decision.image]]
        if mask is None or mask.shape != pixels.shape:
            return False
        commonest = int(np.bincount(mask[pixels] + 1, minlength=1).argmax())
        found = ["", *masks.classes][commonest]
        return found == decision.old_label if decision.old_label else found != decision.label

    def check(self, decision: ProposalDecision, where: str) -> None:
        """Raise unless the decision says all that `ghost apply` needs, and fits its image."""
        kind, box, (width, height) = decision.kind, decision.box, self.places.size(decision.image)
        if kind in MOVABLE and box is None:
            raise GhostError(f"{where}: give the box as 'x y width height', in the column 'box'")
        if kind == "wrong_region" and not decision.region:
            raise GhostError(f"{where}: the column 'region' is missing or empty")
        if not decision.is_accepted:
            return
        classes = self.store.classes if kind in MOVABLE else self.classes.names
        if kind in WITH_A_CLASS and decision.label not in classes:
            raise GhostError(f"{where}: give one of this audit's classes, in the column 'label'")
        if kind in MOVABLE and box and not _is_on_the_image(box, width, height):
            raise GhostError(
                f"{where}: the box {box_cell(box)!r} does not fit its image, which is {width} x "
                f"{height} pixels"
            )


def _is_on_the_image(box: Rectangle, width: int, height: int) -> bool:
    """A box may jut out, but one far larger than its image has lost a decimal point."""
    is_sized = 0 < box[2] <= 2 * width and 0 < box[3] <= 2 * height
    return is_sized and overlap(box, (0, 0, width, height)) > 0


def agreed(decisions: Sequence[ProposalDecision]) -> ProposalDecision | None:
    """Return the one decision that several on a fault come to, or None if they differ."""
    first = decisions[0]
    for other in decisions[1:]:
        if (other.is_accepted, other.label) != (first.is_accepted, first.label):
            return None
        is_drawn = first.is_accepted and first.kind in MOVABLE
        if is_drawn and first.box and other.box and overlap(first.box, other.box) < AGREEMENT:
            return None
    return first


def _image_cell(line: ProposalLine) -> str:
    if named := PROPOSAL_ID.fullmatch(line.id.strip()):
        return named[1]
    return line.image if line.image.strip() else line.id


def _is_accepted(line: ProposalLine) -> bool:
    """`keep` and `drop` are about the box that the set has, as they are on its own row."""
    meanings = {"accept": True, "reject": False}
    meanings |= {action: True for action, kind in KIND_OF_ACTION.items() if kind == line.kind}
    meanings |= {"relabel": True} if line.kind in ("missing_box", "wrong_region") else {}
    meanings |= {"keep": False} if line.kind != "missing_box" else {}
    meanings |= {"drop": True} if line.kind in ("background_box", UNWANTED_IMAGE) else {}
    if line.action not in meanings:
        raise GhostError(
            f"{line.where}: the action is {line.action!r}, but beside a {line.kind} it must be "
            "accept or reject"
        )
    return meanings[line.action]
