"""Reading decisions files, from one reviewer or several, and writing one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.decisions.file_reader import FileReader
from ghost.decisions.lines import COLUMNS, box_cell
from ghost.decisions.pixel_hashes import pixel_hashes_of
from ghost.decisions.proposal_lines import proposal_cells
from ghost.decisions.proposal_reading import agreed
from ghost.files.csv_out import write_csv
from ghost.progress import counted
from ghost.results.proposal_decisions import OnProposals, ProposalDecision
from ghost.results.readers import Outcomes
from ghost.results.store import Store

CONFLICTS = pa.schema((name, pa.string()) for name in ("id", "file", "action", "label", "box"))


@dataclass
class Decided:
    outcomes: Outcomes = field(default_factory=dict)
    disputed: set[int] = field(default_factory=set)
    conflicts: pa.Table = field(default_factory=CONFLICTS.empty_table)
    remarks: list[str] = field(default_factory=list)
    on_proposals: OnProposals = field(default_factory=dict)
    disputed_proposals: set[str] = field(default_factory=set)


def action_of(outcome: str | None, label: str) -> tuple[str, str]:
    """The `action` and `label` cells."""
    if outcome is None:
        return "drop", ""
    return ("keep", "") if outcome == label else ("relabel", outcome)


def choices_of(store: Store, outcomes: Outcomes) -> dict[str, tuple[str, str]]:
    """The `action` and `label` cells, by id."""
    rows = np.array(list(outcomes), np.intp)
    ids, labels = (store.index[name].take(rows).to_pylist() for name in ("id", "label"))
    return dict(zip(ids, map(action_of, outcomes.values(), labels), strict=True))


def write_decisions(
    path: Path, store: Store, outcomes: Outcomes, on_proposals: OnProposals | None = None
) -> None:
    """Write a decisions file. It has the columns for proposals only if it needs them."""
    rows = np.array(list(outcomes), np.intp)
    labels = store.index["label"].take(rows).to_pylist()
    actions = [*map(action_of, outcomes.values(), labels)]
    columns = store.index["id"].take(rows), *([a[i] for a in actions] for i in (0, 1))
    table = pa.table([*columns, labels, pixel_hashes_of(store, rows)], names=COLUMNS)
    if on_proposals:
        table = with_rows(table, proposal_cells(store, [*on_proposals.values()]))
    write_csv(path, table)


def with_rows(table: pa.Table, more: pa.Table) -> pa.Table:
    """Append rows that may have further columns."""
    return pa.concat_tables([table, more], promote_options="default")


def read_decisions(
    store: Store,
    files: Sequence[Path],
    verified_file: Path | None = None,
    earlier: Iterable[ProposalDecision] = (),
) -> Decided:
    """Read and merge decisions files. What they disagree on stays undecided.

    Any of them beats the `verified_file`. A decision on the fault of an `earlier` one gets its id.
    """
    decided, answers_by_row, answers_by_fault = Decided(), defaultdict(list), defaultdict(list)
    if not files and not verified_file:
        return decided
    reader = FileReader(store, decided.remarks, earlier)
    for file in dict.fromkeys(files):
        outcomes, on_proposals = reader.read(file)
        for (row, _), outcome in outcomes.items():
            answers_by_row[row].append((file, outcome))
        for (fault, _), decision in on_proposals.items():
            answers_by_fault[fault].append((file, decision))
    if verified_file:
        _take_verified(decided, *reader.read_what_fits(verified_file))
    conflicts = []
    for row, answers in answers_by_row.items():
        decided.outcomes.pop(row, None)
        if len({outcome for _, outcome in answers}) == 1:
            decided.outcomes[row] = answers[0][1]
            continue
        decided.disputed.add(row)
        name, label = reader.finder.ids[row], reader.labels[row]
        conflicts += [(name, str(file), *action_of(new, label), "") for file, new in answers]
    for fault, opinions in answers_by_fault.items():
        decided.on_proposals.pop(fault, None)
        if shared := agreed([decision for _, decision in opinions]):
            decided.on_proposals[fault] = shared
            continue
        decided.disputed_proposals.add(fault)
        conflicts += [
            (fault, str(file), "accept" if d.is_accepted else "reject", d.label, box_cell(d.box))
            for file, d in opinions
        ]
    records = [dict(zip(CONFLICTS.names, cells, strict=True)) for cells in conflicts]
    decided.conflicts = pa.Table.from_pylist(records, CONFLICTS)
    return decided


def _take_verified(decided: Decided, labels: Outcomes, on_proposals: OnProposals) -> None:
    decided.outcomes, decided.on_proposals = labels, on_proposals
    parts = [f"{counted(len(labels), 'label')} came verified"] * bool(labels)
    parts += [f"{counted(len(on_proposals), 'decided proposal')} came"] * bool(on_proposals)
    if parts:
        decided.remarks.append(
            f"{' and '.join(parts)} with this corrected set; --decisions none ignores that."
        )
