"""The CSV files of an audit's verdicts, for spreadsheets."""

from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.suspects import rows_to_review
from ghost.decisions.lines import COLUMNS
from ghost.decisions.pixel_hashes import pixel_hashes_of
from ghost.decisions.proposal_lines import with_proposal_cells
from ghost.decisions.worksheets import keep_typed_actions
from ghost.files.csv_in import column_key
from ghost.files.csv_out import write_csv
from ghost.results import layout
from ghost.results.extended import extended
from ghost.results.issues import list_issues, unlabelled_issues
from ghost.results.reviewed_proposals import ReviewedProposals
from ghost.results.store import Store

WORST_FIRST = [("p_wrong", "descending"), ("id", "ascending")]
SUSPECT_COLUMNS = ["id", "label", "verdict", "p_wrong", "suggested", "split"]


class Judged(Protocol):
    """The rows that no decision dropped, whether or not their labels could be judged."""

    @property
    def store(self) -> Store: ...
    @property
    def table(self) -> pa.Table: ...
    @property
    def group_problems(self) -> pa.Table: ...


def write_sheets(
    store: Store,
    judged: Judged,
    overlap: pa.Table,
    unlabelled: pa.Table,
    conflicts: pa.Table,
    of_groups: pa.Table,
    review: ReviewedProposals,
) -> None:
    """`store` has every row, and `judged` only those that no decision dropped."""
    issues = list_issues(judged.table, of_groups, review.issues(), unlabelled_issues(unlabelled))
    issues = _with_pictures(issues.drop_columns("row"), extended(store))
    sheets = {
        layout.OVERLAP_CSV: overlap,
        layout.GROUPS_CSV: judged.group_problems,
        layout.UNLABELLED_CSV: unlabelled.sort_by("place").select(["id", "suggested", "chance"]),
        layout.CONFLICTS_CSV: conflicts,
        layout.SUSPECTS_CSV: _with_pictures(_suspects(judged), extended(store)),
        layout.ISSUES_CSV: with_proposal_cells(issues, store),
        layout.AUDIT_CSV: judged.table.sort_by(WORST_FIRST),
    }
    keep_typed_actions(store.folder)
    for file, table in sheets.items():
        write_csv(store.folder / file, table)


def _suspects(judged: Judged) -> pa.Table:
    """The suspects, with the source's columns. One that would pass for ours is renamed."""
    rows, index = rows_to_review(judged.table), judged.store.index
    table = judged.table.select(SUSPECT_COLUMNS).take(rows)
    if judged.store.has_boxes:
        table = table.append_column("box", index["box"].take(rows))
    if "own" in index.column_names:
        source = pa.Table.from_struct_array(index["own"].take(rows))
        for name, column in zip(source.column_names, source.columns, strict=True):
            is_taken = column_key(name) in map(column_key, (*SUSPECT_COLUMNS, *COLUMNS))
            table = table.append_column("source_" * is_taken + name, column)
    return table


def _with_pictures(table: pa.Table, store: Store) -> pa.Table:
    """With this column, a copy with typed actions finds its images after their ids have changed."""
    rows = pc.index_in(table["id"], store.index["id"])
    hashes = pixel_hashes_of(store, rows.fill_null(0).to_numpy())
    return table.append_column(
        "picture", pc.if_else(rows.is_valid(), pa.array(hashes, pa.string()), None)
    )
