"""The labels that a corrected copy gives to images on which the votes are tied."""

from collections.abc import Collection, Mapping

import numpy as np

from ghost.dataset.edits import Edit, Relabel
from ghost.dataset.model import Dataset
from ghost.decisions.reading import Decided
from ghost.results.answers import has_answers, read_consensus
from ghost.results.store import Store


def settled_ties(
    store: Store,
    data: Dataset,
    decided: Decided,
    changed: Collection[str],
    merged: Mapping[str, str],
) -> list[Edit]:
    """Such an image's label was drawn by lot, so it gets the consensus unless a person kept it."""
    if not has_answers(store) or len(store.classes) < 2:
        return []
    is_drawn = data.images["is_drawn"].to_numpy()[store.index["row"].to_numpy()]
    best, ids = read_consensus(store).labels, store.index["id"].to_pylist()
    edits: list[Edit] = []
    for row in np.flatnonzero(is_drawn).tolist():
        if ids[row] not in changed and row not in decided.disputed:
            label = decided.outcomes.get(row) or store.classes[best[row]]
            edits.append(Relabel(ids[row], merged.get(label, label)))
    return edits
