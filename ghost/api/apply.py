"""Writes a corrected copy of an audited source, whole or not at all."""

import os
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from ghost.decisions.change_log import (
    change_log,
    edits_of,
    say_accepted,
    say_each_change,
    say_summary,
)
from ghost.decisions.changes import gather_decisions, plan_changes, read_merges
from ghost.decisions.inheritance import hand_on_spot_check
from ghost.decisions.mend_edits import mend_edits, with_mends
from ghost.decisions.proposal_changes import plan_mends
from ghost.decisions.ties import settled_ties
from ghost.decisions.verified import write_verified
from ghost.errors import GhostError
from ghost.files.csv_out import write_csv
from ghost.formats.writing import Written, check_destination, planned_ids, write_source
from ghost.log import quietly
from ghost.results.audited_source import source_of, unchanged_dataset
from ghost.results.extended import extended
from ghost.results.store import Store

Location = str | os.PathLike[str]


def apply(
    audit: Location,
    decisions: Location | Sequence[Location] | None = None,
    *,
    out: Location | None = None,
    merge: Sequence[str] = (),
    accept_above: float | None = None,
    drop_copies: str | None = None,
    link: str | None = None,
    dry_run: bool = False,
    quiet: bool = False,
) -> pa.Table:
    """Write a corrected copy of an audited source, in the source's own format.

    Args:
        audit: The audit's folder.
        decisions: One or more decisions files.
        out: A new or empty folder; or a new file, for a set that is one file of that type.
        merge: Classes to move into others, each as 'FROM=TO'.
        accept_above: Accept each suggestion whose chance is this or more, and each proposed
            box or region that the answers to a spot check show to be that sure.
        drop_copies: 'all' or 'leaks', to drop spare copies.
        link: 'hard' or 'symbolic' to link the unchanged files, and not copy them.
        dry_run: List the changes, and write nothing.
        quiet: Show only warnings.

    Returns:
        The log of changes, with a row for each image, box or region that differs.
    """
    if out is None and not dry_run:
        raise GhostError("give --out, or --dry-run to list the changes alone")
    with quietly(quiet):
        labelled = Store.open(Path(audit).expanduser())
        files = [decisions] if isinstance(decisions, str | os.PathLike) else decisions or []
        paths = [Path(file).expanduser() for file in files]
        decided = gather_decisions(labelled, paths)
        is_decided = files or decided.outcomes or decided.on_proposals
        if not (is_decided or merge or drop_copies) and accept_above is None:
            raise GhostError(
                "nothing to apply: give a decisions file, --accept-above, --drop-copies or --merge"
            )
        merges = [merge] if isinstance(merge, str) else merge
        changes = plan_changes(labelled, decided, merges, accept_above, drop_copies)
        merged = read_merges(merges, labelled.classes)
        changes, mends = plan_mends(labelled, decided, changes, merged, accept_above)
        store, source = extended(labelled), source_of(labelled)
        if out is not None:  # before every image is read
            check_destination(source, out := Path(out).expanduser())
        edits = edits_of(changes, data := unchanged_dataset(source, store))
        edits += mend_edits(mends, labelled)
        edits += settled_ties(labelled, data, decided, changes, merged)
        if accept_above is not None:
            say_accepted(changes, mends, store)

        def logged(new_ids: dict[str, str]) -> pa.Table:
            return with_mends(change_log(store, changes, new_ids), store, mends)

        if dry_run or out is None:
            say_each_change(planned := logged(planned_ids(source, data, edits)))
            return planned

        def add_records(copy: Written) -> None:
            write_csv(copy.log, logged(copy.new_ids))
            write_verified(copy, labelled, decided, changes)
            hand_on_spot_check(copy, labelled, decided, changes, mends)

        written = write_source(source, data, edits, Path(out), link, add_records)
        say_summary(changes, mends, labelled, Path(out), written.log)
        return logged(written.new_ids)
