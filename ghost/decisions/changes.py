"""What is to become of each image: from a decisions file, the audit's suggestions and merges."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ghost.decisions.reading import Decided, read_decisions
from ghost.decisions.tag_labels import merged_label
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.log import log
from ghost.progress import counted
from ghost.results.copies import ImageGroups, require_related
from ghost.results.extended import extended
from ghost.results.proposal_decisions import (
    UNWANTED_IMAGE,
    WHOLE_MASK_KINDS,
    OnProposals,
    taken_on_proposals,
)
from ghost.results.readers import (
    Outcomes,
    read_audit,
    read_audit_table,
    taken_decisions,
)
from ghost.results.store import Store

CONFLICTS_SHOWN = 20


class Change(NamedTuple):
    old: str
    new: str | None  # None drops the image
    reason: str


def gather_decisions(store: Store, files: Sequence[Path]) -> Decided:
    """Those of the files, over those that the audit was run with."""
    earlier = taken_on_proposals(store)
    decided = read_decisions(extended(store), files, earlier=earlier.values())
    earlier = {name: d for name, d in earlier.items() if name not in decided.disputed_proposals}
    decided.on_proposals = earlier | decided.on_proposals
    taken = {row: new for row, new in taken_decisions(store).items() if row not in decided.disputed}
    decided.outcomes = taken | decided.outcomes
    for remark in decided.remarks:
        log.info(remark)
    counts = {"image": len(decided.disputed), "proposal": len(decided.disputed_proposals)}
    if parts := [counted(count, noun) for noun, count in counts.items() if count]:
        log.info(f"Left undecided: {' and '.join(parts)} on which reviewers differ")
    for line in decided.conflicts.slice(0, CONFLICTS_SHOWN).to_pylist():
        choice = " ".join(filter(None, (line[name] for name in ("action", "label", "box"))))
        log.info(f"  {line['id']}: {choice} in {line['file']}")
    return decided


def plan_changes(
    store: Store,
    decided: Decided,
    merges: Sequence[str],
    accept_above: float | None,
    drop_copies: str | None = None,
) -> dict[str, Change]:
    """Return the changes by id, in the store's order. Decisions beat the rest; merges come last.

    In a set of boxes, a spare copy is a whole image. Those come last, under the images' ids.
    """
    index = extended(store).index
    ids, labels = index["id"].to_pylist(), index["label"].to_pylist()
    merged = read_merges(merges, store.classes)
    accepted = {} if accept_above is None else _suggestions(store, accept_above)
    settled = {row: labels[row] for row in decided.disputed} | decided.outcomes
    spares = (
        set()
        if drop_copies is None
        else _spares(store, drop_copies, settled, decided.on_proposals, merged)
    )
    images = index["image"].to_pylist() if store.has_boxes else ids
    changes = {}
    for row, (name, image, old) in enumerate(zip(ids, images, labels, strict=True)):
        if image in spares:
            if not store.has_boxes:
                changes[name] = Change(old, None, "copy")
            continue
        chosen = settled.get(row, accepted.get(name, old))
        new = None if chosen is None else merged_label(store, chosen, merged)
        if new != old:
            reason = "merge" if chosen == old else "decision" if row in settled else "suggestion"
            changes[name] = Change(old, new, reason)
    return changes | dict.fromkeys(sorted(spares - changes.keys()), Change("", None, "copy"))


def read_merges(merges: Sequence[str], classes: list[str]) -> dict[str, str]:
    """Where each merged class ends up, after any chain of merges."""
    targets: dict[str, str] = {}
    for merge in merges:
        # A class name may hold '=' itself.
        cuts = [(merge[:i], merge[i + 1 :]) for i, sign in enumerate(merge) if sign == "="]
        pairs = [pair for pair in cuts if all(name in classes for name in pair)]
        if len(pairs) != 1:
            raise GhostError(
                f"--merge {merge!r} must name two of this audit's classes as FROM=TO; "
                f"they are {quoted(classes, 30)}"
            )
        old, new = pairs[0]
        if targets.setdefault(old, new) != new:
            raise GhostError(f"--merge sends {old!r} to both {targets[old]!r} and {new!r}")
    ends = {}
    for start in targets:
        chain = [start]
        while chain[-1] in targets:
            if targets[chain[-1]] in chain:
                raise GhostError(f"--merge goes in a circle through {quoted(chain)}")
            chain.append(targets[chain[-1]])
        ends[start] = chain[-1]
    return ends


def _suggestions(store: Store, threshold: float) -> dict[str, str]:
    if not 0 <= threshold <= 1:
        raise GhostError(f"--accept-above is a probability from 0 to 1, not {threshold:g}")
    if store.has_masks:
        return {}
    audit, notes = read_audit_table(store)

    def reaches(column: str) -> pa.ChunkedArray:
        # In the column's own precision, so that a chance shown as 0.9 passes 0.9.
        return pc.greater_equal(audit[column], pa.scalar(threshold, audit[column].type))

    likely = pc.and_(reaches("p_wrong"), pc.not_equal(audit["suggested"], audit["label"]))
    sure = reaches("p_suggested")
    rows = audit.select(["id", "split", "label", "suggested", "verdict"]).append_column(
        "sure", sure
    )
    unvouched = {tuple(pair) for pair in notes["unvouched"]}
    accepted, left = {}, Counter[str]()
    for row in rows.filter(likely).to_pylist():
        if row["verdict"] in ("not_judged", "no_class"):
            left["fit no class or were not judged"] += 1
        elif row["verdict"] == "doubtful":
            left["are doubtful, so that the audit cannot vouch for them"] += 1
        elif (row["split"], row["label"]) in unvouched:
            left["are in a class that the models often fail to recognise in that split"] += 1
        elif not row["sure"]:
            left["have no suggestion that sure"] += 1
        else:
            accepted[row["id"]] = row["suggested"]
    is_below = pc.and_not(pc.equal(audit["verdict"], "wrong"), likely)
    if below := pc.sum(is_below).as_py():
        left[f"are wrong with a chance under {threshold:g}, or have no other class to take"] = below
    for reason, count in left.items():
        log.info(f"Left for a person: {count:,} likely errors that {reason}")
    return accepted


def _spares(
    store: Store, which: str, outcomes: Outcomes, on_proposals: OnProposals, merges: dict[str, str]
) -> set[str]:
    """The ids of the whole images to drop. What is left for a person is counted aloud."""
    require_related(store, "drop its copies")
    groups = ImageGroups.of(store, outcomes, merges)
    spares = groups.spares(which, read_audit(store)[0])
    disputed = groups.disputed & (groups.leaked | (which == "all"))
    if count := len(set(groups.copies[disputed])):
        log.warning(
            f"Left for a person: {counted(count, 'picture')} whose copies differ in their labels, "
            f"such as {groups.ids[int(disputed.argmax())]} (twins.csv). Decide on those labels, "
            "and their spare copies will go too."
        )
    if kept := groups.kept_for_masks(which, read_audit(store)[0]):
        log.warning(
            f"Not dropped: {counted(len(kept), 'image')}, such as {groups.ids[kept[0]]}, whose "
            "mask shows a class that the mask of the staying copy lacks (twins.csv)."
        )
    if count := int(groups.possibly_leaked.sum()):
        log.warning(
            f"Not dropped: {counted(count, 'image')} outside training with a related image there, "
            "but no copy. `ghost split` makes splits that share none."
        )
    ids = groups.ids.to_pylist()
    accepted = [decision for decision in on_proposals.values() if decision.is_accepted]
    unwanted = {decision.image for decision in accepted if decision.kind == UNWANTED_IMAGE}
    # If the copy that was to stay goes by a decision, its spares are the last of that picture.
    orphaned = {groups.copies[row] for row, image in enumerate(ids) if image in unwanted}
    mended = {decision.image for decision in accepted if decision.kind not in WHOLE_MASK_KINDS}
    return {ids[row] for row in spares if groups.copies[row] not in orphaned} - mended
