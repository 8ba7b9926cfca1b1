"""Which rows may speak for which. Copies and rows that belong together never do for each other."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np

from ghost.analysis.examples import Examples
from ghost.analysis.neighbours import Vectors
from ghost.dataset.components import joined
from ghost.files.matrix import blocks

FOLDS = 5


def merged(groups: np.ndarray, others: np.ndarray | None) -> np.ndarray:
    """Rows that share a number in either share one in the result. -1 is shared with none."""
    if others is None:
        return groups
    links = []
    for numbers in (groups, others):
        rows = np.flatnonzero(numbers >= 0)
        _, first, each = np.unique(numbers[rows], return_index=True, return_inverse=True)
        links.append(np.stack([rows, rows[first[each]]], axis=1))
    return joined(len(groups), np.concatenate(links))


@dataclass(frozen=True)
class Folds:
    order: np.ndarray  # all rows, in a shuffle that the order they came in cannot change
    first: np.ndarray  # for each row, the one that stands for all with the very same input
    pictures: np.ndarray  # a number that copies share
    groups: np.ndarray  # a number that all share which are held out as one
    reference_rows: np.ndarray  # the rows whose labels are evidence, in `order`: copies count once
    of: np.ndarray  # each row's fold; -1 if its group has no reference row

    @classmethod
    def find(cls, inputs: Vectors, examples: Examples) -> "Folds":
        digests = np.empty(len(inputs), "<u8")
        for block in blocks(len(inputs), 4096):
            rows = np.ascontiguousarray(inputs[block])
            hashes = b"".join(blake2b(row, digest_size=8).digest() for row in rows)
            digests[block] = np.frombuffer(hashes, "<u8")
        order = np.lexsort((examples.labels, ~examples.verified, ~examples.is_evidence, digests))
        first = order[np.searchsorted(digests[order], digests)]
        pictures = merged(first, examples.copies)
        groups = merged(pictures, examples.together)
        eligible = order[(first[order] == order) & examples.is_evidence[order]]
        # Once for each label, since a mirror image can truly be of another class.
        reference_rows = _first_of_each(eligible, pictures * examples.classes + examples.labels)
        leaders = _first_of_each(reference_rows, groups)
        folds = np.full(len(inputs), -1)
        # Dealt out class by class, so that each is spread evenly, whatever the classes are called.
        _, met, of = np.unique(examples.labels[leaders], return_index=True, return_inverse=True)
        folds[groups[leaders]] = np.argsort(np.argsort(met[of], kind="stable")) % FOLDS
        return cls(order, first, pictures, groups, reference_rows, folds[groups])

    def once_each(self, labels: np.ndarray) -> np.ndarray:
        """In `order`, the rows that do not repeat an earlier one's picture and label."""
        return _first_of_each(self.order, self.pictures * (labels.max() + 1) + labels)

    @cached_property
    def group_sizes(self) -> np.ndarray:
        """The number of reference rows in each group."""
        return np.bincount(self.groups[self.reference_rows], minlength=len(self.groups))

    def reference_rows_of(self, groups: np.ndarray) -> list[np.ndarray]:
        members, ends = self._by_group
        return [members[ends[g] - self.group_sizes[g] : ends[g]] for g in groups]

    @cached_property
    def _by_group(self) -> tuple[np.ndarray, np.ndarray]:
        by_group = np.argsort(self.groups[self.reference_rows], kind="stable")
        return self.reference_rows[by_group], self.group_sizes.cumsum()

    def by_group(self) -> np.ndarray:
        """`order`, but with each group in one run."""
        _, met, of = np.unique(self.groups[self.order], return_index=True, return_inverse=True)
        return self.order[np.argsort(met[of], kind="stable")]


def _first_of_each(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return rows[np.sort(np.unique(keys[rows], return_index=True)[1])]
