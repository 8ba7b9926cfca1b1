"""`ghost.embed`: a source's features, without an audit."""

import os
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ghost.data.columns import Columns
from ghost.data.decode import median_side
from ghost.data.pixels import own_limits, shrink_block
from ghost.data.sources import find_source
from ghost.errors import GhostError
from ghost.features.cache import cache_root
from ghost.features.checkpoint import PHOTO_BACKBONE, find_checkpoint
from ghost.features.embedder import Embedder, distinct_rows
from ghost.formats.memory import save_source
from ghost.parallel import threaded_map
from ghost.settings import NO_CACHE, Request, validated


def embed(source: Any, **settings: Any) -> np.ndarray:
    """float32 [images, D], in the source's order. An image that cannot be read gets NaN.

    `source` is anything that `ghost.audit` takes, and so are the settings that bear on features:
    `backbone`, `feature_size`, `cache`, `device`, `cores` and the columns.
    """
    given = {key: value for key, value in settings.items() if value is not None}
    request = validated(Request, given)
    checkpoint = find_checkpoint(PHOTO_BACKBONE if request.backbone == "auto" else request.backbone)
    with TemporaryDirectory() as scratch:
        if not isinstance(source, str | os.PathLike):
            source = save_source(source, Path(scratch))
        columns = Columns(request.label_column, request.image_column, request.split_column)
        listing = find_source(os.fspath(source)).listing(columns)
        with own_limits():
            shrunk = threaded_map(partial(shrink_block, limit=1), listing.read(), request.cores)
            seen = [(block.pixel_digests, block.sizes) for block in shrunk]
        if not any(digests.any() for digests, _ in seen):
            raise GhostError(f"{source} holds no usable images")
        digests, sizes = map(np.concatenate, zip(*seen, strict=True))
        readable = np.flatnonzero(digests)

        embedder = Embedder.fitting(
            checkpoint, median_side(*sizes[readable].T), request.feature_size
        )
        cache = embedder.cache(cache_root(scratch if request.cache == NO_CACHE else request.cache))
        rows = readable[distinct_rows(digests[readable])]
        missing = rows[~cache.has(digests[rows])]
        print(
            f"Features of {checkpoint.name} at {embedder.side} px: "
            f"{len(rows) - len(missing):,} cached, {len(missing):,} to compute",
            flush=True,
        )
        if len(missing):
            embedder.compute(
                listing, missing, digests[missing], cache, request.device, request.cores
            )
        known = cache.read(digests[readable])
    features = np.full((len(digests), known.shape[1]), np.nan, np.float32)
    features[readable] = known
    if unread := len(digests) - len(readable):
        example = listing.ids[int(np.argmin(digests))]
        warnings.warn(
            f"{unread:,} images, such as {example}, cannot be read and get NaN", stacklevel=2
        )
    return features
