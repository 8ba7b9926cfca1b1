"""Writes a corrected copy of an audited source, whole or not at all."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.dataset.columns import ReadOptions
from ghost.dataset.listing import Listing
from ghost.decisions.changes import Change, gather_decisions, plan_changes
from ghost.decisions.pixel_hashes import pixel_hashes_of
from ghost.decisions.reading import Decided
from ghost.decisions.verified import verified_name, write_verified
from ghost.direction import pointing
from ghost.errors import GhostError
from ghost.files.csv_out import write_csv
from ghost.files.fresh import fresh_folder, refuse_existing, scratch_beside
from ghost.formats.boxes.detection import write_boxes
from ghost.formats.folder import write_folder
from ghost.formats.hub import corrected_counts
from ghost.formats.npz import write_npz
from ghost.formats.official import write_labels
from ghost.formats.request import CHANGE_LOG, LINKS, WriteRequest, log_beside
from ghost.formats.shards import write_shards
from ghost.formats.sources import FORM_OF_SUFFIX, Source, find_source
from ghost.formats.table import write_tables
from ghost.formats.tree import archive_suffix
from ghost.formats.webdataset import write_webdataset
from ghost.images.pixels import block_digest
from ghost.log import log
from ghost.results.extended import extended
from ghost.results.store import Store

Location = str | os.PathLike[str]

# A writer returns the new ids of the rows that it moves, if it moves any.
_WRITERS: dict[str, Callable[[WriteRequest], dict[int, str] | None]] = {
    "folder": write_folder,
    "table": write_tables,
    "webdataset": write_webdataset,
    "shards": write_shards,
    "npz": write_npz,
    "boxes": write_boxes,
    "builtin": write_labels,
}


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
) -> pa.Table:
    """Write the corrected set to `out`, print a summary, and return the log of changes."""
    if link not in (None, *LINKS):
        raise GhostError(f"--link is hard or symbolic, not {link!r}")
    if out is None and not dry_run:
        raise GhostError("give --out, or --dry-run to list the changes alone")
    store = Store.open(Path(audit).expanduser())
    files = [decisions] if isinstance(decisions, str | os.PathLike) else decisions or []
    decided = gather_decisions(store, [Path(file).expanduser() for file in files])
    if not (files or decided.outcomes or merge or drop_copies) and accept_above is None:
        raise GhostError(
            "nothing to apply: give a decisions file, --accept-above, --drop-copies or --merge"
        )
    merges = [merge] if isinstance(merge, str) else merge
    changes = plan_changes(store, decided, merges, accept_above, drop_copies)
    labelled, store = store, extended(store)
    source, options = _audited_source(store), ReadOptions(**store.notes["source"]["options"])
    place = None if out is None else _place(source, Path(out).expanduser())
    listing = _unchanged_listing(source, store)
    if accept_above is not None:
        _print_accepted(changes, store)

    # By id, so that a row that a table lists twice is corrected in both places.
    edits = {row: changes[image].new for row, image in enumerate(listing.ids) if image in changes}
    if dry_run or place is None:
        job = WriteRequest(source, options, listing, edits, Path(), Path(), None, True, is_dry=True)
        moves = write_folder(job) if source.form == "folder" else {}
        change_log = _log(store, changes, {listing.ids[row]: new for row, new in moves.items()})
        _print_changes(change_log)
        return change_log
    out, file, stands_alone, home, log_name = place
    with fresh_folder(out) if stands_alone else scratch_beside(out.resolve()) as scratch:
        job = WriteRequest(source, options, listing, edits, scratch, home, file, stands_alone, link)
        moved = {listing.ids[row]: new for row, new in (_WRITERS[source.form](job) or {}).items()}
        _correct_counts(job)
        change_log = _log(store, changes, moved)
        write_csv(scratch / log_name, change_log)
        _carry_along(scratch / verified_name(file), store, decided, changes, moved)
        if not stands_alone:
            refuse_existing(out)
            for written in sorted(scratch.iterdir(), key=lambda path: path.name == file):
                written.replace(home / written.name)
    _print_summary(changes, labelled, out, (out if stands_alone else out.parent) / log_name)
    return change_log


def _place(source: Source, out: Path) -> tuple[Path, str | None, bool, Path, str]:
    """`out`, the one file's name, whether `out` is a folder, the set's folder, and its log."""
    source.refuse_inside(out)
    file, stands_alone = _file_to_write(source, out)
    log_name = log_beside(file) if file else CHANGE_LOG
    home = out.resolve() if stands_alone else out.resolve().parent
    for path in [out] if stands_alone else [out, home / log_name]:
        refuse_existing(path, may_be_empty_folder=stands_alone)
    return out, file, stands_alone, home, log_name


def _correct_counts(job: WriteRequest) -> None:
    if job.source.files:
        dropped = Counter(job.listing.splits[row] for row, new in job.edits.items() if new is None)
        found = corrected_counts(job.source.path, job.source.files, dropped, job.options.subset)
        for name, content in found.items():
            (job.scratch / name).unlink(missing_ok=True)  # it may be a link to the source's
            (job.scratch / name).write_bytes(content)


def _print_changes(change_log: pa.Table) -> None:
    for row in change_log.to_pylist():
        change = pointing(row["old_label"], row["label"]) if row["label"] else row["old_label"]
        moved = f", to {row['moved_to']}" * bool(row["moved_to"])
        log.info(f"{row['action']:<8}{row['id']} ({change}{moved}; {row['reason']})")
    log.info(f"Dry run: {len(change_log):,} would change. Nothing was written.")


def _carry_along(
    path: Path, store: Store, decided: Decided, changes: dict[str, Change], moved: dict[str, str]
) -> None:
    ids = store.index["id"].to_pylist()
    stays = np.array([image not in changes or changes[image].new is not None for image in ids])
    new = {r: changes[ids[r]].new if ids[r] in changes else x for r, x in decided.outcomes.items()}
    if verified := {row: label for row, label in new.items() if label}:
        write_verified(path, store, verified, stays, moved)


def _audited_source(store: Store) -> Source:
    location = store.notes["source"]["location"]
    if Path(location).is_absolute() and not Path(location).exists():
        raise GhostError(f"the audited source {location} is gone; put it back, or audit it again")
    return find_source(location)


def _unchanged_listing(source: Source, store: Store) -> Listing:
    audited = store.notes["source"]
    changed = f"{source.location} has changed since the audit; run the audit again"
    try:
        listing = source.listing(ReadOptions(**audited["options"]))
    except GhostError as error:
        if source.form == "builtin":
            raise
        raise GhostError(f"{changed} ({error})") from error
    if listing.content_fingerprint(map(block_digest, listing.blocks())) != audited["fingerprint"]:
        raise GhostError(changed)
    return listing


def _file_to_write(source: Source, out: Path) -> tuple[str | None, bool]:
    """The corrected file's name, if the set is one file; and whether `out` is a folder."""
    own = "labels.csv" if source.form == "builtin" else None if source.files else source.path.name
    wanted, kind = (
        archive_suffix(name) or Path(name).suffix.lower() for name in (out.name, own or "")
    )
    if wanted not in FORM_OF_SUFFIX and not archive_suffix(out.name):
        return own, True
    if own and wanted == kind:
        return out.name, False
    raise GhostError(
        f"the corrected set keeps the form of {source.location}, so --out must be a folder"
        + (f" or a {kind} file" if own else "")
    )


