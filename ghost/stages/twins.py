"""Finding near-identical images with different labels, or in different splits."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.analysis.neighbours import Projection, nearest
from ghost.analysis.twins import are_twins, distinct_pairs, similarities
from ghost.data.store import Store, class_numbers
from ghost.files import layout
from ghost.files.arrow import write_arrow
from ghost.files.csv_out import write_csv
from ghost.files.matrix import blocks
from ghost.stages.inputs import resized

SAMPLE_ROWS = 20_000
THUMBNAIL_SIDE = 16
SEARCH_SIZE = 48
NEIGHBOURS = 4


def find_twins(folder: Path) -> None:
    store = Store.open(folder)
    pairs = _candidate_pairs(store)
    splits = class_numbers(store.index["split"], ["train", "val", "test"])
    conflict = store.labels[pairs[:, 0]] != store.labels[pairs[:, 1]]
    matters = conflict | (splits[pairs[:, 0]] != splits[pairs[:, 1]])
    pairs, conflict = pairs[matters], conflict[matters]
    similarity = similarities(store.pictures, pairs)
    kept = np.flatnonzero(are_twins(similarity, conflict))
    kept = kept[np.lexsort((-similarity[kept], ~conflict[kept]))]

    sides = dict(zip("ab", pairs[kept].T, strict=True))
    columns = {
        f"{name}_{side}": store.index[name].take(rows)
        for name in ("id", "label", "split")
        for side, rows in sides.items()
    }
    kinds = pa.array(["across_splits", "different_labels"]).take(conflict[kept].astype(int))
    table = pa.table(columns | {"kind": kinds, "similarity": similarity[kept]})
    write_csv(folder / layout.TWINS_CSV, table)
    for side, rows in sides.items():
        table = table.append_column(f"row_{side}", pa.array(rows))
    name = store.notes["name"]
    write_arrow(
        folder / layout.TWINS,
        table,
        classes=store.classes,
        settings={},
        name=name,
        audit_id=store.audit_id,
    )


def _candidate_pairs(store: Store) -> np.ndarray:
    order = np.lexsort((store.labels, store.digests))
    side = min(THUMBNAIL_SIDE, store.images.shape[1])

    def thumbnails(rows: np.ndarray) -> list[np.ndarray]:
        return [resized(store.images[rows[block]], side) for block in blocks(len(rows), 1024)]

    project = Projection.fit(np.concatenate(thumbnails(order[:SAMPLE_ROWS])), SEARCH_SIZE)
    vectors = np.concatenate(
        [project(part) for block in blocks(len(order), 16_384) for part in thumbnails(order[block])]
    )
    neighbours = nearest(vectors, np.arange(len(vectors)), min(NEIGHBOURS, len(vectors) - 1))
    return np.sort(order[distinct_pairs(neighbours)], axis=1)
