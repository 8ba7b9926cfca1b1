"""The audit as the page's script reads it: packed columns, and the rows of each list."""

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.suspects import WORTH_READING_FROM
from ghost.analysis.verdicts import VERDICTS
from ghost.checks.flaws import FLAWS, flaw_matrix
from ghost.checks.spares import ranked_groups
from ghost.files.arrow import to_array
from ghost.presentation.selection import sanity_rows
from ghost.results.extended import extended
from ghost.results.issues import list_issues
from ghost.results.rows import split_names
from ghost.results.store import Store, class_numbers
from ghost.results.suggestions import read_suggestions
from ghost.tasks.classes import LABEL_KINDS

NO_CHANCE = 65_535
NEXT_STRANGEST = 100
_CLASSES = {"label": "label", "suggested": "suggested", "rival": "rival", "ghost": "ghost_class"}
_CHANCES = {"pWrong": "p_wrong", "pRival": "p_rival", "pGhost": "p_ghost"}


@dataclass(frozen=True)
class PageTable:
    store: Store
    table: pa.Table  # a row for each of the store's
    lists: dict[str, np.ndarray]  # of rows; twins come two by two, and copies group by group
    copies: list[np.ndarray]

    @classmethod
    def of(cls, store: Store, table: pa.Table, twins: pa.Table) -> "PageTable":
        """`store` and `table` are of the labelled images; the rest are added."""
        known, waiting = len(store), read_suggestions(store)
        store = extended(store)
        table = _with_unlabelled(table, store, waiting)
        twins = twins.filter(pc.not_equal(twins["kind"], "same_split"))
        pairs = np.stack([twins["row_a"].to_numpy(), twins["row_b"].to_numpy()], axis=1)
        is_open = table["decision"].is_null().to_numpy()
        is_dropped = pc.equal(table["decision"], "drop").fill_null(False).to_numpy()
        pairs = pairs[~is_dropped[pairs].any(axis=1) & is_open[pairs].any(axis=1)]
        copies = _most_telling_first(ranked_groups(table, store.sizes), store)
        has_class = pc.not_equal(table["verdict"], "no_class").to_numpy()
        strangest = np.argsort(-table["strangeness"].fill_null(0).to_numpy(), kind="stable")
        worst = np.argsort(-table["p_wrong"].fill_null(0).to_numpy(), kind="stable")
        strangest, worst = strangest[strangest < known], worst[worst < known]
        fits = table["fits_rival"].fill_null(False).to_numpy()
        issues = list_issues(table.slice(0, known))
        suspect_issues = issues.filter(pc.is_in(issues["kind"], pa.array(LABEL_KINDS)))
        unless_decided = {
            "matrix": sanity_rows(table),
            "overlap": worst[fits[worst]],
            "flaws": _each_flaw_in_turn(table, strangest),
            "strange": strangest[has_class[strangest]][:NEXT_STRANGEST],
        }
        lists = {
            "all": worst,
            "suspects": suspect_issues["row"].to_numpy(),
            "unlabelled": known + np.argsort(waiting["place"].to_numpy()),
            "twins": pairs.ravel(),
            "copies": np.concatenate([pairs[:0, 0], *copies]),
            "strangers": strangest[~has_class[strangest]],
            **{name: rows[is_open[rows]] for name, rows in unless_decided.items()},
        }
        return cls(store, table, lists, copies)

    def packed(self, rows: np.ndarray) -> dict[str, Any]:
        """Only these rows, in the form that data.js describes."""
        store, places = self.store, np.full(len(self.store), -1)
        places[rows] = np.arange(len(rows))
        lists = {name: places[own] for name, own in self.lists.items()}
        pairs = lists["twins"].reshape(-1, 2)
        lists["twins"] = pairs[(pairs >= 0).all(axis=1)].ravel()
        return {
            "ids": store.index["id"].take(rows).to_pylist(),
            "classes": store.classes,
            "splits": split_names(store),
            "verdicts": VERDICTS,
            "flaws": FLAWS,
            "stopBelow": WORTH_READING_FROM,
            "isWhole": len(rows) == len(store),
            "hasEveryCopy": bool((lists["copies"] >= 0).all()),
            "hasNumberedIds": store.has_numbered_ids,
            "totals": {name: len(own) for name, own in self.lists.items()},
            "columns": {name: _packed(values[rows]) for name, values in self._columns().items()},
            "lists": {name: _packed(own[own >= 0]) for name, own in lists.items()},
            "digests": _packed(store.full_digests[rows], "<u8") if store.has_full_digests else None,
        }

    def _columns(self) -> dict[str, np.ndarray]:
        store, table = self.store, self.table

        def chances(column: str) -> np.ndarray:
            known = pc.coalesce(table[column], table["p_wrong"].cast(table[column].type))
            return np.nan_to_num(np.ceil(known.to_numpy() * (NO_CHANCE - 1)), nan=NO_CHANCE)

        digests = store.full_digests
        _, each, counts = np.unique(digests, return_inverse=True, return_counts=True)
        return {
            **{n: class_numbers(table[c], store.classes) + 1 for n, c in _CLASSES.items()},
            **{name: chances(column) for name, column in _CHANCES.items()},
            "split": class_numbers(table["split"], split_names(store)),
            "verdict": class_numbers(table["verdict"], list(VERDICTS)),
            "votes": table["ghost_votes"].fill_null(0).to_numpy(),
            "hits": table["hits"].fill_null(0).to_numpy(),
            "width": store.sizes[:, 0],
            "height": store.sizes[:, 1],
            "flaws": flaw_matrix(table["flaws"]) @ (1 << np.arange(len(FLAWS))),
            "reason": class_numbers(table["reason"], list(FLAWS)) + 1,
            "group": table["copy_group"].fill_null(-1).to_numpy() + 1,
            "identical": counts[each],
            **(_box_columns(store) if store.has_boxes else {}),
        }

    def typical(self, count: int) -> dict[int, list[int]]:
        """For each class, its surest images; or any that it has, if it was not judged."""
        table, labels = self.table, self.store.labels
        is_flagged = ~pc.is_in(table["verdict"], pa.array(["ok", "not_judged"])).to_numpy()
        is_other = pc.is_in(table["decision"], pa.array(["relabel", "drop"])).to_numpy()
        is_odd = table["in_sanity"].to_numpy() | flaw_matrix(table["flaws"]).any(axis=1)
        rows = np.flatnonzero(~is_flagged & ~is_other & (labels >= 0))
        is_unjudged = table["p_wrong"].is_null().to_numpy()
        merits = table["p_wrong"].fill_null(0).to_numpy(), is_odd, is_unjudged, labels
        rows = rows[np.lexsort([merit[rows] for merit in merits])]
        classes, starts = np.unique(labels[rows], return_index=True)
        parts = np.split(rows, starts[1:])
        return {k: own[:count].tolist() for k, own in zip(classes.tolist(), parts, strict=False)}


