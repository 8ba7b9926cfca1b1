"""A backbone at one size, with its cache. torch is loaded only if something must be computed."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ghost.dataset.listing import Listing
from ghost.errors import GhostError
from ghost.features.cache import FeatureCache
from ghost.features.checkpoint import CONFIG, Checkpoint, Unusable
from ghost.features.sizes import family_side
from ghost.files.keys import key_of
from ghost.log import log
from ghost.progress import Progress

# Smaller pictures are enlarged, or a transformer has too few patches to work with.
SMALLEST_SIDE, LARGEST_SIDE = 98, 224
PREPROCESSING_VERSION = 3
SECONDS_BETWEEN_SAVES = 15
MOST_ROWS_UNSAVED = 16_384


@dataclass(frozen=True)
class Embedder:
    checkpoint: Checkpoint
    side: int

    @classmethod
    def fitting(cls, checkpoint: Checkpoint, images_side: int, wanted: int | None) -> "Embedder":
        """At the side nearest to `wanted`, or else to the images', that the backbone can take."""
        side = wanted or min(max(images_side, SMALLEST_SIDE), LARGEST_SIDE)
        config = checkpoint.read(CONFIG)
        try:
            if "architecture" not in config:
                return cls(checkpoint, family_side(config, side))
            from ghost.features.backbone import timm_side

            return cls(checkpoint, timm_side(checkpoint, side))
        except Exception as error:  # each model family raises its own kinds
            raise Unusable(checkpoint.name, error) from error

    @property
    def key(self) -> str:
        return key_of(self.checkpoint.key, self.side, PREPROCESSING_VERSION)

    def cache(self, shared: Path | None, private: Path) -> FeatureCache:
        """Under the `shared` root if there is one and it takes new files, or else `private`."""
        return FeatureCache.open(self.key, shared, private)

    def compute(
        self,
        listing: Listing,
        rows: np.ndarray,
        digests: np.ndarray,
        cache: FeatureCache,
        device: str,
        cores: int,
    ) -> None:
        """Add these rows of the listing to the cache, saving as it goes. `rows` must rise."""
        from ghost.devices.choice import claim_device
        from ghost.devices.hardware import name_of
        from ghost.features.backbone import load_backbone
        from ghost.features.extract import extract

        if cache.read_only:
            log.warning(
                f"cannot write to the feature cache {cache.read_only.parents[1]}, so other audits "
                "will compute these features again; --cache names another folder"
            )
        saved = done = 0
        unsaved: list[np.ndarray] = []
        with claim_device(device, mps=True) as claimed:
            backbone = load_backbone(self.checkpoint, self.side, claimed)
            log.info(f"Computing them on {name_of(claimed)} in {backbone.arithmetic}")
            notes = {"backbone": self.checkpoint.name, "side": self.side}
            progress, saved_at = (
                Progress("Features", lambda: done / len(rows), True),
                time.monotonic(),
            )
            for seen, features in extract(listing, rows, backbone, cores):
                batch = slice(done, done := done + len(seen))
                # Or every later audit would get this picture's features for the earlier one.
                if len(changed := rows[batch][seen != digests[batch]]):
                    raise GhostError(
                        f"{listing.ids[changed[0]]} changed during the audit; run it again"
                    )
                if not (np.abs(features) < np.finfo(np.float16).max).all():
                    raise Unusable(self.checkpoint.name, "its features overflow or are NaN")
                unsaved.append(features)
                is_due = time.monotonic() - saved_at > SECONDS_BETWEEN_SAVES
                if is_due or done == len(rows) or done - saved >= MOST_ROWS_UNSAVED:
                    cache.add(digests[saved:done], np.concatenate(unsaved), **notes)
                    saved, unsaved, saved_at = done, [], time.monotonic()
                progress()


def distinct_rows(digests: np.ndarray) -> np.ndarray:
    """The first row of each picture, rising."""
    return np.sort(np.unique(digests, return_index=True)[1])
