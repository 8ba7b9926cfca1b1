"""A store with its unlabelled images after its own, for the page and for decisions."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ghost.images.squares import square_block
from ghost.results import layout
from ghost.results.store import Store


@dataclass(frozen=True)
class Extended(Store):
    """The unlabelled rows have the label ''."""

    labelled: Store
    unlabelled: Store

    def pictures(self, rows: np.ndarray) -> np.ndarray:
        is_unlabelled = rows >= len(self.labelled)
        pictures = np.array(self.labelled.pictures(np.where(is_unlabelled, 0, rows)))
        added = self.unlabelled.pictures(rows[is_unlabelled] - len(self.labelled))
        pictures[is_unlabelled] = like(added, pictures)
        return pictures


def like(pictures: np.ndarray, others: np.ndarray) -> np.ndarray:
    """In the others' size and channels."""
    side, channels = others.shape[2:]
    if pictures.shape[3] > channels:
        pictures = pictures.mean(axis=3, keepdims=True).round().astype(np.uint8)
    return np.frombuffer(square_block(pictures, side, channels)[0], np.uint8).reshape(
        -1, side, side, channels
    )


def unlabelled_of(store: Store) -> Store | None:
    return Store.open(store.folder / layout.UNLABELLED) if store.notes["unlabelled"] else None


def extended(store: Store) -> Store:
    if (unlabelled := unlabelled_of(store)) is None:
        return store
    tables = [part.index.replace_schema_metadata() for part in (store, unlabelled)]
    index = pa.concat_tables(tables, promote_options="default")
    return Extended(store.folder, index, store.notes, store, unlabelled)
