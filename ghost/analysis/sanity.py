"""The paper's rule: which images a whole ensemble agrees to see in a second class."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Ghosts:
    """What the seeds say of each image."""

    commonest: np.ndarray
    votes: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    hits: np.ndarray
    unanimous: np.ndarray
    distinct: np.ndarray


def summarise_ghosts(classes: np.ndarray, distances: np.ndarray, threshold: float) -> Ghosts:
    """Reduce [seeds, images] ghost classes and distances. Tied votes go to the lowest class."""
    ordered = np.sort(classes, axis=0)
    votes = np.stack([(ordered == seed).sum(axis=0, dtype=np.int32) for seed in ordered])
    winner = votes.argmax(axis=0)
    images = np.arange(classes.shape[1])
    return Ghosts(
        commonest=ordered[winner, images],
        votes=votes[winner, images],
        mean=distances.mean(axis=0, dtype=np.float64),
        std=distances.std(axis=0, dtype=np.float64),
        hits=(distances < threshold).sum(axis=0, dtype=np.int32),
        unanimous=ordered[0] == ordered[-1],
        distinct=1 + (np.diff(ordered, axis=0) != 0).sum(axis=0),
    )


def agreed_within(ghosts: Ghosts, threshold: float) -> np.ndarray:
    return ghosts.unanimous & (ghosts.mean < threshold)


def sanity_cells(table: pa.Table) -> pa.Table:
    """`label, ghost_class, count` for each non-empty cell of the matrix, largest first."""
    counted = table.filter(table["in_sanity"]).group_by(["label", "ghost_class"])
    cells = counted.aggregate([([], "count_all")]).rename_columns({"count_all": "count"})
    order = [("count", "descending"), ("label", "ascending"), ("ghost_class", "ascending")]
    return cells.select(["label", "ghost_class", "count"]).sort_by(order)


def nearest_candidates(table: pa.Table, seeds: int) -> np.ndarray:
    """The training rows on whose ghost class all seeds agree, nearest first."""
    agreed = (table["split"].to_numpy() == "train") & (table["ghost_votes"].to_numpy() == seeds)
    rows = np.flatnonzero(agreed)
    return rows[np.argsort(table["ghost_mean"].to_numpy()[rows], kind="stable")]
