"""The rows of an audit's spot check."""

from collections.abc import Iterable

import numpy as np

from ghost.analysis.spot_check import asking_order
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.results.error_counts import assess
from ghost.results.rows import split_names
from ghost.results.store import Store

USUAL_SIZE = 150


def split_numbers(store: Store, split: str | None) -> list[int]:
    """The number of this split, or of every split."""
    names = split_names(store)
    if split is not None and split not in names:
        raise GhostError(f"{store.folder} has no split {split!r}, only {quoted(names)}")
    return [number for number, name in enumerate(names) if split in (None, name)]


def spot_check_rows(
    store: Store, size: int = USUAL_SIZE, decided: Iterable[int] = (), split: str | None = None
) -> np.ndarray:
    """The next `size` rows of the store to ask about, none of them `decided`.

    They are shuffled, so that their order gives away nothing of the audit's opinion.
    """
    order = asking_order(assess(store, {}).strata_of(split_numbers(store, split)))
    rows = order[~np.isin(order, list(decided))][:size]
    return np.random.default_rng(0).permutation(rows)
