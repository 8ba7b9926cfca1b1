"""What this user's audits remember across result folders: which picture each row was.

A file of features or decisions can outlive the order of the set that it was made for, and a new
result folder knows nothing of that order. The records hold ids and hashes, and no pixels.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from platformdirs import user_state_path

from ghost.errors import GhostError
from ghost.files.arrow import read_arrow, write_arrow

MOST_RECORDS = 32  # of each kind; the oldest go first
Record = tuple[pa.Table, dict[str, Any]]


def record_path(kind: str, key: str) -> Path:
    """Where the record with this key lies, whether or not it exists."""
    return user_state_path("ghost-loss") / kind / f"{key}.arrow"


def recall(kind: str, key: str) -> Record | None:
    """The table and notes that were remembered under this key, if they can be read."""
    with suppress(GhostError, OSError):
        return read_arrow(record_path(kind, key))
    return None


def recall_all(kind: str) -> Iterator[Record]:
    """Every record of this kind that can be read."""
    return filter(None, (recall(kind, path.stem) for path in _records(kind)))


def remember(kind: str, key: str, table: pa.Table, **notes: Any) -> None:
    """Save a record. An audit goes on without it where the home folder cannot be written to."""
    with suppress(GhostError, OSError):
        path = record_path(kind, key)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_arrow(path, table, classes=[], settings={}, **notes)
        for old in sorted(_records(kind), key=lambda path: path.stat().st_mtime)[:-MOST_RECORDS]:
            old.unlink()


def shared_pictures(first: pa.ChunkedArray, second: pa.ChunkedArray) -> float:
    """The share of the smaller set's distinct pixel hashes that the other set has too."""
    fewer, more = sorted((first.unique(), second.unique()), key=len)
    return pc.is_in(fewer, more).true_count / max(len(fewer), 1)


def _records(kind: str) -> list[Path]:
    with suppress(OSError):
        return sorted(record_path(kind, "any").parent.glob("[!.]*.arrow"))
    return []
