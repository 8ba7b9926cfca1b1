"""`ghost.embed`: a source's features, without an audit."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ghost.dataset.listing import Listing
from ghost.errors import GhostError
from ghost.features.cache import cache_root
from ghost.features.checkpoint import PHOTO_BACKBONE, Checkpoint, find_checkpoint
from ghost.features.embedder import Embedder, distinct_rows
from ghost.formats.unlabelled import list_images
from ghost.images.codecs import own_limits
from ghost.images.intensity import intensity_ranges_of
from ghost.images.pixels import Shrunk, shrink_block
from ghost.log import log
from ghost.parallel import threaded_map
from ghost.results.store_writing import median_side
from ghost.settings import NO_CACHE, Request, validated


def embed(source: Any, **settings: Any) -> np.ndarray:
    """Compute the features of a source's images with a frozen backbone, without an audit.

    Args:
        source: Anything that `find_copies` takes.
        **settings: Those of an audit that bear on features: `backbone`, `feature_size`, `cache`,
            `device`, `cores`, `image_column` and `image_root`.

    Returns:
        float32 [images, D], in the source's order. An image that cannot be read gets NaN.
    """
    request = validated(Request, {k: v for k, v in settings.items() if v is not None})
    _checkpoint(request)  # refuse before the long work
    with TemporaryDirectory() as scratch:
        listing = list_images(source, Path(scratch), request.image_column, request.image_root)
        shrunk = _surveyed(listing, request.cores)
        if extents := [extent for block in shrunk for extent in block.extents]:
            listing.intensity_ranges = intensity_ranges_of(extents)
            shrunk = _surveyed(listing, request.cores)
        seen = [(block.pixel_digests, block.sizes) for block in shrunk]
        if not any(digests.any() for digests, _ in seen):
            raise GhostError(f"{source} holds no usable images")
        digests, sizes = map(np.concatenate, zip(*seen, strict=True))
        readable = np.flatnonzero(digests)
        known = features_of(
            listing, digests[readable], sizes[readable], readable, request, Path(scratch)
        )
    features = np.full((len(digests), known.shape[1]), np.nan, np.float32)
    features[readable] = known
    if unread := len(digests) - len(readable):
        example = listing.ids[int(np.argmin(digests))]
        warnings.warn(
            f"{unread:,} images, such as {example}, cannot be read and get NaN", stacklevel=2
        )
    return features


def _surveyed(listing: Listing, cores: int) -> list[Shrunk]:
    shrink = partial(shrink_block, limit=1, intensity_ranges=listing.intensity_ranges)
    with own_limits():
        return [replace(block, images=[]) for block in threaded_map(shrink, listing.read(), cores)]


def features_of(
    listing: Listing,
    digests: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray,
    request: Request,
    scratch: Path,
) -> np.ndarray:
    """Of these readable rows of the listing, through the cache."""
    checkpoint = _checkpoint(request)
    embedder = Embedder.fitting(checkpoint, median_side(*sizes.T), request.feature_size)
    cache = embedder.cache(
        None if request.cache == NO_CACHE else cache_root(request.cache), scratch
    )
    distinct = distinct_rows(digests)
    missing = distinct[~cache.has(digests[distinct])]
    log.info(
        f"Features of {checkpoint.name} at {embedder.side} px: "
        f"{len(distinct) - len(missing):,} cached, {len(missing):,} to compute",
    )
    if len(missing):
        embedder.compute(
            listing, rows[missing], digests[missing], cache, request.device, request.cores
        )
    return cache.read(digests)


def _checkpoint(request: Request) -> Checkpoint:
    return find_checkpoint(PHOTO_BACKBONE if request.backbone == "auto" else request.backbone)
