"""`ghost check`: whether an audit stays within limits, for a CI job."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.checks.leaks import has_copy_in_train
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.results.readers import read_audit_table
from ghost.results.store import Store

MOST_UNJUDGED = 0.5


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
    table, notes = read_audit_table(Store.open(folder))
    names = table["split"].unique().to_pylist()
    if split is not None and split not in names:
        raise GhostError(f"{folder} has no split {split!r}, only {quoted(names)}")
    if limits.keys() - {"wrong", "no-class"} and "copies" not in notes["checked"]:
        raise GhostError(f"the audit in {folder} did not look for copies and flaws; run it again")
    chosen = pc.is_in(table["split"], pa.array([split] if split else names)).to_numpy()
    outcomes = []
    for name, limit in limits.items():
        amounts, among, what = _measure(name, table)
        count, total = amounts[among & chosen].sum(), (among & chosen).sum()
        share = count / max(total, 1)
        figure = f"{count:,.1f}" if name == "wrong" else f"{count:,}"
        reason = (
            f"{figure} of {total:,} {what}{f' in {split}' if split else ''}: {share:.2%} is "
            f"{'within' if share <= limit else 'over'} --max-{name} {limit:.2%}"
        )
        outcomes.append(Outcome(bool(share <= limit), reason))
        # An audit that could not look finds nothing, which must not pass for a clean set.
        if name == "wrong" and limit < 1:
            if (unjudged := (chosen & ~among).sum()) > MOST_UNJUDGED * chosen.sum():
                outcomes.append(Outcome(False, f"{unjudged:,} labels could not be judged"))
            elif notes["is_weak"]:
                outcomes.append(Outcome(False, "the features are too weak to vouch for the labels"))
    return outcomes


def _measure(name: str, table: pa.Table) -> tuple[np.ndarray, np.ndarray, str]:
    """What each row counts for, which rows the share is of, and what they then are."""
    every = np.ones(len(table), bool)
    if name == "wrong":
        p_wrong = table["p_wrong"]
        counts = p_wrong.fill_null(0).to_numpy(), p_wrong.is_valid().to_numpy()
        return *counts, "labels are estimated to be wrong"
    if name == "no-class":
        return pc.equal(table["verdict"], "no_class").to_numpy(), every, "images have no class"
    if name == "flaws":
        flawed = pc.list_value_length(table["flaws"]).fill_null(0).to_numpy() > 0
        return flawed, every, "images have a flaw"
    groups = table["copy_group"].fill_null(-1).to_numpy()
    is_train = pc.equal(table["split"], "train").to_numpy()
    if name == "leaks":
        leaked = has_copy_in_train(groups, is_train)
        return leaked, ~is_train, "val and test images have a copy in training"
    spare, order = groups >= 0, np.argsort(~is_train, kind="stable")
    spare[order[np.unique(groups[order], return_index=True)[1]]] = False
    return spare, every, "images are spare copies"
