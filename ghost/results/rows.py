"""The order in which the stages see the images, and the part each image plays."""

from dataclasses import dataclass

import numpy as np

from ghost.analysis.examples import Examples
from ghost.results import layout
from ghost.results.readers import read_result
from ghost.results.store import Store, class_numbers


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

    def examples(self, store: Store, evidence: str) -> Examples:
        return examples_of(store, evidence).take(self.order)


def split_names(store: Store) -> list[str]:
    return sorted(store.index["split"].unique().to_pylist())


def examples_of(store: Store, evidence: str) -> Examples:
    """In the store's order."""
    splits = class_numbers(store.index["split"], split_names(store))
    is_evidence = store.is_train | (evidence == "all")
    verified = np.zeros(len(store), bool)
    copies = copy_numbers(store)
    # One picture for most rows is a placeholder, beside features that tell the rows apart.
    is_placeholder = np.bincount(copies + 1)[copies + 1] > len(store) / 2
    groups = np.where(is_placeholder, -1, copies), together_numbers(store)
    return Examples(store.labels, len(store.classes), splits, is_evidence, verified, *groups)


def copy_numbers(store: Store) -> np.ndarray:
    """-1 for an image with no copy."""
    return read_result(store, layout.COPIES)[0]["copy_group"].fill_null(-1).to_numpy()


def together_numbers(store: Store) -> np.ndarray:
    return class_numbers(store.together, store.together.drop_null().unique())
