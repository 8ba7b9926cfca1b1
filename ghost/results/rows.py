"""The order in which the stages see the images, and the part each image plays."""

from dataclasses import dataclass

import numpy as np

from ghost.analysis.examples import Examples
from ghost.analysis.folds import merged
from ghost.results.copies import saved_groups
from ghost.results.store import Store, class_numbers

MOST_OF_A_CLASS, MOST_MIXED = 0.5, 0.5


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
    """What the judges may know of each row, in the store's order."""
    splits = class_numbers(store.index["split"], split_names(store))
    is_evidence = store.is_train | (evidence == "all")
    groups = held_out_groups(store, *saved_groups(store))
    verified = np.zeros(len(store), bool)
    return Examples(store.labels, len(store.classes), splits, is_evidence, verified, *groups)


def held_out_groups(
    store: Store, copies: np.ndarray, related: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From the groups of the rows' images, return each row's copies and its held-out group."""
    # One picture for most rows is a placeholder, beside features that tell the rows apart.
    copies = np.where(np.bincount(copies + 1)[copies + 1] > len(store) / 2, -1, copies)
    # With most of a class held out at once, the judges would doubt all of its labels.
    classes = store.labels + 1
    _, cells, counts = np.unique(
        related * (len(store.classes) + 1) + classes, return_inverse=True, return_counts=True
    )
    is_most = counts[cells] > np.maximum(MOST_OF_A_CLASS * np.bincount(classes)[classes], 1)
    related = np.where(np.isin(related, related[is_most]), -1, related)
    if not store.has_boxes and _mixed_share(related, classes) > MOST_MIXED:
        related = np.full(len(store), -1)  # they are look-alike parts, labelled one by one
    together = class_numbers(store.together, store.together.drop_null().unique())
    if store.has_boxes:  # the boxes of a copied image are no copies of each other
        together, copies = merged(together, copies), np.full(len(store), -1)
    together = merged(together, related)
    return copies, np.where(np.bincount(together)[together] > 1, together, -1)


def _mixed_share(groups: np.ndarray, classes: np.ndarray) -> float:
    """The share of the grouped rows whose group holds more than one class."""
    grouped = groups >= 0
    classes_in = np.bincount(np.unique(np.stack([groups, classes])[:, grouped], axis=1)[0])
    return float((classes_in[groups[grouped]] > 1).sum() / max(grouped.sum(), 1))


def copy_numbers(store: Store) -> np.ndarray:
    """Return the copy group of each row's image, or -1."""
    return saved_groups(store)[0]


def related_numbers(store: Store) -> np.ndarray:
    """Return the related group of each row's image, or -1."""
    return saved_groups(store)[1]