def _with_unlabelled(table: pa.Table, store: Store, waiting: pa.Table) -> pa.Table:
    """For such a row, `p_wrong` is the chance of its suggestion."""
    later = store.index.select(["id", "split", "index", "label"]).slice(len(table))
    columns = {name: waiting[name] for name in ("suggested", "rival", "p_rival")}
    columns |= {"p_wrong": waiting["chance"], "verdict": pa.repeat("not_judged", len(later))}
    columns |= {"in_sanity": pa.repeat(False, len(later))}
    later = pa.table({name: later[name] for name in later.column_names} | columns)
    return pa.concat_tables([table.replace_schema_metadata(), later], promote_options="permissive")


def _box_columns(store: Store) -> dict[str, np.ndarray]:
    """Each edge's distance from its side of the image."""
    corners, sides = np.split(to_array(store.index["view"]), 2, axis=1)
    edges = (np.hstack([corners, 1 - corners - sides]).clip(0, 1) * NO_CHANCE).round().T
    named = dict(zip(("left", "top", "right", "bottom"), edges, strict=True))
    return named | {
        "scene": store.scenes,
        "aspect": np.ceil(1000 * store.index["aspect"].to_numpy()),
    }


def _packed(values: np.ndarray, kind: str | None = None) -> dict[str, str]:
    values = values.astype(kind or np.min_scalar_type(int(values.max(initial=0))))
    return {"type": values.dtype.name, "bytes": base64.b64encode(values.tobytes()).decode()}


def _most_telling_first(copies: list[np.ndarray], store: Store) -> list[np.ndarray]:
    """Groups with different labels, then leaks, then the largest."""

    def order(rows: np.ndarray) -> tuple[bool, bool, int]:
        return np.ptp(store.labels[rows]) == 0, len(set(store.is_train[rows])) == 1, -len(rows)

    return sorted(copies, key=order)


def _each_flaw_in_turn(table: pa.Table, order: np.ndarray) -> np.ndarray:
    found = flaw_matrix(table["flaws"])[order]
    turns = np.where(found, found.cumsum(axis=0, dtype=np.int32), len(table) + 1).min(axis=1)
    return order[np.argsort(turns, kind="stable")][: found.any(axis=1).sum()]
