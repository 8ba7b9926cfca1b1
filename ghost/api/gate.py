"""`ghost check`: whether an audit stays within limits, for a CI job.

A limit passes only if the audit shows that it holds. One that could not be checked fails.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.answers_needed import answers_needed
from ghost.analysis.estimates import Estimate
from ghost.analysis.spot_check import FEWEST
from ghost.errors import GhostError
from ghost.presentation.proposal_findings import not_counted
from ghost.progress import counted
from ghost.results.copies import ImageGroups
from ghost.results.error_counts import assess
from ghost.results.notes import Check
from ghost.results.proposals import BOX_KINDS, MASK_KINDS
from ghost.results.readers import read_audit_table, taken_decisions
from ghost.results.reviewed_proposals import PROPOSED_KINDS, ReviewedProposals
from ghost.results.spot_check import USUAL_SIZE, split_numbers
from ghost.results.store import Store

# What the audit must have looked for, and the words for it.
NEEDS: dict[str, tuple[Check, str]] = {
    "wrong": ("bounds", "bound the number of wrong labels"),
    "leaks": ("related", "look for copies and related images"),
    "copies": ("copies", "look for copies"),
    "flaws": ("flaws", "look for flaws"),
    "no-class": ("strangers", "look for images of no class"),
    "missing-boxes": ("missing_box", "look for missing boxes"),
    "loose-boxes": ("loose_box", "look for loose boxes"),
    "background-boxes": ("background_box", "look for boxes on background"),
    "wrong-masks": ("wrong_region", "judge masks"),
}
BOX_FAULTS = {
    "missing_box": "objects have no box, beside {}",
    "loose_box": "of {} are loose",
    "background_box": "of {} hold no object",
}


class Bounded(NamedTuple):
    """A count that is known only between bounds."""

    name: str  # of its limit
    estimate: Estimate
    total: int  # of which the limit is a share
    what: str  # the words after the bounds


@dataclass(frozen=True)
class Outcome:
    passed: bool
    reason: str


def read_share(text: str, flag: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = np.nan
    if not 0 <= share <= 1:
        raise GhostError(f"{flag} is a share from 0 to 1, such as 0.02 or 2%, not {text!r}")
    return share


def check_limits(folder: Path, limits: dict[str, float], split: str | None) -> list[Outcome]:
    """An outcome for each limit, which is a share and is named as in `NEEDS`."""
    store = Store.open(folder)
    table, notes = read_audit_table(store)
    split_numbers(store, split)
    if split is not None:
        table = table.filter(pc.equal(table["split"], split))
    outcomes = []
    for name, limit in limits.items():
        # The labels of a set of masks are its masks.
        check, words = NEEDS["wrong-masks" if name == "wrong" and store.has_masks else name]
        if check not in notes["checked"]:
            outcomes.append(_unchecked(name, f"the audit in {folder} did not {words}"))
        elif check in PROPOSED_KINDS:
            outcomes.append(_proposed_faults(store, name, check, len(table), limit, split))
        elif name == "wrong":
            outcomes.append(_wrong_labels(store, len(table), limit, split))
        elif name in ("leaks", "copies"):
            groups = ImageGroups.of(store, taken_decisions(store))
            outcomes.append((_leaks if name == "leaks" else _copies)(groups, limit, split))
        else:
            count, what = _flagged(name, table)
            what = f"{store.task.noun} {what}"
            outcomes.append(_counted(name, count, len(table), what, limit, split))
    return outcomes


def _unchecked(name: str, cause: str) -> Outcome:
    return Outcome(False, f"--max-{name} could not be checked, since {cause}")


def _counted(
    name: str, count: int, total: int, what: str, limit: float, split: str | None
) -> Outcome:
    if not total:
        return _unchecked(name, f"nothing is left{_in(split)}")
    passed = bool(count / total <= limit)
    return Outcome(
        passed,
        f"{count:,} of {total:,} {what}{_in(split)}: {count / total:.2%} is "
        f"{'within' if passed else 'over'} --max-{name} {limit:.2%}",
    )


def _in(split: str | None) -> str:
    return f" in {split}" if split else ""


def _wrong_labels(store: Store, total: int, limit: float, split: str | None) -> Outcome:
    splits, assessment = split_numbers(store, split), assess(store, taken_decisions(store))
    what = f"labels{_in(split)} are wrong"
    if store.has_tags:
        what = f"images{_in(split)} have a wrong tag"
    elif store.has_boxes:
        what = f"boxes{_in(split)} have the wrong class"
    options = f" --split {split}" if split else " --kind labels" * store.has_boxes
    return _bounded(
        Bounded("wrong", assessment.of_splits(splits), total, f"of {total:,} {what}"),
        limit,
        lambda: answers_needed(assessment, splits, limit * total),
        lambda size: f"ghost sample {store.folder} --size {size}{options}",
    )


def _proposed_faults(
    store: Store, name: str, kind: str, rows: int, limit: float, split: str | None
) -> Outcome:
    """`rows` is how many the audit table has in the split."""
    review = ReviewedProposals.audited(store)
    if kind not in review.notes["checked"]:
        return _unchecked(name, f"the proposals in {store.folder} are outdated; audit it again")
    kinds, asked = ((kind,), kind) if kind in BOX_KINDS else (MASK_KINDS, "masks")
    if kind in BOX_KINDS:
        what = BOX_FAULTS[kind].format(f"{rows:,} boxes{_in(split)}")
        count = Bounded(name, review.estimate(kinds, split), rows, what)
    else:
        splits = store.images_store.index["split"].to_numpy()[review.image_stays]
        images = len(splits) if split is None else int((splits == split).sum())
        what = f"of {images:,} images{_in(split)} have a wrong mask"
        count = Bounded(name, review.wrong_masks(split), images, what)
    outcome = _bounded(
        count,
        limit,
        lambda: review.answers_needed(kinds, split, limit * count.total),
        lambda size: f"ghost sample {store.folder} --size {size} --kind {asked}",
    )
    caveat = not_counted(review.notes["figures"] if kind in BOX_KINDS else {})
    return Outcome(True, f"{outcome.reason}. {caveat}") if outcome.passed else outcome


def _bounded(
    count: Bounded,
    limit: float,
    needed: Callable[[], tuple[int, int]],
    command: Callable[[int], str],
) -> Outcome:
    """If the limit lies between the bounds, it says how many answers are `needed`, and how."""
    name, estimate, total, what = count
    if not total:
        return _unchecked(name, "nothing is left to count")
    low, high, flag = estimate.low / total, estimate.high / total, f"--max-{name} {limit:.2%}"
    after = f", once the {counted(estimate.found, 'correction')} decided so far are applied"
    bounds = (
        f"{estimate.low:,} to {estimate.high:,} {what}{after * bool(estimate.found)}: "
        f"{low:.2%} to {high:.2%}"
    )
    if high <= limit:
        return Outcome(True, f"{bounds} is within {flag}")
    if low > limit:
        return Outcome(False, f"{bounds} is over {flag}")
    to_tell, to_pass = needed()
    size = max(to_tell, FEWEST if estimate.answers else USUAL_SIZE)
    advice = f"About {to_tell:,}{' more' * bool(estimate.answers)} answers should tell"
    if to_pass > to_tell:
        advice += f" if it is over, and a pass takes {to_pass:,}"
    return Outcome(False, f"cannot tell. {bounds} may be within {flag}. {advice}: {command(size)}")


def _leaks(groups: ImageGroups, limit: float, split: str | None) -> Outcome:
    is_train = groups.images.is_train
    among = _among(groups, split) & ~is_train
    if not among.any():
        return _unchecked("leaks", f"there are no val or test images{_in(split)}")
    if not (groups.stays & is_train).any():
        return _unchecked("leaks", "there are no training images")
    sure, possible = groups.leaked[among].sum(), groups.possibly_leaked[among].sum()
    what = "val and test images have a copy in training"
    if possible:
        what = what.replace("a copy", f"a copy ({sure:,}) or a related image ({possible:,})")
    return _counted("leaks", sure + possible, among.sum(), what, limit, split)


def _copies(groups: ImageGroups, limit: float, split: str | None) -> Outcome:
    """All of a group but one count, and that one is in training if any is."""
    copies, among = np.where(groups.stays, groups.copies, -1), _among(groups, split)
    spare, order = copies >= 0, np.argsort(~groups.images.is_train, kind="stable")
    spare[order[np.unique(copies[order], return_index=True)[1]]] = False
    disputed = " or copies under another label" * bool(groups.disputed[spare & among].any())
    return _counted(
        "copies",
        spare[among].sum(),
        among.sum(),
        "images are spare copies" + disputed,
        limit,
        split,
    )


def _among(groups: ImageGroups, split: str | None) -> np.ndarray:
    return groups.stays if split is None else groups.stays & (groups.splits == split)


def _flagged(name: str, table: pa.Table) -> tuple[int, str]:
    if name == "no-class":
        return int((table["verdict"].to_numpy() == "no_class").sum()), "have no class"
    return int(
        (pc.list_value_length(table["flaws"]).fill_null(0).to_numpy() > 0).sum()
    ), "have a flaw"
