"""A finished ensemble as the paper looks at it: the training images only."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ghost.analysis.sanity import Ghosts, agreed_within, summarise_ghosts
from ghost.files.arrow import read_arrow
from ghost.results import layout
from ghost.results.store import Store
from ghost.steps.aggregate import read_ensemble


@dataclass(frozen=True)
class Ensemble:
    store: Store
    ghosts: Ghosts
    notes: dict[str, Any]
    runs: list[dict[str, Any]]

    @classmethod
    def open(cls, folder: Path) -> "Ensemble":
        store, notes = Store.open(folder), read_arrow(folder / layout.GHOSTS)[1]
        classes, distances, runs = read_ensemble(folder, notes["seeds"])
        train = store.is_train
        ghosts = summarise_ghosts(classes[:, train], distances[:, train], notes["threshold"])
        return cls(store, ghosts, notes, runs)

    def counted(self, threshold: float) -> np.ndarray:
        return agreed_within(self.ghosts, threshold)

    def matrix(self, threshold: float) -> np.ndarray:
        """counts[ghost class, label]."""
        classes, chosen = len(self.store.classes), self.counted(threshold)
        labels = self.store.labels[self.store.is_train]
        cells = self.ghosts.commonest[chosen].astype(np.int64) * classes + labels[chosen]
        return np.bincount(cells, minlength=classes**2).reshape(classes, classes)
