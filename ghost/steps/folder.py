"""Taking charge of a result folder, without harm to anything else."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ghost.errors import GhostError
from ghost.files.arrow import DamagedFile, read_arrow
from ghost.files.atomic import PARTIAL
from ghost.formats.source import Source
from ghost.results import layout

LOCK = layout.LOCKS / "audit.lock"


@contextmanager
def claimed(folder: Path, source: Source | None, other_inputs: list[str | None]) -> Iterator[None]:
    """For this audit alone. The lock ends with its process, so none is ever left behind."""
    _refuse_to_write_over(folder, source, other_inputs)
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


def _refuse_to_write_over(folder: Path, source: Source | None, inputs: list[str | None]) -> None:
    if source:
        source.refuse_inside(folder)
    if folder.exists() and not folder.is_dir():
        raise GhostError(f"{folder} is a file; --out names a folder")
    ours = [
        folder.resolve() / name for name in (*layout.RESULTS, layout.WORK, layout.RUNS, layout.LOGS)
    ]
    location = source.location if source and source.path.is_absolute() else None
    for given in filter(None, (location, *inputs)):
        if any(map(Path(given).resolve().is_relative_to, ours)):
            raise GhostError(f"the results would overwrite {given}; choose an --out elsewhere")
    is_ours = any(
        (folder / mark).exists()
        for mark in (layout.AUDIT, layout.INDEX, layout.FETCHED, layout.CONFIG, layout.LOCKS)
    )
    if not is_ours and (taken := [path.name for path in ours if path.exists()]):
        raise GhostError(
            f"{folder} is not an audit's folder, but has its own {', '.join(taken)}; "
            "choose an --out elsewhere"
        )


def _remove_partial_files(folder: Path) -> None:
    for place in ("", f"{layout.WORK}/**/", f"{layout.RUNS}/*/"):
        for leftover in folder.glob(f"{place}{PARTIAL}*"):
            leftover.unlink()
