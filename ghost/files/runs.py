"""The Arrow file of one finished run."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.files.arrow import DamagedFile, from_matrix, read_arrow, to_array, write_arrow

KEPT_CLASSES = 32


@dataclass(frozen=True)
class Scores:
    row: np.ndarray
    label_distance: np.ndarray
    ghost_class: np.ndarray
    ghost_distance: np.ndarray
    nearest_classes: np.ndarray  # [rows, up to KEPT_CLASSES], nearest first
    nearest_distances: np.ndarray

    def distances(self, positions: np.ndarray, classes: int) -> np.ndarray:
        """float32 [positions, classes]. A class that was not kept counts as the farthest kept."""
        kept = self.nearest_distances[positions].astype(np.float32)
        full = np.repeat(kept[:, -1:], classes, axis=1)
        np.put_along_axis(full, self.nearest_classes[positions], kept, axis=1)
        return full


def write_run(path: Path, scores: Scores, **notes: Any) -> None:
    """Rows are written in rising order of `row`."""
    order = np.argsort(scores.row)
    arrays = {field.name: getattr(scores, field.name)[order] for field in fields(Scores)}
    columns = {name: from_matrix(a) if a.ndim == 2 else a for name, a in arrays.items()}
    write_arrow(path, pa.table(columns), **notes)


def read_run(path: Path) -> tuple[Scores, dict[str, Any]]:
    table, notes = read_arrow(path)
    return Scores(*(to_array(table[field.name]) for field in fields(Scores))), notes


def is_finished(path: Path) -> bool:
    try:
        read_arrow(path)
    except DamagedFile:
        return False
    return True
