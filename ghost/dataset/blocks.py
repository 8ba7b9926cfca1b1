"""Images are read a few at a time, in blocks."""

from collections.abc import Iterable, Iterator

import numpy as np

from ghost.images.items import Block, Item

BLOCK_BYTES = 4 << 20
FILES_PER_BLOCK = 64


def picked(blocks: Iterable[Block], rows: np.ndarray) -> Iterator[Item]:
    """The images of these rising rows."""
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
    for part, inside in enumerate(np.split(rows, np.searchsorted(rows, starts[1:-1]))):
        if len(inside):
            yield part, inside - starts[part]


def rows_per_block(bytes_per_row: int) -> int:
    return max(1, BLOCK_BYTES // max(1, bytes_per_row))


def file_blocks(paths: list[str]) -> Iterator[Block]:
    for start in range(0, len(paths), FILES_PER_BLOCK):
        yield paths[start : start + FILES_PER_BLOCK]
