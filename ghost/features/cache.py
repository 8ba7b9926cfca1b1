"""Features that outlive an audit, found again by the pixels they came from.

Files are only ever added, whole and under new names, so any number of jobs can share a cache.
"""

import os
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

import numpy as np
import pyarrow as pa
from platformdirs import user_cache_path

from ghost.errors import GhostError
from ghost.files.arrow import from_matrix, read_arrow, to_array, write_arrow

SHARDS = "shard-*.arrow"
DAMAGE = GhostError, KeyError, TypeError, ValueError, pa.ArrowException


@dataclass(frozen=True)
class FeatureCache:
    """The features of one backbone at one size. A shard that fails its checksum counts as lost."""

    folder: Path
    read_only: Path | None = None  # a shared cache that is read too, but takes no new features

    @classmethod
    def open(cls, key: str, shared: Path | None, private: Path) -> "FeatureCache":
        """The cache under the `shared` root, or under `private` if that cannot be written to."""
        fallback = private / "features" / key
        if shared is None:
            return cls(fallback)
        folder = shared / "features" / key
        return cls(folder) if takes_files(folder) else cls(fallback, folder)

    def has(self, digests: np.ndarray) -> np.ndarray:
        """Whether it holds sound features for each of these pixel digests."""
        known = [saved for saved, _ in self._shards(digests)]
        return np.isin(digests, np.concatenate([digests[:0], *known]))

    def add(self, digests: np.ndarray, features: np.ndarray, **settings: object) -> None:
        """Save features [digests, D] as a new shard. `settings` say what made them."""
        values = features.astype(np.float16)
        table = pa.table({"digest": digests, "features": from_matrix(values)})
        path = self.folder / SHARDS.replace("*", uuid4().hex)
        checksum = self._checksum(digests, values)
        write_arrow(path, table, classes=[], settings=settings, checksum=checksum)

    def read(self, digests: np.ndarray) -> np.ndarray:
        """float16 [digests, D]."""
        order = np.argsort(digests)
        ordered, found, features = digests[order], np.zeros(len(digests), bool), None
        for saved, values in self._shards(digests):
            if features is None:
                features = np.empty((len(digests), values.shape[1]), np.float16)
            first, last = (np.searchsorted(ordered, saved, side) for side in ("left", "right"))
            counts = last - first  # a picture may stand in many rows
            sources = np.repeat(np.arange(len(saved)), counts)
            rows = order[np.arange(len(sources)) + np.repeat(last - counts.cumsum(), counts)]
            features[rows], found[rows] = values[sources], True
        if features is None or not found.all():
            raise GhostError(f"features went missing from {self.folder}; run the command again")
        return features

    def _shards(self, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The digests and features of each sound shard that holds any of the wanted digests."""
        wanted = np.sort(wanted)
        folders = filter(None, (self.folder, self.read_only))
        for path in [path for folder in folders for path in _shards_in(folder)]:
            with suppress(*DAMAGE):  # its images are computed again
                table, notes = read_arrow(path)
                table.validate()
                saved, values = to_array(table["digest"]), to_array(table["features"])
                if (wanted.searchsorted(saved) == wanted.searchsorted(saved, "right")).all():
                    continue
                if notes["checksum"] == self._checksum(saved, values):
                    yield saved, values

    def _checksum(self, digests: np.ndarray, values: np.ndarray) -> int:
        """It covers the folder's name, which stands for the backbone that made the values."""
        checksum = zlib.crc32(f"{self.folder.name} {values.dtype} {values.shape}".encode())
        for array in (digests, values):
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
        return checksum


def takes_files(folder: Path) -> bool:
    """Whether files can be made in the folder, which is itself made if need be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _shards_in(folder: Path) -> list[Path]:
    return sorted(folder.glob(SHARDS)) if os.access(folder, os.R_OK) else []


def cache_root(setting: str | None) -> Path:
    return Path(setting).expanduser() if setting else user_cache_path("ghost-loss")


def cached_files(root: Path) -> list[Path]:
    return sorted(root.glob(f"features/*/{SHARDS}"))


def describe(files: list[Path]) -> list[str]:
    images: Counter[str] = Counter()
    for file in files:
        with suppress(*DAMAGE):
            table, notes = read_arrow(file)
            images["{backbone} at {side} px".format(**notes["settings"])] += len(table)
    return [f"{name}: {count:,} images" for name, count in images.most_common()]
