"""What the networks read: small images, or standardised features, in the stages' order."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from ghost.data.store import Store
from ghost.errors import GhostError
from ghost.files import layout
from ghost.files.matrix import blocks, read_matrix, write_matrix
from ghost.stages.choose import LARGEST_SCRATCH_SIDE, open_features
from ghost.stages.plan import Plan
from ghost.stages.rows import Rows
from ghost.training.recipe import HEAD

SMALL_SIDE = 28
BLOCK = 4096
STATISTICS_ROWS = 20_000
MOST_DEVIATIONS = 100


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


def write_inputs(folder: Path, device: str) -> None:
    store, plan, path = Store.open(folder), Plan.read(folder), folder / layout.INPUTS
    rows = Rows.of(store)
    write_matrix(path, len(rows), _inputs(store, plan, rows, device))
    trained = read_matrix(path)[: rows.train]
    if all((row == trained[0]).all() for row in trained):
        what = "features" if plan.features else "pixels"
        raise GhostError(f"all training images have the same {what}, so nothing can be learnt")


def _inputs(store: Store, plan: Plan, rows: Rows, device: str) -> Iterator[np.ndarray]:
    if plan.recipe.network != HEAD:
        side = scratch_side(plan.recipe.network, store.images.shape[1])
        return (resized(store.images[rows.order[b]], side) for b in blocks(len(rows), BLOCK // 4))
    if plan.features:
        features, positions = open_features(plan.features, store)
    else:
        from ghost.stages.features import cached_features  # the only path that needs torch

        features, positions = cached_features(store, plan, device)
    return _standardised(features, positions, store, rows)


def _standardised(
    features: np.ndarray, positions: np.ndarray, store: Store, rows: Rows
) -> Iterator[np.ndarray]:
    def read(block: slice) -> np.ndarray:
        values = features[positions[rows.order[block]]].astype(np.float64)
        if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))):
            row = rows.order[block][bad[0]]
            raise GhostError(f"the features of {store.index['id'][row]} hold NaN or infinity")
        return values

    sample = read(slice(0, min(rows.train, STATISTICS_ROWS)))
    mean, deviation = sample.mean(axis=0), sample.std(axis=0)
    deviation[deviation == 0] = np.inf
    for block in blocks(len(rows), BLOCK):
        scaled = (read(block) - mean) / deviation
        yield scaled.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS).astype(np.float16)
