"""The pictures of a set, as the checks read them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ghost.checks.resample import blurred, greys
from ghost.files.cache import ResultCache

THUMBNAIL_SIDE = 32
SMALL_SIDE, LARGEST_SIDE = 64, 128


@dataclass(frozen=True)
class Pictures:
    """All are uint8 [rows, side, side, 1 or 3], squashed to a square."""

    small: np.ndarray  # quick to read
    large: Callable[[np.ndarray], np.ndarray]  # of some rows; it may have to decode them
    side: int  # of the large ones
    digests: np.ndarray  # equal for identical pictures
    keys: np.ndarray | None = None  # with these, what is found of a picture may be cached

    def __len__(self) -> int:
        return len(self.digests)

    def cache(self, what: str) -> ResultCache:
        return ResultCache(what, self.side, self.small.shape[1:])

    def thumbnails(self, rows: np.ndarray) -> np.ndarray:
        return _at_most(greys(self.small[rows]), THUMBNAIL_SIDE)


def at_most_detail(stack: np.ndarray) -> np.ndarray:
    """No larger than the side for which the checks' constants were chosen."""
    return _at_most(stack, LARGEST_SIDE)


def _at_most(stack: np.ndarray, side: int) -> np.ndarray:
    return blurred(stack, 0.4, side) if stack.shape[-1] > side else stack
