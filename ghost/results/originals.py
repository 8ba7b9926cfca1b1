"""An audit's images as its source holds them, for people to look at."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, repeat

import numpy as np

from ghost.dataset.listing import Listing
from ghost.errors import GhostError
from ghost.images.codecs import Unreadable, own_limits
from ghost.images.crops import Crop, cut
from ghost.images.intensity import IntensityRanges
from ghost.images.items import Item, pixel_digest
from ghost.images.pixels import cut_out, sized_picture, whole_image
from ghost.images.shown import as_png, shown_file, shown_pixels
from ghost.images.squares import stretched
from ghost.results.audited_source import listing_behind
from ghost.results.store import Store


class Originals:
    """Where the source is gone, or now holds another picture, the stored copy stands in."""

    def __init__(self, store: Store) -> None:
        self.store, self.sizes = store, store.sizes

    def items(self, rows: np.ndarray) -> Iterator[tuple[int, Item]]:
        """In the source's order. None is for an image of which the store has all there is."""
        rows = rows[np.argsort(self.store.index["row"].take(rows).to_numpy())]
        found = cut_out(self._found(rows), self.store.intensity_ranges)
        return zip(rows.tolist(), chain(found, repeat(None)), strict=False)

    def scenes(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """The whole image of each of these rising boxes, if it still is the one audited."""
        for row, crop in zip(rows.tolist(), self._found(rows), strict=False):
            with suppress(Unreadable), own_limits():
                if isinstance(crop, Crop):
                    whole = whole_image(crop.whole, self.store.intensity_ranges)
                    if pixel_digest(cut(crop, whole).pixels) == self.store.full_digests[row]:
                        yield row, whole.pixels

    def large(self, rows: np.ndarray, side: int) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each of these whole images with enough pixels for a longer edge of `side`."""
        if side <= self.store.picture_side:
            yield from ((row, self._stored(row)) for row in rows.tolist())
            return
        for row, item in self.items(rows):
            (digest, ranges), size = self._identity(row), self.sizes[row]
            shorter = side * size.min() // size.max()
            with own_limits():
                found = item is not None and sized_picture(item, 2 * int(shorter) // 3, ranges)
            yield row, found[0] if found and found[1] == digest else self._stored(row)

    def _found(self, rows: np.ndarray) -> Iterator[Item]:
        index = self.store.index.take(rows)
        with suppress(GhostError, OSError):
            if "file" in index.column_names and self.store.has_boxes:
                views = map(tuple, index["view"].to_pylist())
                yield from map(Crop, index["file"].to_pylist(), views, repeat(None))
            elif "file" in index.column_names:
                yield from index["file"].to_pylist()
            elif (self.sizes[rows] != self.store.picture_side).any() and self._listing:
                yield from self._listing.items(index["row"].to_numpy())

    @cached_property
    def _listing(self) -> Listing | None:
        return listing_behind(self.store) if self.store.has_full_digests else None

    def pixels(self, row: int, item: Item) -> np.ndarray:
        """Upright, in its own shape, and perhaps reduced."""
        found = None if item is None else shown_pixels(item, *self._identity(row))
        return self._stored(row) if found is None else found

    def files(self, rows: np.ndarray) -> Iterator[tuple[int, bytes, str]]:
        """Each row at full size, as the content and suffix of a file that browsers show."""
        with own_limits():
            for row, item in self.items(rows):
                found = None if item is None else shown_file(item, *self._identity(row))
                yield row, *(found or (as_png(self._stored(row)), "png"))

    def _identity(self, row: int) -> tuple[int, IntensityRanges]:
        return self.store.full_digests[row], self.store.intensity_ranges

    def _stored(self, row: int) -> np.ndarray:
        return stretched(self.store.pictures(np.array([row]))[0], *self.sizes[row].tolist())
