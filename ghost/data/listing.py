"""What a source holds, before any image is decoded."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from ghost.data.columns import NO_SPLIT, Columns
from ghost.data.pixels import Block

_BLOCK_BYTES = 4 << 20
_FILES_PER_BLOCK = 64


@dataclass
class Listing:
    """Every row of a source in the source's order, the unusable ones included."""

    ids: list[str]
    splits: list[str]
    labels: list[str]
    read: Callable[[], Iterable[Block]]  # the images of all rows, a few at a time
    groups: list[str] | None = None
    columns: Columns = field(default_factory=Columns)  # those chosen, given or not
    problems: dict[int, str] = field(default_factory=dict)  # why a row is left out
    warnings: list[str] = field(default_factory=list)
    class_order: list[str] | None = None
    numbered_classes: list[str] | None = None  # what the source's label numbers stand for

    def __post_init__(self) -> None:
        for row, (split, label) in enumerate(zip(self.splits, self.labels, strict=True)):
            if not label.strip():
                self.problems.setdefault(row, "the label is blank")
            elif split == NO_SPLIT:
                self.problems.setdefault(row, "the split is blank")

    def blocks(self) -> Iterator[Block]:
        """The images, with None for a file that need not be opened."""
        start = 0
        for block in self.read():
            if isinstance(block, np.ndarray):
                yield block
            else:
                yield [None if row in self.problems else x for row, x in enumerate(block, start)]
            start += len(block)

    def content_fingerprint(self, block_digests: Iterable[bytes]) -> str:
        """Changes with the rows or their images, but not when the source is copied or touched."""
        digest = hashlib.sha256()
        for column in (self.ids, self.splits, self.labels):
            digest.update(json.dumps(column).encode())
        for block_digest in block_digests:
            digest.update(block_digest)
        return digest.hexdigest()


def positions_in_split(splits: list[str]) -> list[int]:
    counters: dict[str, Iterator[int]] = defaultdict(count)
    return [next(counters[split]) for split in splits]


def numbered_ids(splits: list[str]) -> list[str]:
    return [f"{split}/{i}" for split, i in zip(splits, positions_in_split(splits), strict=True)]


def rows_per_block(bytes_per_row: int) -> int:
    return max(1, _BLOCK_BYTES // max(1, bytes_per_row))


def file_blocks(paths: list[str]) -> Iterator[Block]:
    for start in range(0, len(paths), _FILES_PER_BLOCK):
        yield paths[start : start + _FILES_PER_BLOCK]
