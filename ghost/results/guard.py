"""The guard of every `--out`: a command replaces only its own results, and stays out of sources."""

from collections.abc import Iterable
from pathlib import Path

from ghost.errors import GhostError
from ghost.files.arrow import DamagedFile, read_arrow
from ghost.files.fresh import refuse_existing
from ghost.formats.source import Source, refuse_inside
from ghost.results import layout
from ghost.results.store import Store

AUDIT_MARKS = (layout.AUDIT, layout.INDEX, layout.FETCHED, layout.CONFIG, layout.LOCKS)
FIRST_LOGS = ("fetch.log", "decode.log")  # Snakemake opens them before the folder has a mark


def require_new(out: Path, *audits: Path) -> None:
    """Refuse an `out` that exists, or that lies in the source of one of these audits."""
    refuse_existing(out)
    for folder in audits:
        refuse_inside(Path(Store.open(folder).notes["source"]["location"]), out)


def require_benchmark_folder(out: Path, name: str) -> None:
    """Refuse to write over files called `name`, unless an earlier run of this benchmark did."""
    _require_folder(out)
    try:
        read_arrow(out / f"{name}.arrow")
    except DamagedFile:
        for suffix in ("arrow", "csv", "png"):
            refuse_existing(out / f"{name}.{suffix}")


def require_audit_folder(
    folder: Path, source: Source | None, inputs: Iterable[str | None] = ()
) -> None:
    """Refuse a folder in which an audit would write over its own inputs, or somebody's files."""
    if source:
        source.refuse_inside(folder)
    _require_folder(folder)
    names = (*layout.RESULTS, *layout.ANSWER_TABLES, layout.WORK, layout.RUNS, layout.LOGS)
    results = [folder.resolve() / name for name in names]
    location = source.location if source and source.path.is_absolute() else None
    for path in filter(None, (location, *inputs)):
        if any(map(Path(path).resolve().is_relative_to, results)):
            raise GhostError(f"the results would overwrite {path}; choose an --out elsewhere")
    if any((folder / mark).exists() for mark in AUDIT_MARKS):
        return
    if taken := [path.name for path in results if _holds_something(path)]:
        raise GhostError(
            f"{folder} is not an audit's folder, but has its own {', '.join(taken)}; "
            "choose an --out elsewhere"
        )


def _require_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise GhostError(f"{out} is a file; --out names a folder")


def _holds_something(path: Path) -> bool:
    if path.is_dir():
        return any(entry.name not in FIRST_LOGS for entry in path.iterdir())
    return path.exists()
