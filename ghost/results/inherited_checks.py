"""A spot check that a corrected copy inherits: which labels it holds for, and where it is kept."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from ghost.analysis.spot_check import InheritedCheck
from ghost.errors import GhostError
from ghost.files.atomic import write_text
from ghost.results import layout
from ghost.results.rows import split_names
from ghost.results.store import Store

INHERITED = layout.WORK / "inherited_spot_check.json"


class SplitCheck(BaseModel):
    labels: str  # the fingerprint of the split that it holds for
    check: InheritedCheck


_BY_SPLIT = TypeAdapter(dict[str, SplitCheck])


def labels_fingerprint(digests: np.ndarray, labels: Iterable[str]) -> str:
    """Return a hash of which whole images have which labels, in whatever order and file names."""
    hashes = np.array([2 * zlib.crc32(label.encode()) + 1 for label in labels], np.uint64)
    return f"{len(hashes)}-{int((digests * hashes).sum(dtype=np.uint64)):016x}"


def write_checks(path: Path, checks: dict[str, SplitCheck]) -> None:
    """Write the spot checks of some splits, by the splits' names."""
    write_text(path, _BY_SPLIT.dump_json(checks).decode())


def read_checks(path: Path) -> dict[str, SplitCheck]:
    """Return what `write_checks` wrote, or nothing if there is no such file."""
    try:
        return _BY_SPLIT.validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError:
        raise GhostError(f"{path} is damaged; remove it, and only a spot check is lost") from None


def inherited_checks(store: Store) -> dict[int, InheritedCheck]:
    """Return those that the audit has taken over, by the number of the split."""
    if not (checks := read_checks(store.folder / INHERITED)):
        return {}
    return {n: checks[name].check for n, name in enumerate(split_names(store)) if name in checks}
