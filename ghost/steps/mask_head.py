"""The head for a store's masks, and its meeting with the head for boxes."""

from collections import defaultdict

import pyarrow as pa

from ghost.dense.base import DenseHead
from ghost.dense.masks.head import NAME, MaskHead
from ghost.dense.masks.outlines import reported_once
from ghost.results.masks import Masks
from ghost.results.observations import ByHead
from ghost.results.store import Store


def mask_head(store: Store) -> DenseHead | None:
    """Return None for a set without masks or outlines."""
    if (masks := Masks.of(store)) is None:
        return None
    index = store.images_store.index
    return MaskHead(masks, index["id"].to_pylist(), index["split"].to_numpy())


def with_outlines(store: Store, proposals: pa.Table, observed: ByHead) -> pa.Table:
    """Return the proposals of all heads, such that an object with an outline has only one."""
    masks, objects = Masks.of(store), observed.get(NAME, {}).get("objects")
    if masks is None or objects is None or not store.has_boxes:
        return proposals
    given_boxes: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for row in store.index.select(["image", "id", "box"]).to_pylist():
        given_boxes[row["image"]][row["id"]] = row["box"]
    ids = store.images_store.index["id"].to_pylist()
    return reported_once(proposals, objects, masks, ids, given_boxes)
