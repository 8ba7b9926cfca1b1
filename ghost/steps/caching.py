"""Sharing the results of steps between audits."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path

from ghost.features.cache import cache_root
from ghost.files.cache import ResultCache, is_caching
from ghost.files.keys import hash_files
from ghost.results.records import recorded_key
from ghost.settings import NO_CACHE

Action = Callable[[Path], None]


def shared_root(setting: str | None) -> Path | None:
    """Return the cache's folder, or None if nothing is to be shared."""
    return None if setting == NO_CACHE else cache_root(setting)


def cached_file(written: Path, *read: Path) -> Callable[[Action], Action]:
    """For an action that writes one file, from the store, the plan and the `read` files alone."""

    def decorate(action: Action) -> Action:
        @wraps(action)
        def cached(folder: Path) -> None:
            if not is_caching():
                return action(folder)
            inputs = hash_files(folder / file for file in read)
            with ResultCache(written.name, recorded_key(folder, "plan"), inputs) as cache:
                if not cache.restore(folder / written):
                    action(folder)
                    cache.keep(folder / written)

        return cached

    return decorate
