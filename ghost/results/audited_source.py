"""The source of an audit, found and read again."""

from pathlib import Path

from ghost.dataset.columns import ReadOptions
from ghost.dataset.listing import Listing, image_listing, listing_of
from ghost.dataset.model import Dataset
from ghost.errors import GhostError
from ghost.formats.source import Source, find_source
from ghost.images.items import block_digest
from ghost.results.masks import Masks, masks_fingerprint
from ghost.results.store import Store


def source_of(store: Store) -> Source:
    audited = store.notes["source"]
    location = audited["location"]
    if Path(location).is_absolute() and not Path(location).exists():
        raise GhostError(f"the audited source {location} is gone; put it back, or audit it again")
    return find_source(location, ReadOptions(**audited["options"]))


def listing_behind(store: Store) -> Listing:
    """The rows that the store's column `row` counts: boxes, or else whole images."""
    data = source_of(store).read()
    listing = image_listing(data) if data.has_boxes and not store.has_boxes else listing_of(data)
    listing.intensity_ranges = store.intensity_ranges
    return listing


def unchanged_dataset(source: Source, store: Store) -> Dataset:
    """What the source holds, or a refusal if that is not what was audited. It reads every image."""
    changed = f"{source.location} has changed since the audit; run the audit again"
    try:
        listing = listing_of(data := source.read())
    except GhostError as error:
        if not source.path.is_absolute():  # a built-in set cannot change, but it can be missing
            raise
        raise GhostError(f"{changed} ({error})") from error
    fingerprint = listing.content_fingerprint(map(block_digest, listing.blocks()))
    if fingerprint != store.notes["source"]["fingerprint"]:
        raise GhostError(changed)
    if (masks := Masks.of(store)) is not None and (
        data.masks is None or masks_fingerprint(data.masks) != masks.fingerprint
    ):
        raise GhostError(changed)
    return data
