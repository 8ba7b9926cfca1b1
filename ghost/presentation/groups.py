"""The groups of copies and of related images, as rows of the page's table."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa

from ghost.checks.spares import ranked_groups
from ghost.results.copies import ImageGroups, saved_groups
from ghost.results.readers import taken_decisions
from ghost.results.store import Store


@dataclass(frozen=True)
class PageGroups:
    """Groups with different labels come first, then leaks. In each, the best to keep is first."""

    copies: list[np.ndarray]
    related: list[np.ndarray]  # those that hold more than the copies of one picture
    is_disputed: np.ndarray  # for each row
    is_train: np.ndarray
    are_of_scenes: bool  # whether each row is a box that stands for its whole image

    @classmethod
    def of(cls, store: Store, audit: pa.Table, has_related: bool) -> "PageGroups":
        """`audit` has a row for each of the store's."""
        copies, related = _ranked(store, audit), []
        if has_related:
            of_copies, numbers = saved_groups(store)
            column = pa.array(numbers, mask=numbers < 0)
            related = _ranked(
                store, audit.drop_columns("copy_group").append_column("copy_group", column)
            )
            related = [
                rows for rows in related if of_copies[rows[0]] < 0 or np.ptp(of_copies[rows])
            ]
        is_disputed = np.zeros(len(store), bool)
        if are_of_scenes := store.has_boxes and has_related:
            images = ImageGroups.of(store, taken_decisions(store))
            is_disputed = images.disputed[images.of_rows]
        else:
            for rows in copies:
                is_disputed[rows] = len(store.index["label"].take(rows).unique()) > 1
        found = cls(copies, related, is_disputed, store.is_train, are_of_scenes)
        for groups in (copies, related):
            groups.sort(
                key=lambda rows: (not is_disputed[rows[0]], not found.leaks(rows), -len(rows))
            )
        return found

    def leaks(self, rows: np.ndarray) -> bool:
        return len(set(self.is_train[rows])) > 1

    def examples(self, problem: str, count: int) -> np.ndarray:
        """Pairs of rows that show a kind of problem; none if it is not about groups."""
        groups = {
            "conflicts": (rows for rows in self.copies if self.is_disputed[rows[0]]),
            "copies": (rows for rows in self.copies if not self.is_disputed[rows[0]]),
            "leaks": filter(self.leaks, self.copies),
            "related": filter(self.leaks, self.related),
        }
        return joined([rows[[0, -1]] for rows in islice(groups.get(problem, ()), count // 2)])


def joined(groups: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.arange(0), *groups])


def _ranked(store: Store, audit: pa.Table) -> list[np.ndarray]:
    groups = ranked_groups(audit, store.sizes)
    if store.has_boxes:  # a group is of whole images, and one box stands for each
        groups = [rows[np.unique(store.scenes[rows], return_index=True)[1]] for rows in groups]
    return [rows for rows in groups if len(rows) > 1]
