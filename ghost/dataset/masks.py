"""The masks of a data set, whatever form they have in the source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

VOID = -1  # the class number of a pixel that has no class
BACKGROUND = "background"
VOID_NAMES = ("void", "unlabeled", "unlabelled", "ignore", "ignored", "ignoreregions")


class Mask(NamedTuple):
    """An image's mask, and what is wrong with it."""

    pixels: np.ndarray | None  # int16 class numbers over the upright image; None if unusable
    problem: str | None = None  # no_mask, mask_size or unknown_colours
    remark: str | None = None  # the problem, in a sentence


class MaskReading(NamedTuple):
    """How a set's masks were understood."""

    classes: list[str]
    background: int | None  # the class that stands for no object, if one is known to
    description: str
    warnings: list[str]


class MaskSet(ABC):
    """The masks of a Dataset's images. Nothing is decoded until it is asked for."""

    are_outlines = False  # whether they are drawn from the polygons or run lengths of objects

    @abstractmethod
    def reading(self, cores: int = 1) -> MaskReading:
        """Return the classes, which the first call may have to look at every mask for."""

    @abstractmethod
    def read(self, rows: np.ndarray, cores: int = 1) -> Iterator[Mask]:
        """Yield the masks of these rising rows of the images."""

    @abstractmethod
    def digests(self) -> list[bytes]:
        """Return a digest of each image's mask as the source holds it."""

    @abstractmethod
    def names(self) -> list[str]:
        """Return the file that holds each image's mask, or '' where there is none."""

    def fingerprint_parts(self) -> list[bytes]:
        """Return all that decides what `read` gives, beside the images and the options."""
        return self.digests()

    def read_as(self, original: "MaskSet") -> None:  # noqa: B027
        """Take the values of this copy to mean what they do in the set that it was made from."""

    @abstractmethod
    def agrees(self, row: int, meant: np.ndarray, found: np.ndarray, painted: np.ndarray) -> bool:
        """Return whether a copy's mask is as near to what was meant as the form allows."""
