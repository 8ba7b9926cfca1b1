"""What the networks read: small images, or standardised features, in the stages' order."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from ghost.analysis.standardise import Standardised
from ghost.errors import GhostError
from ghost.files.matrix import blocks, read_matrix, write_matrix
from ghost.results import layout
from ghost.results.extended import extended, like, unlabelled_of
from ghost.results.plan import Plan
from ghost.results.rows import Rows
from ghost.results.store import Store
from ghost.results.suggestions import inputs_path
from ghost.steps.features import cached_features
from ghost.steps.given import open_probabilities, open_vectors, rows_of_unlabelled

SMALL_SIDE = 28
LARGEST_SCRATCH_SIDE = 32
BLOCK = 4096


def scratch_side(network: str, stored_side: int) -> int:
    return SMALL_SIDE if network == "small" or stored_side <= SMALL_SIDE else LARGEST_SCRATCH_SIDE


def resized(images: np.ndarray, side: int) -> np.ndarray:
    if images.shape[1] == side:
        return images
    pictures = (
        Image.fromarray(image.squeeze(2) if image.shape[2] == 1 else image) for image in images
    )
    small = [
        np.asarray(picture.resize((side, side), Image.Resampling.BILINEAR)) for picture in pictures
    ]
    return np.stack(small).reshape(len(images), side, side, -1)


def write_inputs(folder: Path, device: str, cores: int, cache: str | None) -> None:
    store, plan, path = Store.open(folder), Plan.read(folder), folder / layout.INPUTS
    rows = Rows.of(store)
    _write_probabilities(store, plan, rows)
    unlabelled, unlabelled_inputs = unlabelled_of(store), None
    if plan.from_scratch:
        side = scratch_side(plan.recipe.network, store.picture_side)
        parts = (resized(store.images[rows.order[b]], side) for b in blocks(len(rows), BLOCK // 4))
        if unlabelled:
            unlabelled_inputs = resized(like(np.array(unlabelled.images), store.images), side)
    else:
        if plan.features:
            file, positions = open_vectors(Path(plan.features), "features", store)
            features = file.values
            others = rows_of_unlabelled(file, unlabelled) if unlabelled else None
        else:
            features = cached_features(extended(store), plan, device, cores, cache)
            positions, others = np.split(np.arange(len(features)), [len(store)])
        scaled = Standardised.by(features, positions[store.is_train])
        parts = (scaled[positions[rows.order[b]]] for b in blocks(len(rows), BLOCK))
        unlabelled_inputs = scaled[others] if unlabelled and others is not None else None
    write_matrix(path, len(rows), parts)
    inputs_path(folder).unlink(missing_ok=True)
    if unlabelled_inputs is not None:
        write_matrix(inputs_path(folder), len(unlabelled_inputs), [unlabelled_inputs])
    trained = read_matrix(path)[: rows.train]
    if all((row == trained[0]).all() for row in trained):
        what = "features" if plan.features else "pixels"
        raise GhostError(f"all training images have the same {what}, so nothing can be learnt")


def _write_probabilities(store: Store, plan: Plan, rows: Rows) -> None:
    """With no columns if there are none."""
    parts: Iterable[np.ndarray] = [np.empty((len(rows), 0), np.float32)]
    if plan.probabilities:
        values, positions, columns = open_probabilities(Path(plan.probabilities), store)
        taken = (positions[rows.order[block]] for block in blocks(len(rows), BLOCK))
        parts = (values[part][:, columns].astype(np.float32) for part in taken)
    write_matrix(store.folder / layout.PROBABILITIES, len(rows), parts)
