"""Results that outlive an audit, found again by a hash of what they were made from.

Files are only ever added whole or deleted, so any number of audits can share them. Every key
covers this package's code and the installed libraries, so no result outlives what computed it.
Whatever goes wrong here costs only the time to compute a result again.
"""

import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import numpy as np
import pyarrow as pa

from ghost.errors import GhostError
from ghost.files.arrow import read_arrow, to_array, write_arrow
from ghost.files.atomic import atomic
from ghost.files.keys import hash_files, key_of

LIMIT_VARIABLE, USUAL_GIGABYTES = "GHOST_CACHE_GB", 2
MOST_FILES = 2000
SHARD_BYTES = 32 << 20
LARGEST_SHARE = 0.25  # of the limit, for one kind of result from one audit
DAMAGE = GhostError, OSError, KeyError, TypeError, ValueError, pa.ArrowException

_SCHEMA = pa.schema([("key", pa.uint64()), ("value", pa.large_binary())])
_PACKAGES, _CODE = ("ghost", "ghost.kernels"), (".py", ".c", ".h")
_folder: ContextVar[Path | None] = ContextVar("folder", default=None)


def results_folder(root: Path) -> Path:
    """Each user has their own, since it holds pictures."""
    return root / f"results-{_user()}"


@contextmanager
def caching_in(root: Path | None) -> Iterator[None]:
    """During the block, this thread's results are cached under `root`, if there is one."""
    folder = results_folder(root) if root and _limit() else None
    token = _folder.set(folder if folder and _is_private(folder) else None)
    try:
        yield
    finally:
        _folder.reset(token)


def is_caching() -> bool:
    return _folder.get() is not None


class ResultCache:
    """Byte strings of one kind, by uint64 keys. Outside `caching_in` it holds and takes none.

    `kind` is all that the results depend on beside their keys. What is added is saved by the end
    of a `with` block.
    """

    def __init__(self, *kind: Any) -> None:
        self.folder = _folder.get()
        self.kind = key_of(_code_key(), *kind) if self.folder else ""
        self._room = LARGEST_SHARE * _limit() if self.folder else 0
        self._unsaved: dict[int, bytes] = {}
        self._unsaved_bytes = 0
        self._is_sound: dict[Path, bool] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._save()

    @property
    def is_empty(self) -> bool:
        return not self._shards

    def get(self, keys: np.ndarray) -> list[bytes | None]:
        """Return each key's value, or None."""
        found: list[bytes | None] = [None] * len(keys)
        for path, (table, checksum) in self._shards.items():
            saved = to_array(table["key"])
            places = saved.searchsorted(keys).clip(max=len(saved) - 1)
            hits = np.flatnonzero(saved[places] == keys)
            if len(hits) and self._checked(path, table, checksum):
                values = table["value"].take(places[hits]).to_pylist()
                for hit, value in zip(hits.tolist(), values, strict=True):
                    found[hit] = value
        return found

    def add(self, key: int, value: bytes) -> None:
        size = len(value) + 16
        if size <= self._room:
            self._unsaved[int(key)], self._room = value, self._room - size
            self._unsaved_bytes += size
            if self._unsaved_bytes >= SHARD_BYTES:
                self._save()

    def records(
        self, keys: np.ndarray, dtype: np.dtype, compute: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Return a record for each key. `compute` gives those at the places that are not cached."""
        if not self.folder:
            return compute(np.arange(len(keys)))
        found = self.get(keys)
        blank = bytes(dtype.itemsize)
        records = np.frombuffer(bytearray().join(value or blank for value in found), dtype)
        if len(missing := np.flatnonzero([value is None for value in found])):
            records[missing] = compute(missing)
            with self:
                for place in missing.tolist():
                    self.add(keys[place], records[place].tobytes())
        return records

    def restore(self, path: Path) -> bool:
        """Write the file that was kept under this one's name, and return whether there was one."""
        (content,) = self.get(np.array([_name_key(path)], np.uint64))
        if content is not None:
            with atomic(path) as scratch:
                scratch.write_bytes(content)
        return content is not None

    def keep(self, path: Path) -> None:
        """Add a file's content, under its name."""
        if path.stat().st_size <= self._room:
            self.add(_name_key(path), path.read_bytes())

    @cached_property
    def _shards(self) -> dict[Path, tuple[pa.Table, int]]:
        shards = {}
        for path in sorted(self.folder.glob(f"{self.kind}-*.arrow")) if self.folder else ():
            with suppress(*DAMAGE):
                table, notes = read_arrow(path)
                table.validate(full=True)
                if table.schema.equals(_SCHEMA) and len(table) and not table["key"].null_count:
                    shards[path] = table, notes["checksum"]
        return shards

    def _checked(self, path: Path, table: pa.Table, checksum: int) -> bool:
        if path not in self._is_sound:
            self._is_sound[path] = self._checksum(table) == checksum
            with suppress(OSError):
                os.utime(path)  # the files that have gone longest without use are deleted first
        return self._is_sound[path]

    def _checksum(self, table: pa.Table) -> int:
        checksum = zlib.crc32(self.kind.encode())
        for batch in table.to_batches(1024):
            checksum = zlib.crc32(batch["key"].to_numpy().data, checksum)
            for value in batch["value"].fill_null(b"").to_pylist():
                checksum = zlib.crc32(value, checksum ^ len(value) & 0xFFFFFFFF)
        return checksum

    def _save(self) -> None:
        keys, unsaved = sorted(self._unsaved), self._unsaved
        self._unsaved, self._unsaved_bytes = {}, 0
        if keys and self.folder:
            table = pa.table([keys, [unsaved[key] for key in keys]], schema=_SCHEMA)
            path = self.folder / f"{self.kind}-{uuid4().hex}.arrow"
            with suppress(GhostError):  # such as a full disk
                write_arrow(path, table, classes=[], settings={}, checksum=self._checksum(table))
            _trim(self.folder)


def joint_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return a key for each ordered pair of keys."""
    return (first ^ first >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) + second


def _name_key(path: Path) -> int:
    return int(key_of(path.name), 16)


def _trim(folder: Path) -> None:
    """Delete the files that were used longest ago, down to the limits."""
    found = []
    for path in folder.glob("*.arrow"):
        with suppress(OSError):  # another audit has just deleted it
            found.append(((state := path.stat()).st_mtime, state.st_size, path))
    room = _limit()
    for place, (_, size, path) in enumerate(sorted(found, reverse=True)):
        if (room := room - size) < 0 or place >= MOST_FILES:
            with suppress(OSError):
                path.unlink()


def _limit() -> float:
    text = os.environ.get(LIMIT_VARIABLE) or USUAL_GIGABYTES
    with suppress(ValueError):
        if (gigabytes := float(text)) >= 0:
            return gigabytes * 1e9
    raise GhostError(f"${LIMIT_VARIABLE} must be a number of gigabytes, such as 2; it is {text!r}")


def _user() -> int:
    return os.getuid() if hasattr(os, "getuid") else 0


def _is_private(folder: Path) -> bool:
    """Make the folder if need be, and return whether it is closed to everybody else."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        state = folder.lstat()
    except OSError:
        return False
    return os.name == "nt" or (state.st_uid == _user() and not state.st_mode & 0o077)


@cache
def _code_key() -> str:
    roots = (Path(spec.origin).parent for spec in map(find_spec, _PACKAGES) if spec and spec.origin)
    code = sorted(file for root in roots for file in root.rglob("*") if file.suffix in _CODE)
    libraries = {found.name for place in sys.path for found in Path(place).glob("*.dist-info")}
    return key_of(hash_files(code), sorted(libraries), sys.version)
