"""The order in which the stages see the images, and the part each image plays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ghost.data.store import Store
from ghost.training.recipe import FOLDS

MOST_PLANTED = 200


@dataclass(frozen=True)
class Rows:
    """Training images first, sorted by their pixels' digest.

    That is a shuffle which neither file names nor the source's order can change.
    """

    order: np.ndarray  # the store's row at each position
    labels: np.ndarray
    train: int
    classes: int

    @classmethod
    def of(cls, store: Store) -> "Rows":
        order = np.lexsort((store.labels, store.digests, ~store.is_train))
        return cls(order, store.labels[order], int(store.is_train.sum()), len(store.classes))

    def __len__(self) -> int:
        return len(self.order)

    def in_store_order(self, values: np.ndarray) -> np.ndarray:
        return values[np.argsort(self.order)]

    @cached_property
    def folds(self) -> np.ndarray:
        """Each training image's fold, with every class spread evenly."""
        by_class = np.argsort(self.labels[: self.train], kind="stable")
        return np.argsort(by_class) % FOLDS

    def planted_labels(self) -> np.ndarray:
        """The labels, with one training image in a hundred moved to a random other class."""
        random = np.random.default_rng(0)
        count = min(max(self.train // 100, 1), MOST_PLANTED)
        chosen = random.choice(self.train, count, replace=False)
        labels = self.labels.copy()
        labels[chosen] = (labels[chosen] + random.integers(1, self.classes, count)) % self.classes
        return labels
