"""`ghost check`: whether an audit stays within limits, for a CI job.

A limit passes only if the audit shows that it holds. One that could not be checked fails.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.answers_needed import answers_needed
from ghost.errors import GhostError
from ghost.progress import counted
from ghost.results.copies import ImageGroups
from ghost.results.error_counts import assess
from ghost.results.notes import Check
from ghost.results.readers import read_audit_table, taken_decisions
from ghost.results.spot_check import USUAL_SIZE, split_numbers
from ghost.results.store import Store

# What the audit must have looked for, and the words for it.
NEEDS: dict[str, tuple[Check, str]] = {
    "wrong": ("bounds", "bound the number of wrong labels"),
    "leaks": ("related", "look for copies and related images"),
    "copies": ("copies", "look for copies"),
    "flaws": ("flaws", "look for flaws"),
    "no-class": ("strangers", "look for images of no class"),
}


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
        check, words = NEEDS[name]
        if check not in notes["checked"]:
            outcomes.append(_unchecked(name, f"the audit in {folder} did not {words}"))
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
    if not total:
        return _unchecked("wrong", f"nothing is left{_in(split)}")
    splits, assessment = split_numbers(store, split), assess(store, taken_decisions(store))
    estimate, flag = assessment.of_splits(splits), f"--max-wrong {limit:.2%}"
    low, high = estimate.low / total, estimate.high / total
    after = f", once the {counted(estimate.found, 'correction')} decided so far are applied"
    what = (
        f"images{_in(split)} have a wrong tag"
        if store.has_tags
        else f"labels{_in(split)} are wrong"
    )
    bounds = (
        f"{estimate.low:,} to {estimate.high:,} of {total:,} {what}"
        f"{after * bool(estimate.found)}: {low:.2%} to {high:.2%}"
    )
    if high <= limit:
        return Outcome(True, f"{bounds} is within {flag}")
    if low > limit:
        return Outcome(False, f"{bounds} is over {flag}")
    to_tell, to_pass = answers_needed(assessment, splits, limit * total)
    size = to_tell if estimate.answers else max(to_tell, USUAL_SIZE)
    command = f"ghost sample {store.folder} --size {size}{f' --split {split}' * bool(split)}"
    more = " more" * bool(estimate.answers)
    needed = f"About {to_tell:,}{more} answers should tell"
    if to_pass > to_tell:
        needed += f" if it is over, and a pass takes {to_pass:,}"
    return Outcome(False, f"cannot tell. {bounds} may be within {flag}. {needed}: {command}")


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
