"""Writes a corrected copy of an audited source, whole or not at all."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.decisions.change_log import (
    change_log,
    edits_of,
    say_accepted,
    say_each_change,
    say_summary,
)
from ghost.decisions.changes import Change, gather_decisions, plan_changes, read_merges
from ghost.decisions.reading import Decided
from ghost.decisions.ties import settled_ties
from ghost.decisions.tools.box_edits import drawn_edits, say_drawn_edits, with_drawn_edits
from ghost.decisions.verified import verified_name, write_verified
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
        accept_above: Accept each suggestion whose chance is this or more.
        drop_copies: 'all' or 'leaks', to drop spare copies.
        link: 'hard' or 'symbolic' to link the unchanged files, and not copy them.
        dry_run: List the changes, and write nothing.
        quiet: Show only warnings.

    Returns:
        The log of changes, with a row for each image or box that differs.
    """
    if out is None and not dry_run:
        raise GhostError("give --out, or --dry-run to list the changes alone")
    with quietly(quiet):
        labelled = Store.open(Path(audit).expanduser())
        files = [decisions] if isinstance(decisions, str | os.PathLike) else decisions or []
        paths = [Path(file).expanduser() for file in files]
        decided = gather_decisions(labelled, paths)
        if not (files or decided.outcomes or merge or drop_copies) and accept_above is None:
            raise GhostError(
                "nothing to apply: give a decisions file, --accept-above, --drop-copies or --merge"
            )
        merges = [merge] if isinstance(merge, str) else merge
        changes = plan_changes(labelled, decided, merges, accept_above, drop_copies)
        store, source = extended(labelled), source_of(labelled)
        if out is not None:  # before every image is read
            check_destination(source, out := Path(out).expanduser())
        edits = edits_of(changes, data := unchanged_dataset(source, store))
        drawn = drawn_edits(paths, labelled, data, read_merges(merges, labelled.classes))
        edits += drawn
        edits += settled_ties(
            labelled, data, decided, changes, read_merges(merges, labelled.classes)
        )
        say_drawn_edits(drawn)
        if accept_above is not None:
            say_accepted(changes, store)
        if dry_run or out is None:
            planned = change_log(store, changes, planned_ids(source, data, edits))
            say_each_change(planned := with_drawn_edits(planned, drawn))
            return planned

        def add_records(copy: Written) -> None:
            write_csv(copy.log, with_drawn_edits(change_log(store, changes, copy.new_ids), drawn))
            _write_verified_labels(copy, store, decided, changes)

        written = write_source(source, data, edits, Path(out), link, add_records)
        say_summary(changes, labelled, Path(out), written.log)
        return with_drawn_edits(change_log(store, changes, written.new_ids), drawn)


def _write_verified_labels(
    copy: Written, store: Store, decided: Decided, changes: dict[str, Change]
) -> None:
    ids = store.index["id"].to_pylist()
    images = store.index["image"].to_pylist() if store.has_boxes else ids
    dropped = {name for name, change in changes.items() if change.new is None}
    stays = np.array([dropped.isdisjoint(names) for names in zip(ids, images, strict=True)])
    new = {r: changes[ids[r]].new if ids[r] in changes else x for r, x in decided.outcomes.items()}
    if verified := {row: label for row, label in new.items() if label and stays[row]}:
        write_verified(copy.folder / verified_name(copy.file), store, verified, stays, copy.new_ids)
