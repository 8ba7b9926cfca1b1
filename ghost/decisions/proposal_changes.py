"""What `ghost apply` makes of accepted proposals, and which it may accept by itself."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ghost.analysis.chances import SURE_FROM
from ghost.dataset.regions import box_around, decode_region, encode_region
from ghost.decisions.changes import Change
from ghost.decisions.proposal_reading import ALREADY_THERE, agreed
from ghost.decisions.reading import Decided
from ghost.formats.boxes.shapes import edges_of
from ghost.log import log
from ghost.progress import counted
from ghost.results.proposal_decisions import (
    SAME_FAULT,
    UNWANTED_IMAGE,
    WHOLE_MASK_KINDS,
    WITH_A_CLASS,
    Places,
    ProposalDecision,
)
from ghost.results.reviewed_proposals import OPEN, ReviewedProposals
from ghost.results.store import Store


class Mend(NamedTuple):
    """A box to add or move, or a region to repaint."""

    decision: ProposalDecision
    reason: str


def plan_mends(
    store: Store,
    decided: Decided,
    changes: dict[str, Change],
    merged: Mapping[str, str],
    accept_above: float | None,
) -> tuple[dict[str, Change], list[Mend]]:
    """Return `changes` with what accepted proposals relabel or drop, and what else they do."""
    accepted = [Mend(d, "decision") for d in decided.on_proposals.values() if d.is_accepted]
    if accept_above is not None:
        accepted += [Mend(d, "suggestion") for d in _vouched(store, decided, accept_above)]
    places = Places(store)
    repainted = _merged_regions(places, changes, merged) if store.has_masks else []
    if not accepted:
        return changes, repainted
    changes = _with_relabels_and_drops(places, decided, changes, merged, accepted)
    gone = {name for name, change in changes.items() if change.new is None}
    accepted = [m for m in accepted if gone.isdisjoint((m.decision.image, m.decision.annotation))]
    if torn := [m for m in accepted if _covers_a_decided_box(places, decided, m.decision)]:
        accepted = [mend for mend in accepted if mend not in torn]
        log.warning(
            f"Not repainted: {counted(len(torn), 'accepted region')} over an object that was "
            f"itself decided otherwise, such as on {torn[0].decision.image}."
        )
    mends = [
        Mend(replace(d, label=merged.get(d.label, d.label)), reason)
        for d, reason in accepted
        if d.kind in WITH_A_CLASS
    ]
    if left := [d for d, _ in accepted if d.kind in WHOLE_MASK_KINDS]:
        log.warning(
            f"Left as it is: {counted(len({d.image for d in left}), 'mask')} that a reviewer found "
            f"wrong as a whole, such as that of {left[0].image}. Draw it again, or drop the image."
        )
    return changes, [*repainted, *_each_once(places, mends)]


def _covers_a_decided_box(places: Places, decided: Decided, decision: ProposalDecision) -> bool:
    """In a set of outlines, to repaint most of an object relabels or removes it."""
    if decision.kind != "wrong_region" or not decision.region or (masks := places.masks) is None:
        return False
    for name, label, box in places.boxes_on(decision.image):
        row = places.box_rows[name]
        if row not in decided.disputed and decided.outcomes.get(row) in (None, decision.label):
            continue
        left, top, right, bottom = np.rint(edges_of(box)).astype(int).clip(min=0)
        window = slice(top, bottom), slice(left, right)
        mask = np.asarray(masks[places.image_rows[decision.image]])
        is_its = mask[window] == masks.classes.index(label)
        region = decode_region(decision.region, places.size(decision.image))[window]
        if 2 * (is_its & region).sum() > is_its.sum():
            return True
    return False


def _merged_regions(
    places: Places, changes: dict[str, Change], merged: Mapping[str, str]
) -> list[Mend]:
    """In a set of masks, to merge a class is to repaint all its pixels."""
    if (masks := places.masks) is None:
        return []
    ids, mends = places.store.index["id"].to_pylist(), []
    unread = [row for row in np.flatnonzero(~masks.usable).tolist() if masks.files[row]]
    if merged and (unread := [row for row in unread if ids[row] not in changes]):
        log.warning(
            f"Not merged: {counted(len(unread), 'mask')} that the audit could not use, such as "
            f"{masks.files[unread[0]]}."
        )
    for old, new in merged.items():
        number = masks.classes.index(old)
        for row in np.flatnonzero(masks.counts[:, number]).tolist():
            if ids[row] not in changes:
                pixels = np.asarray(masks[row] == number)
                whole = ProposalDecision(
                    "", "wrong_region", ids[row], True, new, old, box_around(pixels)
                )
                mends.append(Mend(replace(whole, region=encode_region(pixels)), "merge"))
    return mends


def _with_relabels_and_drops(
    places: Places,
    decided: Decided,
    changes: dict[str, Change],
    merged: Mapping[str, str],
    accepted: list[Mend],
) -> dict[str, Change]:
    """A decision on the box itself stands, if one on its proposal says otherwise."""
    changes, torn = dict(changes), []
    for decision, reason in accepted:
        is_relabel = decision.kind == "loose_box" and decision.label != decision.old_label
        if decision.kind == UNWANTED_IMAGE:
            changes[decision.image] = Change("", None, reason)
        elif decision.annotation and (is_relabel or decision.kind == "background_box"):
            row, new = places.box_rows[decision.annotation], decision.label or None
            if row in decided.disputed or decided.outcomes.get(row, new) != new:
                torn.append(decision.annotation)
            elif (new := new and merged.get(new, new)) == decision.old_label:
                changes.pop(decision.annotation, None)
            else:
                changes[decision.annotation] = Change(decision.old_label, new, reason)
    if torn:
        log.warning(
            f"Not taken: the class or removal in {counted(len(torn), 'accepted proposal')}, since "
            f"the box itself was decided otherwise, such as {torn[0]}."
        )
    for image in changes.keys() - places.box_rows.keys() if places.store.has_boxes else ():
        for name, _, _ in places.boxes_on(image):
            changes.pop(name, None)
    return changes


def _each_once(places: Places, mends: list[Mend]) -> list[Mend]:
    """Without a second box for one object. People's come before the audit's, and so win."""
    taken: dict[str, list[Mend]] = defaultdict(list)
    for mend in mends:
        new, is_persons = mend.decision, mend.reason == "decision"
        is_repeated = any(
            places.likeness(new, old) >= (ALREADY_THERE if is_persons else SAME_FAULT)
            and (new.label == old.label or not is_persons or new.kind == "loose_box")
            for old, _ in taken[new.image]
            if new.kind != "wrong_region" or not is_persons
        )
        if not is_repeated:
            taken[new.image].append(mend)
    once = [mend for of_image in taken.values() for mend in of_image]
    if repeated := len(mends) - len(once):
        log.info(f"Left out: {counted(repeated, 'accepted proposal')} on an object that has one")
    return sorted(once, key=lambda mend: (mend.decision.kind, mend.reason == "decision"))


def _vouched(store: Store, decided: Decided, threshold: float) -> list[ProposalDecision]:
    """The open proposals that people's answers show to be right as they stand, with this chance."""
    review, places = (
        ReviewedProposals.of(store, decided.outcomes, decided.on_proposals),
        Places(store),
    )
    ids = places.proposals["id"].to_numpy()
    is_open = (review.states == OPEN) & ~np.isin(ids, list(decided.disputed_proposals))
    # Before any answer, no chance reaches SURE_FROM, so those just under it are spoken of too.
    is_likely = np.maximum(review.chances, review.counts.proposed_chance) >= min(
        threshold, SURE_FROM
    )
    rows = np.flatnonzero(is_open & is_likely)
    unchanged, accepted, left = _unchanged_shares(places, decided), [], Counter[str]()
    proposed = places.accepted(places.proposals.take(rows))
    for decision, vouched in zip(proposed, review.counts.chances.vouched[rows], strict=True):
        if decision.kind not in WITH_A_CLASS or not decision.label:
            left["would remove something, or that no edit mends"] += 1
        elif not vouched:
            left["no answers vouch for yet; `ghost sample` draws some to answer"] += 1
        elif vouched * unchanged.get(decision.kind, 0) < threshold:
            left["the answers so far do not show to be that sure"] += 1
        else:
            accepted.append(decision)
    for reason, count in left.items():
        log.info(f"Left for a person: {counted(count, 'proposal')} that {reason}")
    return accepted


def _unchanged_shares(places: Places, decided: Decided) -> dict[str, float]:
    """By kind, the share of the accepted proposals whose class and place people let stand."""
    stood = defaultdict(list)
    for decision in decided.on_proposals.values():
        if decision.is_accepted and (proposed := places.proposed(decision.id)):
            stood[decision.kind].append(agreed([decision, proposed]) is not None)
    return {kind: float(np.mean(answers)) for kind, answers in stood.items()}
