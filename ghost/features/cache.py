"""Features that outlive an audit, found again by the pixels they came from.

Files are only ever added, whole and under new names, so any number of jobs can share a cache.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa
from platformdirs import user_cache_path

from ghost.errors import GhostError
from ghost.files.arrow import DamagedFile, from_matrix, read_arrow, to_array, write_arrow

SHARDS = "shard-*.arrow"


@dataclass(frozen=True)
class FeatureCache:
    """The features of one backbone at one size."""

    folder: Path

    @classmethod
    def under(cls, root: Path, key: str) -> "FeatureCache":
        return cls(root / "features" / key)

    def has(self, digests: np.ndarray) -> np.ndarray:
        known = [to_array(shard["digest"]) for shard in self._shards()]
        return np.isin(digests, np.concatenate([digests[:0], *known]))

    def add(self, digests: np.ndarray, features: np.ndarray, **settings: object) -> None:
        table = pa.table({"digest": digests, "features": from_matrix(features.astype(np.float16))})
        path = self.folder / SHARDS.replace("*", uuid4().hex)
        write_arrow(path, table, classes=[], settings=settings)

    def read(self, digests: np.ndarray) -> np.ndarray:
        """float16 [digests, D]."""
        order = np.argsort(digests)
        ordered, found, features = digests[order], np.zeros(len(digests), bool), None
        for shard in self._shards():
            saved, values = to_array(shard["digest"]), to_array(shard["features"])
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

    def _shards(self) -> Iterator[pa.Table]:
        for path in sorted(self.folder.glob(SHARDS)):
            with suppress(DamagedFile):  # its images are computed again
                yield read_arrow(path)[0]


def cache_root(given: str | None) -> Path:
    return Path(given).expanduser() if given else user_cache_path("ghost-loss")


def cached_files(root: Path) -> list[Path]:
    return sorted(root.glob(f"features/*/{SHARDS}"))


def describe(files: list[Path]) -> list[str]:
    images: Counter[str] = Counter()
    for file in files:
        with suppress(DamagedFile):
            table, notes = read_arrow(file)
            images["{backbone} at {side} px".format(**notes["settings"])] += len(table)
    return [f"{name}: {count:,} images" for name, count in images.most_common()]
