"""Choosing the backbone and the recipe for a decoded source."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ghost.data.builtin import BUILTIN_NAMES
from ghost.data.store import Store
from ghost.errors import GhostError
from ghost.stages.plan import Plan
from ghost.training.recipe import HEAD, SCRATCH_NETWORKS, choose_recipe

PHOTO_BACKBONE = "facebook/dinov2-small"
LARGEST_SCRATCH_SIDE = 32


def choose_plan(
    store: Store, preset: str, backbone: str, features: Path | None, **overrides: Any
) -> Plan:
    """`overrides` are fields of the recipe; None leaves the preset's value."""
    if features and backbone != "auto":
        raise GhostError("give either features or a backbone, not both")
    if features:
        open_features(features, store)
        backbone, inputs_key = "features", _hash_files([features])
    else:
        backbone = _default_backbone(store, preset) if backbone == "auto" else backbone
        inputs_key = hashlib.sha256(backbone.encode()).hexdigest()[:12]
        if backbone not in SCRATCH_NETWORKS and Path(backbone).is_dir():
            backbone = str(Path(backbone).resolve())
            weights = (f for f in Path(backbone).iterdir() if f.suffix in (".json", ".safetensors"))
            inputs_key = _hash_files(sorted(weights))

    network = backbone if backbone in SCRATCH_NETWORKS else HEAD
    recipe = choose_recipe(preset, network, int(store.is_train.sum()))
    recipe = replace(recipe, **{k: v for k, v in overrides.items() if v is not None})
    if recipe.decoder and network == HEAD:
        raise GhostError(
            "the decoder rebuilds pixels, so it needs a backbone trained from scratch: "
            + ", ".join(SCRATCH_NETWORKS)
        )

    key = hashlib.sha256(repr((recipe, inputs_key, store.classes)).encode())
    for column in (store.digests, store.labels, store.is_train):
        key.update(column.tobytes())
    if features:
        key.update(store.index["row"].to_numpy().tobytes())
    location = str(features.resolve()) if features else None
    return Plan(preset, backbone, location, inputs_key, recipe, key.hexdigest()[:12])


def _default_backbone(store: Store, preset: str) -> str:
    if preset == "paper":
        return "paper"
    side, channels = store.images.shape[-2:]
    is_sketch = channels == 1 and side <= LARGEST_SCRATCH_SIDE
    is_builtin = store.notes["source"]["location"] in BUILTIN_NAMES
    return "small" if is_sketch or is_builtin else PHOTO_BACKBONE


def open_features(path: Path | str, store: Store) -> tuple[np.ndarray, np.ndarray]:
    """The user's features, and the row of them that belongs to each row of the store."""
    try:
        features = np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise GhostError(f"cannot read the features {path} as a .npy array: {error}") from error
    if not isinstance(features, np.ndarray) or features.dtype.kind not in "fiub":
        raise GhostError(f"{path} must be a .npy file that holds one array of numbers")
    listed = len(store) + store.notes["skipped"]
    if features.ndim != 2 or len(features) != listed or not features.shape[1]:
        raise GhostError(
            f"{path} has shape {features.shape}, but the source lists {listed:,} images: features "
            f"must be [{listed}, D], a row for each in the source's order, skipped ones included"
        )
    return features, store.index["row"].to_numpy()


def _hash_files(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
