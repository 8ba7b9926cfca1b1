"""The audit's calibrated class probabilities, for `assign_distinct` and other uses."""

from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.errors import GhostError
from ghost.files.arrow import to_array
from ghost.files.csv_out import write_csv
from ghost.groups.constraint import FLOOR
from ghost.results import layout
from ghost.results.guard import require_new
from ghost.results.readers import read_result, taken_decisions
from ghost.results.store import Store


def class_probabilities(folder: str | PathLike[str]) -> np.ndarray:
    """Read each image's chance of each class, judged from the image alone and not from its label.

    Args:
        folder: The audit's folder.

    Returns:
        float32 [images, classes], in the order of audit.arrow's rows and of its `classes`.
    """
    store = Store.open(Path(folder))
    if store.has_tags:
        raise GhostError(f"{folder} is an audit of tags, whose chances are in its issues.csv")
    beliefs, notes = read_result(store, layout.BELIEFS)
    beliefs = beliefs.filter(_is_kept(store))
    probabilities = np.full((len(beliefs), len(notes["classes"])), FLOOR, np.float32)
    chances = to_array(beliefs["from_image"]).clip(min=FLOOR)
    np.put_along_axis(probabilities, to_array(beliefs["candidates"]), chances, axis=1)
    return probabilities


def _is_kept(store: Store) -> np.ndarray:
    dropped = [row for row, label in taken_decisions(store).items() if label is None]
    return ~np.isin(np.arange(len(store)), dropped)


def write_probabilities(folder: Path, out: Path) -> None:
    """Write a CSV file of `id`, `group` and each class's chance, at a path that is new."""
    require_new(out, folder)
    store = Store.open(folder)
    index = store.index.select(["id", "group"]).filter(_is_kept(store))
    columns = [*index.columns, *class_probabilities(folder).T]
    write_csv(out, pa.table(columns, names=["id", "group", *store.classes]))
