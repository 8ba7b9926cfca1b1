"""Writes a corrected copy of an audited source, whole or not at all."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pyarrow as pa

from ghost.data.columns import Columns
from ghost.data.listing import Listing
from ghost.data.pixels import block_digest
from ghost.data.sources import FORM_OF_SUFFIX, Source, find_source, log_beside
from ghost.data.store import Store
from ghost.errors import GhostError
from ghost.files.atomic import PARTIAL
from ghost.files.csv_out import write_csv
from ghost.fix.decisions import Change, plan_changes
from ghost.formats.folder import write_folder
from ghost.formats.job import CHANGE_LOG, Job
from ghost.formats.npz import write_npz
from ghost.formats.official import write_labels
from ghost.formats.shards import write_shards
from ghost.formats.table import write_table

# A writer returns the new ids of the rows that it moves, if it moves any.
_WRITERS: dict[str, Callable[[Job], dict[int, str] | None]] = {
    "folder": write_folder,
    "table": write_table,
    "shards": write_shards,
    "npz": write_npz,
    "builtin": write_labels,
}


def apply(
    audit: str | os.PathLike[str],
    decisions: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str],
    merge: Sequence[str] = (),
    accept_above: float | None = None,
) -> pa.Table:
    """Write the corrected set to `out`, print a summary, and return the log of changes."""
    if decisions is None and not merge and accept_above is None:
        raise GhostError("nothing to apply: give a decisions file, --accept-above or --merge")
    store, out = Store.open(Path(audit).expanduser()), Path(out).expanduser()
    decided = None if decisions is None else Path(decisions).expanduser()
    merges = [merge] if isinstance(merge, str) else merge
    changes = plan_changes(store, decided, merges, accept_above)
    source = _audited_source(store)
    source.refuse_inside(out)
    target = out.resolve()
    file, stands_alone = _file_to_write(source, out)
    log_name = log_beside(file) if file else CHANGE_LOG
    home = target if stands_alone else target.parent
    for path in [out] if stands_alone else [out, home / log_name]:
        _refuse_existing(path, may_be_empty_folder=stands_alone)
    listing = _unchanged_listing(source, store)

    if accept_above is not None:
        _print_accepted(changes, store)

    # By id, so that a row that a table lists twice is corrected in both places.
    edits = {row: changes[image].new for row, image in enumerate(listing.ids) if image in changes}
    with _scratch_beside(target) as scratch:
        job = Job(source, listing, edits, scratch, home, file, stands_alone)
        moved = _WRITERS[source.form](job) or {}
        log = _log(changes, {listing.ids[row]: image for row, image in moved.items()})
        write_csv(scratch / log_name, log)
        if stands_alone:
            scratch.rename(target)
        else:
            for name in (log_name, out.name):
                _refuse_existing(home / name)
                (scratch / name).rename(home / name)
    _print_summary(changes, store, out, (out if stands_alone else out.parent) / log_name)
    return log


def _audited_source(store: Store) -> Source:
    location = store.notes["source"]["location"]
    if Path(location).is_absolute() and not Path(location).exists():
        raise GhostError(f"the audited source {location} is gone; put it back, or audit it again")
    return find_source(location)


def _unchanged_listing(source: Source, store: Store) -> Listing:
    audited = store.notes["source"]
    changed = f"{source.location} has changed since the audit; run the audit again"
    try:
        listing = source.listing(Columns(**audited["options"]))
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
    if out.suffix.lower() not in FORM_OF_SUFFIX:
        return own, True
    if own and out.suffix.lower() == Path(own).suffix.lower():
        return out.name, False
    raise GhostError(
        f"the corrected set keeps the form of {source.location}, so --out must be a folder"
        + (f" or a {Path(own).suffix} file" if own else "")
    )


def _refuse_existing(path: Path, may_be_empty_folder: bool = False) -> None:
    if may_be_empty_folder and path.is_dir() and not any(path.iterdir()):
        return
    if os.path.lexists(path):
        raise GhostError(f"{path} already exists and is never overwritten; choose another --out")


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    scratch = target.with_name(f"{PARTIAL}{uuid4().hex[:8]}")
    try:
        scratch.mkdir(parents=True)
        yield scratch
    except OSError as error:
        raise GhostError(f"cannot write {target}: {error}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _log(changes: dict[str, Change], moved: dict[str, str]) -> pa.Table:
    return pa.table(
        {
            "id": list(changes),
            "action": ["drop" if change.new is None else "relabel" for change in changes.values()],
            "label": [change.new for change in changes.values()],
            "old_label": [change.old for change in changes.values()],
            "reason": [change.reason for change in changes.values()],
            "moved_to": [moved.get(image) for image in changes],
        }
    )


def _print_accepted(changes: dict[str, Change], store: Store) -> None:
    rows = list(zip(*(store.index[name].to_pylist() for name in ("id", "split")), strict=True))
    sizes = Counter(split for _, split in rows)
    accepted = Counter(
        s for image, s in rows if image in changes and changes[image].reason == "suggestion"
    )
    parts = [f"{accepted[split]:,} of {size:,} in {split}" for split, size in sizes.items()]
    print(f"Accepting suggestions: {', '.join(parts)}", flush=True)


def _print_summary(changes: dict[str, Change], store: Store, out: Path, log: Path) -> None:
    counts = Counter(change.new is None for change in changes.values())
    skipped = store.notes["skipped"]
    carried = f", {skipped:,} that the audit skipped carried over" if skipped else ""
    print(
        f"Wrote {out}: {counts[False]:,} relabelled, {counts[True]:,} dropped, "
        f"{len(store) - len(changes):,} unchanged{carried}. The changes are in {log}"
    )
