"""The order in which the stages see the images, and the part each image plays."""

from dataclasses import dataclass
from hashlib import blake2b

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

    def planted_labels(self) -> np.ndarray:
        """The labels, with one training image in a hundred moved to a random other class."""
        random = np.random.default_rng(0)
        count = min(max(self.train // 100, 1), MOST_PLANTED)
        chosen = random.choice(self.train, count, replace=False)
        labels = self.labels.copy()
        labels[chosen] = (labels[chosen] + random.integers(1, self.classes, count)) % self.classes
        return labels


@dataclass(frozen=True)
class Originals:
    """Copies of one input count as one image, or they would vouch for each other's labels."""

    of: np.ndarray  # for each position, the first that has the same input
    trained: np.ndarray  # the training positions that are their own original
    folds: np.ndarray  # for each position; -1 if no training image is the same

    @classmethod
    def find(cls, inputs: np.ndarray, rows: Rows) -> "Originals":
        seen: dict[bytes, int] = {}
        keys = (blake2b(row.tobytes(), digest_size=12).digest() for row in np.asarray(inputs))
        first = np.array([seen.setdefault(key, position) for position, key in enumerate(keys)])
        trained = np.unique(first[: rows.train])
        folds = np.full(len(rows), -1)
        # Dealt out class by class, so that every class is spread evenly.
        folds[trained] = np.argsort(np.argsort(rows.labels[trained], kind="stable")) % FOLDS
        return cls(first, trained, folds[first])