def _log(store: Store, changes: dict[str, Change], moved: dict[str, str]) -> pa.Table:
    rows = pc.index_in(pa.array(list(changes), pa.string()), store.index["id"]).to_numpy()
    return pa.table(
        {
            "id": list(changes),
            "action": ["drop" if change.new is None else "relabel" for change in changes.values()],
            "label": [change.new for change in changes.values()],
            "old_label": [change.old for change in changes.values()],
            "reason": [change.reason for change in changes.values()],
            "moved_to": [moved.get(image) for image in changes],
            "picture": pixel_hashes_of(store, rows),
        }
    )


def _print_accepted(changes: dict[str, Change], store: Store) -> None:
    rows = list(zip(*(store.index[name].to_pylist() for name in ("id", "split")), strict=True))
    sizes = Counter(split for _, split in rows)
    accepted = Counter(
        s for image, s in rows if image in changes and changes[image].reason == "suggestion"
    )
    parts = [f"{accepted[split]:,} of {size:,} in {split}" for split, size in sizes.items()]
    log.info(f"Accepting suggestions: {', '.join(parts)}")


def _print_summary(changes: dict[str, Change], store: Store, out: Path, change_log: Path) -> None:
    counts = Counter(change.new is None for change in changes.values())
    filed = sum(not change.old for change in changes.values())
    skipped = store.notes["skipped"] - filed
    carried = f", {skipped:,} that the audit skipped carried over" if skipped else ""
    log.info(
        f"Wrote {out}: {counts[False]:,} relabelled, {counts[True]:,} dropped, "
        f"{len(store) - len(changes) + filed:,} unchanged{carried}. The changes are in {change_log}"
    )
