"""The groups of copies and of related images, as rows of the page's table."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa

from ghost.checks.grouping import members
from ghost.checks.spares import ranked_groups
from ghost.presentation.scenes import Scenes
from ghost.results.copies import ImageGroups, saved_groups
from ghost.results.readers import taken_decisions
from ghost.results.store import Store


@dataclass(frozen=True)
class PageGroups:
    """Groups with different labels come first, then leaks. In each, the best to keep is first.

    In a set of boxes they are of the rows of whole images, which follow the store's.
    """

    copies: list[np.ndarray]
    related: list[np.ndarray]  # those that hold more than the copies of one picture
    is_disputed: np.ndarray  # for each row, up to the last that can be in a group
    is_train: np.ndarray

    @classmethod
    def of(
        cls, store: Store, audit: pa.Table, has_related: bool, scenes: Scenes | None
    ) -> "PageGroups":
        """`audit` has a row for each of the store's."""
        is_disputed, is_train = np.zeros(len(store), bool), store.is_train
        copies, related = ranked_groups(audit, store.sizes), []
        if has_related and (store.has_boxes or store.has_masks):
            images = ImageGroups.of(store, taken_decisions(store))
            copies, is_disputed = images.ranked(audit), images.disputed
            related = _beyond_copies(members(images.related), images.copies)
        elif has_related:
            of_copies, numbers = saved_groups(store)
            column = pa.array(numbers, mask=numbers < 0)
            table = audit.drop_columns("copy_group").append_column("copy_group", column)
            related = _beyond_copies(ranked_groups(table, store.sizes), of_copies)
        elif store.has_boxes and scenes:  # the audit table has its image's group for each box
            copies = [np.unique(scenes.of_rows[rows]) for rows in copies]
            is_disputed = np.zeros(len(scenes), bool)
        if not store.has_boxes and not store.has_masks:
            for rows in copies:
                is_disputed[rows] = len(store.index["label"].take(rows).unique()) > 1
        first = 0
        if store.has_boxes and scenes:
            first, is_train = len(store), scenes.index["split"].to_numpy() == "train"
        copies, related = (
            [first + r for r in groups if len(r) > 1] for groups in (copies, related)
        )
        found = cls(copies, related, np.pad(is_disputed, (first, 0)), np.pad(is_train, (first, 0)))
        for groups in (found.copies, found.related):
            groups.sort(
                key=lambda rows: (not found.is_disputed[rows[0]], not found.leaks(rows), -len(rows))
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


def _beyond_copies(related: list[np.ndarray], copies: np.ndarray) -> list[np.ndarray]:
    return [rows for rows in related if copies[rows[0]] < 0 or np.ptp(copies[rows])]
