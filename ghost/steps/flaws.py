"""Finding an audit's flawed images."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from ghost.checks.flaws import FLAWS, find_picture_flaws, flaw_lists
from ghost.checks.geometry import find_box_flaws
from ghost.files.arrow import to_array, write_arrow
from ghost.results import layout
from ghost.results.store import Store


def write_flaws(folder: Path, cores: int) -> None:
    store = Store.open(folder)
    with threadpool_limits(1):
        found = find_picture_flaws(store.for_checks(), store.sizes, cores)
    if store.has_boxes:
        boxes, views = (to_array(store.index[name]) for name in ("box", "view"))
        box_flaws = find_box_flaws(store.scenes, boxes, views, store.labels)
        # A small object is no flaw, and its enlarged crop is always soft.
        is_large = store.sizes.min(axis=1) >= store.picture_side
        box_flaws |= {
            "tiny": np.zeros(len(store), bool),
            "blurry": found[:, FLAWS.index("blurry")] & is_large,
        }
        for name, rows in box_flaws.items():
            found[:, FLAWS.index(name)] = rows
    table = pa.table({"flaws": flaw_lists(found)})
    write_arrow(folder / layout.FLAWS, table, classes=[], settings={}, audit_id=store.audit_id)
