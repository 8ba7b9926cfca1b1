"""A store with its unlabelled images after its own, for the page and for decisions."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ghost.images.pixels import square_block
from ghost.results import layout
from ghost.results.store import Store


@dataclass(frozen=True)
class Extended(Store):
    """The later rows have the label ''."""

    labelled: Store
    unlabelled: Store

    def pictures(self, rows: np.ndarray) -> np.ndarray:
        is_later = rows >= len(self.labelled)
        pictures = np.array(self.labelled.pictures(np.where(is_later, 0, rows)))
        own = self.unlabelled.pictures(rows[is_later] - len(self.labelled))
        pictures[is_later] = like(own, pictures)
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
    if (later := unlabelled_of(store)) is None:
        return store
    tables = [own.index.replace_schema_metadata() for own in (store, later)]
    index = pa.concat_tables(tables, promote_options="default")
    return Extended(store.folder, index, store.notes, store, later)
