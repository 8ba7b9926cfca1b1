"""`ghost.find_copies` and `ghost.find_flaws`: two checks of an audit, with no labels or folder."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from ghost.analysis.arrays import as_array
from ghost.analysis.standardise import Standardised, require_finite
from ghost.api.embed import features_of
from ghost.checks.copies import find_pairs
from ghost.checks.flaws import find_picture_flaws, flaw_lists
from ghost.dataset.listing import Listing
from ghost.errors import GhostError
from ghost.formats.unlabelled import list_images
from ghost.results.close_up import with_close_look
from ghost.results.copies import paths_of
from ghost.results.store import Store
from ghost.settings import Request, validated
from ghost.steps.choose import default_backbone
from ghost.steps.decode import decode_unlabelled
from ghost.training.recipe import SCRATCH_NETWORKS


def find_copies(source: Any, *, features: Any = None, **settings: Any) -> pa.Table:
    """Find the copies and the related images of a set, which needs no labels.

    Args:
        source: A folder of images, an array or list of images or paths, or anything that
            `ghost.audit` takes.
        features: Your own [images, D], through which crops and related images are found.
        settings: Those of an audit, which decide the features if none are given.
            `backbone="small"` uses the pixels alone.

    Returns:
        A row for each image, in the source's order: `id`, `copy_group`, `copy_of` (the first id of
        that group) and `related_group`. They are null for an image that stands alone.
    """
    with _decoded(source, settings) as (store, listing, request):
        rows, vectors = store.index["row"].to_numpy(), None
        backbone = (
            default_backbone(store, request) if request.backbone == "auto" else request.backbone
        )
        if features is not None:
            vectors = _checked(features, listing, rows)
        elif backbone not in SCRATCH_NETWORKS:
            vectors = features_of(
                listing, store.full_digests, store.sizes, rows, request, store.folder
            )
        read = (
            None if vectors is None else Standardised.by(vectors, np.arange(len(rows))).__getitem__
        )
        with threadpool_limits(1):
            found = find_pairs(
                store.for_checks(), read, store.is_train, paths_of(store), request.cores
            )
        found = with_close_look(store, found, lambda: listing)
        groups, related = found.copy_groups, found.related_groups
        _, first, each = np.unique(groups, return_index=True, return_inverse=True)
        copy_of = store.index["id"].take(pa.array(first[each], mask=groups < 0))
        return _for_every_row(
            listing,
            rows,
            copy_group=pa.array(groups, mask=groups < 0),
            copy_of=copy_of,
            related_group=pa.array(related, mask=related < 0),
        )


def find_flaws(source: Any, **settings: Any) -> pa.Table:
    """Find the images that are blurry, dark, blank or otherwise flawed beside the rest of a set.

    Args:
        source: As for `find_copies`.
        settings: Those of an audit that bear on decoding, such as `image_size` and `cores`.

    Returns:
        A row for each image, in the source's order: `id`, and the list of its `flaws`.
    """
    with _decoded(source, settings) as (store, listing, request), threadpool_limits(1):
        found = find_picture_flaws(store.for_checks(), store.sizes, request.cores)
        return _for_every_row(listing, store.index["row"].to_numpy(), flaws=flaw_lists(found))


@contextmanager
def _decoded(source: Any, settings: dict[str, Any]) -> Iterator[tuple[Store, Listing, Request]]:
    request = validated(Request, {k: v for k, v in settings.items() if v is not None})
    with TemporaryDirectory() as scratch:
        listing = list_images(source, Path(scratch), request.image_column, request.image_root)
        store = decode_unlabelled(listing, Path(scratch), request.image_size, request.cores)
        for row, reason in list(listing.problems.items())[:1]:
            message = (
                f"{len(listing.problems):,} left unchecked, such as {listing.ids[row]}: {reason}"
            )
            warnings.warn(message, stacklevel=4)
        yield store, listing, request


def _checked(features: Any, listing: Listing, rows: np.ndarray) -> np.ndarray:
    matrix = as_array(features, "features")
    if matrix.ndim != 2 or len(matrix) != len(listing.ids) or matrix.dtype.kind not in "fiub":
        raise GhostError(
            f"features must be numbers of the shape [{len(listing.ids)}, D], a row for each image, "
            f"not {matrix.dtype} of the shape {matrix.shape}"
        )
    require_finite(matrix, rows, lambda row: f"the features of {listing.ids[row]}")
    return matrix[rows]


def _for_every_row(listing: Listing, rows: np.ndarray, **columns: Any) -> pa.Table:
    """With nulls for the images that could not be read."""
    places = np.full(len(listing.ids), -1)
    places[rows] = np.arange(len(rows))
    table = pa.table(columns).take(pa.array(places, mask=places < 0))
    return table.add_column(0, "id", pa.array(listing.ids))
