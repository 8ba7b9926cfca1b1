"""Which images the page carries: the most useful ones that fit."""

import heapq
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jinja2.utils import htmlsafe_json_dumps

from ghost.data.store import Store, class_numbers
from ghost.figures.selection import FLAGGED, sanity_rows, suspect_rows
from ghost.review.thumbnails import thumbnail

# When not everything fits, the lists grow in these proportions.
SHARES = {"suspects": 12, "matrix": 4, "twins": 1, "doubtful": 0.5}
DOUBTFUL = 200
SIDE = 192
MANY_CLASSES = 100
_REFERENCE_BYTES = 12  # of a row number in one of the lists


def compact_json(value: Any) -> str:
    """JSON that is safe inside a script element."""
    return htmlsafe_json_dumps(value, separators=(",", ":"))


class Contents:
    """Lists of rows, with a record and a picture of each, and typical images of their classes.

    `lists` maps each name in SHARES to its entries: one row each, or two for twins.
    """

    def __init__(self, store: Store, table: pa.Table, twins: pa.Table, budget: int) -> None:
        self.records: dict[int, list[Any]] = {}
        self.typical: dict[int, list[int]] = {}
        self.lists: dict[str, list[list[int]]] = {name: [] for name in SHARES}
        self.size = 0
        self._store = store
        self._ids, self._splits, self._verdicts = (table[c] for c in ("id", "split", "verdict"))
        named = ("label", "suggested", "rival", "ghost_class")
        self._classes = np.stack([class_numbers(table[c], store.classes) for c in named], axis=1)
        self._votes, self._hits = (
            table[c].fill_null(0).to_numpy() for c in ("ghost_votes", "hits")
        )
        self._p_wrong = table["p_wrong"].to_numpy()
        self._aspects = store.index["width"].to_numpy() / store.index["height"].to_numpy()

        passed = np.flatnonzero(pc.equal(table["verdict"], "ok").to_numpy())
        passed = passed[np.argsort(self._p_wrong[passed], kind="stable")]
        self._surest = passed[~table["in_sanity"].to_numpy()[passed]]
        self._surest_labels = self._classes[self._surest, 0]
        suspects = suspect_rows(table)
        wanted = {
            "suspects": _with_every_verdict(table, suspects)[:, None],
            "matrix": sanity_rows(table)[:, None],
            "twins": np.stack([twins["row_a"].to_numpy(), twins["row_b"].to_numpy()], axis=1),
            "doubtful": passed[::-1][:DOUBTFUL, None],
        }
        self.totals = {name: len(entries) for name, entries in wanted.items()}
        for _, name, rows in heapq.merge(*(_turns(*entry) for entry in wanted.items())):
            if self.size >= budget:
                break
            self.lists[name].append(rows)
            for row in rows:
                self._add_for_review(row)
        self.lists["suspects"] = [[r] for r in suspects.tolist() if r in self.records]

    def _add_for_review(self, row: int) -> None:
        self.size += _REFERENCE_BYTES
        self._add(row, SIDE)
        # With many classes, typical images would crowd out the suspects.
        count, side = (2, SIDE // 2) if len(self._store.classes) > MANY_CLASSES else (4, SIDE)
        for number in self._classes[row].tolist():
            if number >= 0 and number not in self.typical:
                self.typical[number] = self._surest[self._surest_labels == number][:count].tolist()
                for example in self.typical[number]:
                    self.size += 2 * _REFERENCE_BYTES
                    self._add(example, side)

    def _add(self, row: int, side: int) -> None:
        if row in self.records:
            return
        chance = float(self._p_wrong[row])
        self.records[row] = [  # in the order that data.js reads
            self._ids[row].as_py(),
            self._splits[row].as_py(),
            self._verdicts[row].as_py(),
            *self._classes[row].tolist(),
            int(self._votes[row]),
            int(self._hits[row]),
            None if np.isnan(chance) else round(chance, 4),
            round(float(self._aspects[row]), 4),
            thumbnail(self._store.pictures(np.array([row]))[0], side),
        ]
        self.size += len(compact_json(self.records[row])) + _REFERENCE_BYTES


def _with_every_verdict(table: pa.Table, suspects: np.ndarray) -> np.ndarray:
    """Worst first, but each verdict gets a tenth of any prefix, so that none is crowded out."""
    verdicts = table["verdict"].take(suspects).to_numpy()
    place = np.arange(len(suspects))
    for verdict in FLAGGED:
        own = np.flatnonzero(verdicts == verdict)
        place[own] = np.minimum(own, 10 * np.arange(len(own)))
    return suspects[np.argsort(place, kind="stable")]


def _turns(name: str, entries: Iterable[np.ndarray]) -> Iterator[tuple[float, str, list[int]]]:
    for rank, rows in enumerate(entries):
        yield rank / SHARES[name], name, rows.tolist()
