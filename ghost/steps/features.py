"""A frozen backbone's features for an audit's images, through the cache."""

from pathlib import Path

import numpy as np

from ghost.errors import GhostError
from ghost.features.cache import FeatureCache
from ghost.features.checkpoint import Checkpoint
from ghost.features.embedder import Embedder, distinct_rows
from ghost.log import log
from ghost.results import layout
from ghost.results.audited_source import listing_behind
from ghost.results.plan import Plan
from ghost.results.store import Store
from ghost.steps.caching import shared_root


def embedder_of(plan: Plan) -> Embedder:
    if plan.weights is None or not Path(plan.weights).is_dir():
        raise GhostError(f"the weights of {plan.backbone} are not at hand; run `ghost plan` again")
    return Embedder(Checkpoint(plan.backbone, Path(plan.weights)), int(plan.sizes["side"]))


def cache_of(store: Store, embedder: Embedder, cache: str | None) -> FeatureCache:
    return embedder.cache(shared_root(cache), store.folder / layout.WORK)


def cached_features(
    store: Store, plan: Plan, device: str, cores: int, cache: str | None
) -> np.ndarray:
    return fill_cache(store, plan, device, cores, cache).read(store.full_digests)


def fill_cache(
    store: Store,
    plan: Plan,
    device: str,
    cores: int,
    cache: str | None,
    shard: int = 0,
    shards: int = 1,
) -> FeatureCache:
    """Compute what the cache lacks of one of `shards` equal runs of the distinct images."""
    rows = np.array_split(distinct_rows(store.full_digests), shards)[shard]
    return cache_rows(store, embedder_of(plan), rows, device, cores, cache)


def cache_rows(
    store: Store, embedder: Embedder, rows: np.ndarray, device: str, cores: int, cache: str | None
) -> FeatureCache:
    """Compute what the cache lacks of these rows of the store."""
    kept, rows = cache_of(store, embedder, cache), rows[distinct_rows(store.full_digests[rows])]
    missing = rows[~kept.has(store.full_digests[rows])]
    log.info(f"Features: {len(rows) - len(missing):,} cached, {len(missing):,} to compute")
    if len(missing):
        listing = listing_behind(store)
        if len(listing.ids) != len(getattr(store, "labelled", store)) + store.notes["skipped"]:
            location = store.notes["source"]["location"]
            raise GhostError(f"{location} changed during the audit; run it again")
        places = store.index["row"].to_numpy()[missing]
        missing, places = missing[places.argsort()], np.sort(places)
        embedder.compute(listing, places, store.full_digests[missing], kept, device, cores)
    return kept
