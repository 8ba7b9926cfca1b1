"""Describing each image without its label, and finding its nearest training images."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.analysis.neighbours import Projection, isolation, nearest, unit_rows
from ghost.data.store import Store
from ghost.files import layout
from ghost.files.arrow import from_matrix, write_arrow
from ghost.files.matrix import blocks, read_matrix, write_matrix
from ghost.stages.inputs import BLOCK, STATISTICS_ROWS
from ghost.stages.rows import Originals, Rows

DESCRIPTOR_SIZE = 384
PIXEL_DESCRIPTOR_SIZE = 64  # finer components of raw pixels are mostly noise
SEARCH_SIZE = 128
NEIGHBOURS = 40
CLOSEST = 10


def find_neighbours(folder: Path) -> None:
    store, inputs = Store.open(folder), read_matrix(folder / layout.INPUTS)
    originals = Originals.find(inputs, Rows.of(store))
    trained = originals.trained
    size = DESCRIPTOR_SIZE if inputs.ndim == 2 else PIXEL_DESCRIPTOR_SIZE
    project = Projection.fit(inputs[trained[:STATISTICS_ROWS]], size)
    # Half-way to whitened: no few components decide who is near, and noise is not blown up.
    weights = project.deviations[:SEARCH_SIZE] ** -0.5
    searched = np.empty((len(inputs), len(weights)), np.float32)

    def describe(block: slice) -> np.ndarray:
        components = project(inputs[block])
        searched[block] = unit_rows(components[:, :SEARCH_SIZE] * weights)
        return unit_rows(components).astype(np.float16)

    write_matrix(
        folder / layout.DESCRIPTORS, len(inputs), map(describe, blocks(len(inputs), BLOCK))
    )
    found = nearest(searched, trained, min(NEIGHBOURS, len(trained) - 1))[originals.of]
    apart = isolation(inputs, found[:, :CLOSEST])
    table = pa.table({"neighbours": from_matrix(found), "isolation": apart})
    write_arrow(folder / layout.NEIGHBOURS, table, classes=store.classes, settings={})
