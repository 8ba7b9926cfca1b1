"""Counts which values a set's masks hold, so that their meaning can be told."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ghost.images.mask_files import Raw

_MOST_VALUES = 4096  # of one mask; the rest are the noise of a lossy file
_STEP = 2  # pixels, between those that are compared


class Seen(NamedTuple):
    """The values of one mask."""

    values: np.ndarray
    colours: np.ndarray  # what each looks like
    pixels: np.ndarray
    solid: np.ndarray  # how many of them lie inside a patch of their own value
    is_colour: bool
    has_palette: bool
    is_lossy: bool
    size: tuple[int, int]


def is_solid(values: np.ndarray) -> np.ndarray:
    """Return where a pixel is like those to its right and below, as none of a soft edge is."""
    height, width = values.shape
    solid = np.ones(values.shape, bool)
    if min(height, width) > 4 * _STEP:  # a tiny mask has no room for a soft edge
        inner = solid[:-_STEP, :-_STEP]
        for down, across in ((0, _STEP), (_STEP, 0), (1, 1), (_STEP, _STEP)):
            other = values[down : height - _STEP + down, across : width - _STEP + across]
            inner &= values[:-_STEP, :-_STEP] == other
        solid[-_STEP:], solid[:, -_STEP:] = False, False
    return solid


def look_at(raw: Raw) -> Seen:
    """Count the values of one mask."""
    flat, inner = raw.values.ravel(), is_solid(raw.values).ravel()
    starts = np.flatnonzero(np.r_[True, (flat[1:] != flat[:-1]) | (inner[1:] != inner[:-1])])
    lengths = np.diff(starts, append=len(flat))
    values, places = np.unique(flat[starts], return_inverse=True)
    pixels, solid = (
        np.bincount(places, x, len(values)) for x in (lengths, lengths * inner[starts])
    )
    kept = np.sort(np.argsort(-pixels)[:_MOST_VALUES])
    values = values[kept]
    size = raw.values.shape[::-1]
    return Seen(
        *(values, raw.colours_of(values), pixels[kept], solid[kept]),
        *(raw.is_colour, raw.palette is not None, raw.is_lossy),
        size[::-1] if (raw.orientation or 0) > 4 else size,
    )


@dataclass
class Tally:
    """By value, over all the masks."""

    pixels: Counter[int] = field(default_factory=Counter)
    solid: Counter[int] = field(default_factory=Counter)
    masks: Counter[int] = field(default_factory=Counter)

    def add(self, values: np.ndarray, seen: Seen) -> None:
        counts = seen.pixels.astype(int).tolist(), seen.solid.astype(int).tolist()
        for value, pixels, solid in zip(values.tolist(), *counts, strict=True):
            if solid or not (seen.is_lossy and seen.is_colour):
                self.pixels[value] += pixels
                self.solid[value] += solid
                self.masks[value] += 1


@dataclass
class Survey:
    numbers: Tally = field(default_factory=Tally)
    colours: Tally = field(default_factory=Tally)
    count: int = 0
    in_colour: int = 0  # masks with three channels that differ
    lossy: int = 0
    palette: dict[int, int] = field(default_factory=dict)
    palettes_differ: bool = False
    # The highest value of each mask that holds 0, 1, 2... with no gap; -1 for another mask.
    highest: Counter[int] = field(default_factory=Counter)
    alone: Counter[int] = field(default_factory=Counter)  # masks that have only this value and 0

    def add(self, seen: Seen) -> None:
        self.count += 1
        self.in_colour += seen.is_colour
        self.lossy += seen.is_lossy
        self.colours.add(seen.colours, seen)
        if seen.is_colour:
            return
        self.numbers.add(seen.values, seen)
        values = seen.values.tolist()
        if seen.has_palette:
            for value, colour in zip(values, seen.colours.tolist(), strict=True):
                self.palettes_differ |= self.palette.setdefault(value, colour) != colour
        if len(marked := [value for value in values if value]) == 1:
            self.alone[marked[0]] += 1
        if counted := [value for value in values if value not in (0, 255)]:
            self.highest[
                counted[-1] if counted[-1] <= len(counted) + (counted[-1] > 255) else -1
            ] += 1
