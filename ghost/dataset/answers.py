"""Several people's answers for the images of a set."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NOBODY = -1  # as an annotator: the answer is known, but not who gave it
# An image's answers in a table. An annotator who is not known is ''.
CELLS = pa.list_(pa.struct({"annotator": pa.string(), "label": pa.string(), "votes": pa.int64()}))


class Tally(NamedTuple):
    """The votes for each class that an image was given, by image, and then the most votes first."""

    image: np.ndarray
    label: np.ndarray
    votes: np.ndarray
    place: np.ndarray  # 0 for the image's leading class


@dataclass(frozen=True)
class Answers:
    """The arrays have an entry for each answer, and are sorted by image."""

    image: np.ndarray
    annotator: np.ndarray  # a position in `annotators`, or NOBODY
    label: np.ndarray  # a position in `classes`
    count: np.ndarray  # over 1 where the entry is a count of votes
    images: int
    classes: list[str]
    annotators: list[str]

    @classmethod
    def of(cls, cells: pa.Array, classes: list[str]) -> "Answers":
        """From a column of the type `CELLS`."""
        annotator, label, count = cells.flatten().flatten()
        people = annotator.filter(pc.not_equal(annotator, "")).unique().sort()
        numbers = (
            pc.list_parent_indices(cells),
            pc.index_in(annotator, people).fill_null(NOBODY),
            pc.index_in(label, pa.array(classes, pa.string())),
            count,
        )
        arrays = (values.to_numpy().astype(np.int64) for values in numbers)
        return cls(*arrays, images=len(cells), classes=classes, annotators=people.to_pylist())  # type: ignore[misc]

    @cached_property
    def totals(self) -> np.ndarray:
        """How many answers each image has."""
        return np.bincount(self.image, self.count, self.images).astype(np.int64)

    @cached_property
    def tally(self) -> Tally:
        cells, of = np.unique(self.image * len(self.classes) + self.label, return_inverse=True)
        image, label = np.divmod(cells, len(self.classes))
        votes = np.bincount(of, self.count, len(cells)).astype(np.int64)
        order = np.lexsort((-votes, image))
        place = np.arange(len(image)) - np.searchsorted(image, image)
        return Tally(image, label[order], votes[order], place)

    def placed(self, place: int) -> tuple[np.ndarray, np.ndarray]:
        """Each image's class in this place and its votes; or -1 and 0."""
        labels, votes = np.full(self.images, -1), np.zeros(self.images, np.int64)
        at = self.tally.place == place
        images = self.tally.image[at]
        labels[images], votes[images] = self.tally.label[at], self.tally.votes[at]
        return labels, votes

    @property
    def is_tied(self) -> np.ndarray:
        return (self.placed(0)[1] == self.placed(1)[1]) & (self.totals > 0)

    def votes_for(self, labels: np.ndarray) -> np.ndarray:
        """How many each image has for the class given for it."""
        votes = self.count * (self.label == labels[self.image])
        return np.bincount(self.image, votes, self.images).astype(np.int64)

    def described(self) -> list[str]:
        """Each image's votes, as in 'cat: 2; dog: 1'."""
        parts: list[list[str]] = [[] for _ in range(self.images)]
        for image, label, votes, _ in zip(*(values.tolist() for values in self.tally), strict=True):
            parts[image].append(f"{self.classes[label]}: {votes}")
        return [*map("; ".join, parts)]

    def majority(self, lots: np.ndarray) -> np.ndarray:
        """Each image's class with the most votes, or -1 if it has no answer.

        A tie is settled by the image's lot, a whole number, so that no class is favoured.
        """
        tally, most = self.tally, self.placed(0)[1]
        tied = np.bincount(tally.image, tally.votes == most[tally.image], self.images).astype(int)
        wins = tally.place == (lots % tied.clip(min=1))[tally.image]
        labels = np.full(self.images, -1)
        labels[tally.image[wins]] = tally.label[wins]
        return labels
