"""Pretrained features, cached by the pixels they came from.

Moving or relabelling an image therefore costs nothing, and a killed job keeps its finished shards.
"""

from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa

from ghost.data.store import Store
from ghost.files import layout
from ghost.files.arrow import DamagedFile, from_matrix, read_arrow, to_array, write_arrow
from ghost.files.matrix import blocks
from ghost.models.pretrained import load_backbone
from ghost.stages.plan import Plan
from ghost.stages.progress import Progress
from ghost.training.device import claim_device

SHARD = 2048
BATCH = {"cpu": 32, "cuda": 256}


def cached_features(store: Store, plan: Plan, device: str) -> tuple[np.ndarray, np.ndarray]:
    """The features of the distinct images, and the row of them for each row of the store."""
    cache = store.folder / layout.FEATURE_CACHE / plan.inputs_key
    digests, first_rows, positions = np.unique(
        store.digests, return_index=True, return_inverse=True
    )
    known = [to_array(shard["digest"]) for shard in _shards(cache)]
    missing = first_rows[~np.isin(digests, np.concatenate([digests[:0], *known]))]
    print(f"Features: {len(digests) - len(missing):,} cached, {len(missing):,} to compute")
    if len(missing):
        _compute(store, plan, missing, cache, device)

    shards = _shards(cache)
    features = np.empty((len(digests), shards[0]["features"].type.list_size), np.float16)
    for shard in shards:
        saved = to_array(shard["digest"])
        at = np.searchsorted(digests, saved).clip(max=len(digests) - 1)
        wanted = digests[at] == saved
        features[at[wanted]] = to_array(shard["features"])[wanted]
    return features, positions


def _shards(cache: Path) -> list[pa.Table]:
    tables = []
    for path in sorted(cache.glob("shard-*.arrow")):
        try:
            tables.append(read_arrow(path)[0])
        except DamagedFile:
            path.unlink()
    return tables


def _compute(store: Store, plan: Plan, rows: np.ndarray, cache: Path, choice: str) -> None:
    backbone, done = load_backbone(plan.backbone, store.images.shape[1]), 0
    progress = Progress("Features", lambda: done / len(rows))
    with claim_device(choice) as device:
        backbone.model.to(device)
        for shard in (rows[block] for block in blocks(len(rows), SHARD)):
            parts = []
            for batch in blocks(len(shard), BATCH[device.type]):
                parts.append(backbone.features(store.images[shard[batch]], device))
                done += len(parts[-1])
                progress()
            features = from_matrix(np.concatenate(parts).astype(np.float16))
            table = pa.table({"digest": store.digests[shard], "features": features})
            settings = {"backbone": plan.backbone, "side": backbone.side}
            path = cache / f"shard-{uuid4().hex}.arrow"
            write_arrow(path, table, classes=store.classes, settings=settings)
