"""What a source holds, before any image is decoded."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path

import numpy as np

from ghost.dataset.columns import NO_LABEL, NO_SPLIT, ReadOptions
from ghost.dataset.several import SEVERAL_LABELS, combined_labels
from ghost.errors import GhostError
from ghost.images.intensity import IntensityRanges
from ghost.images.pixels import Block, Item

BLANK_LABEL, NO_CLASS_FOLDER = "the label is blank", "no label: not inside a class folder"
BLOCK_BYTES = 4 << 20
FILES_PER_BLOCK = 64


@dataclass
class Listing:
    """Every row of a source in the source's order, the unusable ones included."""

    ids: list[str]
    splits: list[str]
    labels: list[str]
    read: Callable[[], Iterable[Block]]  # the images of all rows, a few at a time
    groups: list[str] | None = None
    together: list[str] | None = None
    columns: ReadOptions = field(default_factory=ReadOptions)  # those chosen, given or not
    problems: dict[int, str] = field(default_factory=dict)  # why a row is left out
    warnings: list[str] = field(default_factory=list)
    class_order: list[str] | None = None
    numbered_classes: list[str] | None = None  # what the source's label numbers stand for
    files: list[str] | None = None  # where each image is a file of its own
    pick: Callable[[np.ndarray], Iterator[Item]] | None = None  # `items`, without reading all
    own_columns: dict[str, list[str]] = field(default_factory=dict)  # those that no role takes
    boxes: np.ndarray | None = None  # [rows, 4] as annotated, if the rows are boxes
    understood: str = ""  # how the source was read, in words
    intensity_ranges: IntensityRanges = field(
        default_factory=dict
    )  # once the images have been surveyed

    def __post_init__(self) -> None:
        for row, (split, label) in enumerate(zip(self.splits, self.labels, strict=True)):
            if not label.strip():
                self.problems.setdefault(row, BLANK_LABEL)
            elif split == NO_SPLIT:
                self.problems.setdefault(row, "the split is blank")

    def leave_out_combined_labels(self, path: Path) -> None:
        combined = combined_labels(set(self.labels))
        rows = [row for row, label in enumerate(self.labels) if label in combined]
        if len(rows) > len(self.labels) / 2:
            raise GhostError(
                f"{path} has labels such as {self.labels[rows[0]]!r}, but {SEVERAL_LABELS}"
            )
        self.problems |= dict.fromkeys(rows, SEVERAL_LABELS)

    def unlabelled(self) -> tuple[np.ndarray, "Listing"]:
        """The rows that lack nothing but a label, and a listing of them alone."""
        rows = np.array(
            [
                r
                for r, why in sorted(self.problems.items())
                if why in (BLANK_LABEL, NO_CLASS_FOLDER)
            ],
            np.intp,
        )

        def read() -> Iterator[Block]:
            items = self.items(rows)
            while block := list(islice(items, FILES_PER_BLOCK)):
                yield np.stack(block) if isinstance(block[0], np.ndarray) else block  # type: ignore[arg-type]

        ids, files = ([own[row] for row in rows] if own else [] for own in (self.ids, self.files))
        return rows, Listing(
            ids,
            ["train"] * len(ids),
            [NO_LABEL] * len(ids),
            read,
            files=files,
            intensity_ranges=self.intensity_ranges,
        )

    def blocks(self) -> Iterator[Block]:
        """The images, with None for a file that need not be opened."""
        start = 0
        for block in self.read():
            if isinstance(block, np.ndarray):
                yield block
            else:
                yield [None if row in self.problems else x for row, x in enumerate(block, start)]
            start += len(block)

    def items(self, rows: np.ndarray) -> Iterator[Item]:
        """The images of these rows, which must rise."""
        return self.pick(rows) if self.pick else picked(self.read(), rows)

    def content_fingerprint(self, block_digests: Iterable[bytes]) -> str:
        """Changes with the rows or their images, but not when the source is copied or touched."""
        digest = hashlib.sha256()
        for column in (self.ids, self.splits, self.labels):
            digest.update(json.dumps(column).encode())
        for block_digest in block_digests:
            digest.update(block_digest)
        return digest.hexdigest()


def picked(blocks: Iterable[Block], rows: np.ndarray) -> Iterator[Item]:
    start = 0
    for block in blocks:
        first, last = np.searchsorted(rows, (start, start + len(block)))
        yield from (block[row - start] for row in rows[first:last].tolist())
        if last == len(rows):
            return
        start += len(block)


def spread(rows: np.ndarray, sizes: list[int]) -> Iterator[tuple[int, np.ndarray]]:
    """Each part, of these sizes, that holds some of the rising rows; and their places in it."""
    starts = np.cumsum([0, *sizes])
    for part, own in enumerate(np.split(rows, np.searchsorted(rows, starts[1:-1]))):
        if len(own):
            yield part, own - starts[part]


def positions_in_split(splits: list[str]) -> list[int]:
    counters: dict[str, Iterator[int]] = defaultdict(count)
    return [next(counters[split]) for split in splits]


def numbered_ids(splits: list[str]) -> list[str]:
    return [f"{split}/{i}" for split, i in zip(splits, positions_in_split(splits), strict=True)]


def rows_per_block(bytes_per_row: int) -> int:
    return max(1, BLOCK_BYTES // max(1, bytes_per_row))


def file_blocks(paths: list[str]) -> Iterator[Block]:
    for start in range(0, len(paths), FILES_PER_BLOCK):
        yield paths[start : start + FILES_PER_BLOCK]
