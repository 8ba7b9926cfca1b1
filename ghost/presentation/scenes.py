"""The whole images of a set of boxes or masks, which the page shows large."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from ghost.files.arrow import to_array
from ghost.results.masks import Masks
from ghost.results.originals import Originals
from ghost.results.store import Store

_NOMINAL_HEIGHT = 1000


@dataclass(frozen=True)
class Scenes:
    """An image's number is its row of `index`."""

    store: Store
    images: Store | None  # None for an audit that kept its boxes alone
    masks: Masks | None

    @classmethod
    def of(cls, store: Store) -> "Scenes | None":
        """Return None for a set with neither boxes nor masks."""
        masks = Masks.of(store)
        if masks is None and not store.has_boxes:
            return None
        has_images = not store.has_boxes or store.notes["whole_images"]
        return cls(store, store.images_store if has_images else None, masks)

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def index(self) -> pa.Table:
        """Each image's `id`, `split`, `width`, `height` and `full_digest`."""
        if self.images is not None:
            return self.images.index
        boxes = self.store.index.take(self._first_boxes)
        widths = np.ceil(_NOMINAL_HEIGHT * boxes["aspect"].to_numpy()).astype(int)
        return pa.table(
            {"id": boxes["image"], "width": widths, "height": np.full(len(boxes), _NOMINAL_HEIGHT)}
            | {name: boxes[name] for name in ("split", "full_digest")}
        )

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.stack([self.index[name].to_numpy() for name in ("width", "height")], axis=1)

    @property
    def of_rows(self) -> np.ndarray:
        """The image of each row of the store."""
        return self.store.scenes if self.images is None else self.store.image_rows

    @cached_property
    def boxes(self) -> np.ndarray:
        """[rows, 4]: each box of the store in its upright image's pixels, or else zeros."""
        if not self.store.has_boxes:
            return np.zeros((len(self.store), 4))
        return to_array(self.store.index["view"]) * np.tile(self.sizes[self.of_rows], 2)

    @cached_property
    def unboxed(self) -> np.ndarray:
        """The images with no box. A set of masks has none."""
        return np.flatnonzero(np.bincount(self.of_rows, minlength=len(self)) == 0)

    def pixels(self, images: np.ndarray, side: int) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each of these images, upright, with enough pixels to shrink to `side`."""
        if self.images is not None:
            return self._originals.large(images, side)
        found = self._originals.scenes(np.sort(self._first_boxes[images]))
        return ((int(self.of_rows[row]), pixels) for row, pixels in found)

    @cached_property
    def _originals(self) -> Originals:
        return Originals(self.store if self.images is None else self.images)

    @cached_property
    def _first_boxes(self) -> np.ndarray:
        return np.unique(self.store.scenes, return_index=True)[1]
