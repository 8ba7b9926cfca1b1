"""Choosing the backbone and the recipe for a decoded source."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from ghost.errors import GhostError
from ghost.features.checkpoint import CONFIG, PHOTO_BACKBONE, Checkpoint, find_checkpoint
from ghost.features.embedder import Embedder
from ghost.features.prompts import class_phrases
from ghost.files.keys import hash_files, key_of
from ghost.log import log
from ghost.results.masks import Masks
from ghost.results.plan import Plan
from ghost.results.records import recorded_key
from ghost.results.store import Store
from ghost.results.store_writing import median_side
from ghost.settings import Settings
from ghost.steps.estimate import announcement, with_costs
from ghost.steps.given import open_probabilities, open_vectors
from ghost.steps.inputs import LARGEST_SCRATCH_SIDE, scratch_side
from ghost.steps.names import find_model
from ghost.training.recipe import HEAD, MOST_CYCLES, SCRATCH_NETWORKS, choose_recipe


def write_plan(folder: Path, cores: int, **values: Any) -> str:
    store, settings = Store.open(folder), Settings(**values)
    _check_thorough(store, settings)
    plan = with_costs(store, choose_plan(store, settings), settings.cache)
    log.info(announcement(plan, settings.seeds, cores))
    plan.write(folder)
    probabilities = plan.probabilities and hash_files([Path(plan.probabilities)])
    return key_of(recorded_key(folder, "decode"), plan.key, plan.settings(), probabilities)


def _check_thorough(store: Store, settings: Settings) -> None:
    """Refuse before the long work, and download here: a cluster's nodes often have no network."""
    if settings.thorough:
        class_phrases(store.classes, settings.descriptions)
        find_model(settings.thorough_model)
    elif settings.descriptions:
        raise GhostError("--descriptions are for the vision-language model; add --thorough")


def choose_plan(store: Store, settings: Settings) -> Plan:
    features, backbone = settings.features, settings.backbone
    if features and backbone != "auto":
        raise GhostError("give either features or a backbone, not both")
    if backbone == "auto":
        backbone = "features" if features else default_backbone(store, settings)
    network = backbone if backbone in SCRATCH_NETWORKS else HEAD
    preset = chosen_preset(settings.preset, store.notes["source"]["location"])
    recipe = choose_recipe(preset, network, int(store.is_train.sum()))
    overrides = settings.model_dump(
        include={"epochs", "learning_rate", "decoder"}, exclude_none=True
    )
    is_open_ended = settings.preset != "paper" and settings.epochs is None
    recipe = replace(recipe, **overrides, cycles=MOST_CYCLES if is_open_ended else 1)
    if recipe.decoder and network == HEAD:
        raise GhostError(
            "the decoder rebuilds pixels, so it needs a backbone trained from scratch: "
            + ", ".join(SCRATCH_NETWORKS)
        )
    if settings.feature_size and (features or network != HEAD):
        raise GhostError("--feature-size is for a frozen, pretrained backbone")

    if settings.probabilities:
        open_probabilities(Path(settings.probabilities), store)
    sizes: dict[str, float]
    weights, depends_on = None, [store.digests, store.labels, store.is_train]
    if features:
        file, rows = open_vectors(Path(features), "features", store)
        inputs_key, sizes = hash_files([Path(features)]), {"width": file.values.shape[1]}
        depends_on.append(rows)
    elif network == HEAD:
        side = median_side(*(store.index[name].to_numpy() for name in ("width", "height")))
        embedder = Embedder.fitting(find_checkpoint(backbone), side, settings.feature_size)
        inputs_key, sizes = embedder.key, {"side": embedder.side}
        weights = str(embedder.checkpoint.folder)
        depends_on.append(store.full_digests)
    else:
        inputs_key = hashlib.sha256(backbone.encode()).hexdigest()[:12]
        sizes = {"side": scratch_side(network, store.picture_side)}

    key = hashlib.sha256(repr((recipe, inputs_key, store.classes)).encode())
    for column in depends_on:
        key.update(column.tobytes())
    chosen = preset, backbone, features, inputs_key, recipe, key.hexdigest()[:12]
    plan = Plan(*chosen, sizes, weights, settings.probabilities, settings.evidence)
    return replace(plan, token_weights=_token_weights(store, settings, weights))


def _token_weights(store: Store, settings: Settings, weights: str | None) -> str | None:
    """Find DINOv2 for boxes or masks, unless the user chose a way that needs no download."""
    if not store.has_boxes and Masks.of(store) is None:
        return None
    if weights and Checkpoint(weights, Path(weights)).read(CONFIG).get("model_type") == "dinov2":
        return weights
    if (
        settings.features
        or settings.backbone in SCRATCH_NETWORKS
        or Path(settings.backbone).is_dir()
    ):
        return None
    return str(find_checkpoint(PHOTO_BACKBONE).folder)


def chosen_preset(preset: str, source: str) -> str:
    if preset != "auto":
        return preset
    return "long" if source == "mnist" else "quick"  # its few true overlaps need the longer run


def default_backbone(store: Store, settings: Settings) -> str:
    if settings.preset == "paper":
        return "paper"
    is_sketch = store.images.shape[3] == 1 and store.picture_side <= LARGEST_SCRATCH_SIDE
    return "small" if is_sketch and not settings.feature_size else PHOTO_BACKBONE
