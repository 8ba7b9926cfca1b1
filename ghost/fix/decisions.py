"""What is to become of each image: from a decisions file, the audit's suggestions and merges."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ghost.data.store import Store
from ghost.errors import GhostError
from ghost.files import layout
from ghost.files.csv_in import quoted, read_sheet
from ghost.files.csv_out import unguard
from ghost.fix.names import Names
from ghost.stages.results import read_result

_ACTIONS = ("keep", "relabel", "drop")


class Change(NamedTuple):
    old: str
    new: str | None  # None drops the image
    reason: str


def plan_changes(
    store: Store, decisions: Path | None, merges: Sequence[str], accept_above: float | None
) -> dict[str, Change]:
    """The changes by id, in the store's order. Decisions beat suggestions; merges come last."""
    labels = dict(zip(store.index["id"].to_pylist(), store.index["label"].to_pylist(), strict=True))
    merged = read_merges(merges, store.classes)
    accepted = {} if accept_above is None else _suggestions(store, accept_above)
    decided = {} if decisions is None else read_decisions(decisions, labels, store)
    changes = {}
    for image, old in labels.items():
        chosen = decided.get(image, accepted.get(image, old))
        new = None if chosen is None else merged.get(chosen, chosen)
        if new != old:
            reason = "merge" if chosen == old else "decision" if image in decided else "suggestion"
            changes[image] = Change(old, new, reason)
    return changes


def read_decisions(path: Path, labels: dict[str, str], store: Store) -> dict[str, str | None]:
    """Each decided image's label, or None to drop it."""
    sheet = read_sheet(path, ("id", "action", "label"))
    ids, classes = Names("id", labels), Names("class", store.classes)
    id_cells, actions = sheet.column("id"), sheet.column("action")
    label_cells = [""] * len(actions) if sheet.find("label") is None else sheet.column("label")
    decided: dict[str, str | None] = {}
    first_line: dict[str, int] = {}
    for row, cell, action, label in zip(sheet.rows, id_cells, actions, label_cells, strict=True):
        where = sheet.where(row)
        if not ids.candidates(cell):
            _refuse_skipped(unguard(cell), store, where)
        image = ids.find(cell, where)
        outcome = _outcome(action.strip().lower(), label, labels[image], classes, where)
        if decided.setdefault(image, outcome) != outcome:
            raise GhostError(f"{where} and line {first_line[image]} decide {image!r} differently")
        first_line.setdefault(image, row.line)
    for name in sorted({new for image, new in decided.items() if new and new != labels[image]}):
        if others := classes.same_number(name):
            print(
                f"Warning: {name!r} is taken as written; if a spreadsheet saved {path.name}, "
                f"check that it did not stand for {quoted(others)}"
            )
    return decided


def _outcome(action: str, cell: str, current: str, classes: Names, where: str) -> str | None:
    if action not in _ACTIONS:
        raise GhostError(f"{where}: the action is {action!r}, but must be keep, relabel or drop")
    if action == "drop":
        return None
    if action == "relabel":
        if not cell.strip():
            raise GhostError(f"{where}: relabel needs a class in the column 'label'")
        return classes.find(cell, where)
    named = classes.candidates(cell)
    if named and current not in named and current not in classes.same_number(named[0]):
        raise GhostError(
            f"{where}: the action is keep, but the label {cell!r} is not the image's own, "
            f"{current!r}; write relabel, or clear the label"
        )
    return current


def _refuse_skipped(image: str, store: Store, where: str) -> None:
    skipped = store.folder / layout.SKIPPED_CSV
    if skipped.exists() and image in map(unguard, read_sheet(skipped).column("id")):
        raise GhostError(
            f"{where}: the audit left out {image!r} (see {skipped}), so it is carried over "
            "unchanged; remove this line"
        )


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
    audit, notes = read_result(store, layout.AUDIT)

    def reaches(column: str) -> pa.ChunkedArray:
        # In the column's own precision, so that a chance shown as 0.9 passes 0.9.
        return pc.greater_equal(audit[column], pa.scalar(threshold, audit[column].type))

    likely = pc.and_(reaches("p_wrong"), pc.not_equal(audit["suggested"], audit["label"]))
    sure = reaches("p_suggested" if "p_suggested" in audit.column_names else "p_wrong")
    rows = audit.select(["id", "split", "label", "suggested", "verdict"]).append_column(
        "sure", sure
    )
    unvouched = {tuple(pair) for pair in notes.get("unvouched", ())}
    accepted, left = {}, Counter[str]()
    for row in rows.filter(likely).to_pylist():
        if row["verdict"] in ("not_judged", "no_class"):
            left["fit no class or were not judged"] += 1
        elif (row["split"], row["label"]) in unvouched:
            left["are in a class that the models often fail to recognise in that split"] += 1
        elif not row["sure"]:
            left["have no suggestion that sure"] += 1
        else:
            accepted[row["id"]] = row["suggested"]
    for reason, count in left.items():
        print(f"Left for a person: {count:,} likely errors that {reason}")
    return accepted
