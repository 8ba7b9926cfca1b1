"""A second look at supposed copies, in the source's own pixels."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ghost.checks.close_up import differ_somewhere, look_the_same, softened
from ghost.checks.copies import ImagePairs
from ghost.checks.names import Names
from ghost.dataset.listing import Listing
from ghost.files.matrix import blocks
from ghost.images.codecs import Unreadable, own_limits
from ghost.images.pixels import whole_image
from ghost.results.copies import paths_of
from ghost.results.store import Store

PAIRS_AT_ONCE = 64


def with_close_look(images: Store, found: ImagePairs, source: Callable[[], Listing]) -> ImagePairs:
    """Return the pairs, with each copy that differs somewhere at full size as a related image.

    `source` gives the listing behind `images`. It is called only if some pair needs the look.
    """
    (a, b), sizes = found.pairs.T, images.sizes
    may_differ = (sizes[a] == sizes[b]).all(axis=1) & (sizes[a].max(axis=1) > images.picture_side)
    may_differ &= found.is_copy & (images.full_digests[a] != images.full_digests[b])
    # The exports of one file are augmentations, and some of those change only a small part.
    originals = Names.read(paths_of(images)).originals
    places = np.flatnonzero(may_differ & ((originals[a] < 0) | (originals[a] != originals[b])))
    places = places[np.array([look_the_same(*images.images[p]) for p in found.pairs[places]], bool)]
    if not len(places):
        return found
    listing, is_copy, rows = source(), found.is_copy.copy(), images.index["row"].to_numpy()
    for block in blocks(len(places), PAIRS_AT_ONCE):
        pairs = rows[found.pairs[places[block]]]
        pictures = _read(listing, np.unique(pairs))
        is_copy[places[block]] = [
            x in pictures and y in pictures and not differ_somewhere(pictures[x], pictures[y])
            for x, y in pairs.tolist()
        ]
    return replace(found, is_copy=is_copy)


def _read(listing: Listing, rows: np.ndarray) -> dict[int, np.ndarray]:
    """By row of the listing, without those that can no longer be read."""
    pictures = {}
    for row, item in zip(rows.tolist(), listing.items(rows), strict=True):
        with suppress(Unreadable), own_limits():
            if not isinstance(item, np.ndarray):
                item = whole_image(item, listing.intensity_ranges).pixels
            pictures[row] = softened(item)
    return pictures
