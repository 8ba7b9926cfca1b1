"""What each value of a set's masks stands for."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ghost.images.mask_files import Raw, channels, runs

UNKNOWN = -2


def spelled(value: int, in_colours: bool) -> str:
    return f"#{value:06x}" if in_colours else str(value)


def border_of(in_colours: bool) -> int:
    """Return the value that is void by custom: 255, which VOC's palette shows as cream."""
    return 0xE0E0C0 if in_colours else 255


def distances(values: np.ndarray, others: np.ndarray, in_colours: bool) -> np.ndarray:
    """Return [values, others]: the largest difference in any channel."""
    if not in_colours:
        return np.abs(values[:, None] - others)
    first, second = (channels(x).astype(np.int16) for x in (values, others))
    return np.abs(first[:, None] - second).max(axis=2)


@dataclass(frozen=True)
class Legend:
    classes: list[str]
    in_colours: bool  # whether its values are colours, or else the numbers in the files
    meanings: dict[int, int]  # each value's class or VOID; the one to paint a class with is first
    reach: int = 0  # how far from a known value a pixel may be, and still count as that
    otherwise: int = UNKNOWN  # the class of any other value
    is_soft: bool = False  # whether thin lines of other values are only the edges between classes
    numbers_objects: bool = False
    is_named: bool = False  # by a table
    how: list[str] = field(default_factory=list)  # what had to be inferred, in words
    warnings: list[str] = field(default_factory=list)

    def values_in(self, raw: Raw, values: np.ndarray) -> np.ndarray:
        """Return a file's values as this legend's. A colour among numbers becomes negative."""
        if self.in_colours:
            return raw.colours_of(values)
        if not raw.is_colour:
            return values
        is_grey = (values >> 8) == (values & 0xFFFF)
        return np.where(is_grey, values & 255, -values)

    def classify(self, raw: Raw) -> np.ndarray:
        """Return the int16 class of each stored pixel, or VOID, or UNKNOWN."""
        found, lengths = runs(raw.values)
        values, places = np.unique(found, return_inverse=True)
        values = self.values_in(raw, values)
        classes = np.array(
            [self.meanings.get(x, self.otherwise) for x in values.tolist()], np.int16
        )
        if self.reach and len(rest := np.flatnonzero((classes == UNKNOWN) & (values >= 0))):
            gaps = distances(values[rest], self._known[0], self.in_colours)
            nearest = self._known[1][gaps.argmin(axis=1)]
            classes[rest] = np.where(gaps.min(axis=1) <= self.reach, nearest, UNKNOWN)
        return np.repeat(classes[places], lengths).reshape(raw.values.shape)

    def value_of(self, number: int) -> int:
        """Return the value that a class is painted with."""
        return next(value for value, meaning in self.meanings.items() if meaning == number)

    @cached_property
    def _known(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([*self.meanings]), np.array([*self.meanings.values()])
