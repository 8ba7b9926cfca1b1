"""Taking charge of a result folder, without harm to anything else."""

import gc
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ghost.errors import GhostError
from ghost.files.arrow import DamagedFile, read_arrow
from ghost.files.atomic import PARTIAL
from ghost.formats.source import Source
from ghost.results import layout
from ghost.results.guard import require_audit_folder

LOCK = layout.LOCKS / "audit.lock"


@contextmanager
def claimed(
    folder: Path, source: Source | None, other_inputs: Iterable[str | None]
) -> Iterator[None]:
    """For this audit alone. The lock ends with its process, so none is ever left behind."""
    require_audit_folder(folder, source, other_inputs)
    if os.name == "nt":
        gc.collect()  # an earlier call's garbage may map a file, which Windows cannot then replace
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise GhostError(
            f"another audit is running in {folder}; wait for it, or choose another --out"
        ) from None
    try:
        for result in (layout.INDEX, layout.AUDIT):
            with suppress(DamagedFile):
                read_arrow(folder / result)  # refuses a newer format
        _remove_partial_files(folder)
        yield
    finally:
        lock.release()


def _remove_partial_files(folder: Path) -> None:
    for place in ("", f"{layout.WORK}/**/", f"{layout.RUNS}/*/"):
        for leftover in folder.glob(f"{place}{PARTIAL}*"):
            leftover.unlink()
