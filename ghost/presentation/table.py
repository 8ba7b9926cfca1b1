"""The audit as the page's script reads it: packed columns, and the rows of each list."""

import base64
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.feature_map import lay_out, rows_to_map
from ghost.analysis.suspects import WORTH_READING_FROM, suspect_rows
from ghost.analysis.verdicts import VERDICTS
from ghost.checks.flaws import FLAWS, flaw_matrix
from ghost.checks.spares import ranked_groups
from ghost.decisions.shifted_ids import shifts_of
from ghost.files.arrow import to_array
from ghost.files.matrix import read_matrix
from ghost.presentation.charts import FeatureMap
from ghost.presentation.problems import example_rows, read_summary
from ghost.presentation.selection import sanity_rows
from ghost.results import layout
from ghost.results.copies import ImageGroups, saved_groups
from ghost.results.extended import extended
from ghost.results.issues import list_issues
from ghost.results.notes import AuditNotes
from ghost.results.readers import beside_store, read_audit_table, taken_decisions
from ghost.results.rows import Rows, split_names
from ghost.results.store import Store, class_numbers
from ghost.results.suggestions import read_suggestions
from ghost.tasks.classes import LABEL_KINDS

NO_CHANCE = 65_535
NEXT_STRANGEST = 100
_CLASSES = {"label": "label", "suggested": "suggested", "rival": "rival", "ghost": "ghost_class"}
_CHANCES = {"pWrong": "p_wrong", "pRival": "p_rival", "pGhost": "p_ghost"}


@dataclass(frozen=True)
class PageTable:
    labelled: Store
    store: Store  # with the unlabelled images after the audit's own
    table: pa.Table  # a row for each of the store's
    labelled_table: pa.Table  # its first rows, with the audit's own columns
    remaining: pa.Table  # the labelled rows that are not dropped, under their decided labels
    notes: AuditNotes
    summary: dict[str, Any]
    asking_order: np.ndarray  # of the unlabelled rows
    spot_check: np.ndarray
    feature_map: FeatureMap | None

    @classmethod
    def read(cls, store: Store) -> "PageTable":
        """Of the audit in the store's folder."""
        remaining, notes = read_audit_table(store)
        audit, waiting, whole = (
            beside_store(remaining, store),
            read_suggestions(store),
            extended(store),
        )
        return cls(
            store,
            whole,
            _with_unlabelled(audit, whole, waiting),
            audit,
            remaining,
            notes,
            read_summary(store.folder, remaining, notes),
            len(store) + np.argsort(waiting["place"].to_numpy()),
            np.arange(0),
            _feature_map(store, audit),
        )

    def ranked_again(
        self, remaining: pa.Table, decided: list[int], summary: dict[str, Any]
    ) -> "PageTable":
        """With new verdicts. A `decided` row keeps the audit's, so that Reset brings them back."""
        audit, count = self.labelled_table, len(self.labelled_table)
        fresh = beside_store(remaining, self.labelled)
        places = np.arange(count)
        places[decided] += count
        audit = pa.concat_tables([fresh, audit], promote_options="permissive").take(places)
        table = pa.concat_tables([audit, self.table.slice(count)], promote_options="permissive")
        return replace(
            self,
            table=table,
            labelled_table=audit,
            remaining=remaining,
            summary=self.summary | summary,
        )

    @cached_property
    def copies(self) -> list[np.ndarray]:
        """The rows of each group, the best to keep first."""
        return self._groups(self.labelled_table)

    @cached_property
    def related(self) -> list[np.ndarray]:
        """The groups that hold more than the copies of one picture."""
        if "related" not in self.notes["checked"]:
            return []
        copies = self.table["copy_group"].fill_null(-1).to_numpy()
        numbers = saved_groups(self.labelled)[1]
        column = pa.array(numbers, mask=numbers < 0)
        groups = self._groups(
            self.labelled_table.drop_columns("copy_group").append_column("copy_group", column)
        )
        return [rows for rows in groups if copies[rows[0]] < 0 or np.ptp(copies[rows]) > 0]

    def _groups(self, table: pa.Table) -> list[np.ndarray]:
        """Those with different labels first, then leaks, then the largest."""
        store = self.labelled
        groups = ranked_groups(table, store.sizes)
        if store.has_boxes:  # a group is of whole images, and one box stands for each
            groups = [rows[np.unique(store.scenes[rows], return_index=True)[1]] for rows in groups]
        return sorted(
            (rows for rows in groups if len(rows) > 1),
            key=lambda rows: (not self._is_disputed(rows), not self._leaks(rows), -len(rows)),
        )

    def _is_disputed(self, rows: np.ndarray) -> bool:
        return (
            bool(self._disputed_scenes[rows[0]])
            if self.has_groups_of_scenes
            else np.ptp(self.store.labels[rows]) > 0
        )

    @property
    def has_groups_of_scenes(self) -> bool:
        """Whether a box's group is known to be that of its whole image."""
        return self.store.has_boxes and "related" in self.notes["checked"]

    @cached_property
    def _disputed_scenes(self) -> np.ndarray:
        """For each box, whether its image has a copy with other boxes."""
        groups = ImageGroups.of(self.labelled, taken_decisions(self.labelled))
        return groups.disputed[groups.of_rows]

    def _leaks(self, rows: np.ndarray) -> bool:
        return len(set(self.store.is_train[rows])) > 1

    @cached_property
    def lists(self) -> dict[str, np.ndarray]:
        """The rows of each of the page's lists. Groups follow one another."""
        table = self.labelled_table
        is_open = table["decision"].is_null().to_numpy()
        has_class = pc.not_equal(table["verdict"], "no_class").to_numpy()
        strangest = np.argsort(-table["strangeness"].fill_null(0).to_numpy(), kind="stable")
        worst = np.argsort(-table["p_wrong"].fill_null(0).to_numpy(), kind="stable")
        fits = table["fits_rival"].fill_null(False).to_numpy()
        issues = list_issues(table)
        unless_decided = {
            "matrix": sanity_rows(table),
            "overlap": worst[fits[worst]],
            "flaws": _each_flaw_in_turn(table, strangest),
            "strange": strangest[has_class[strangest]][:NEXT_STRANGEST],
        }
        return {
            "all": worst,
            "suspects": issues.filter(pc.is_in(issues["kind"], pa.array(LABEL_KINDS)))[
                "row"
            ].to_numpy(),
            "spot": self.spot_check,
            "unlabelled": self.asking_order,
            "copies": _joined(self.copies),
            "related": _joined(self.related),
            "strangers": strangest[~has_class[strangest]],
            **{name: rows[is_open[rows]] for name, rows in unless_decided.items()},
        }

    @property
    def totals(self) -> dict[str, int]:
        return {name: len(rows) for name, rows in self.lists.items()}

    def examples(self, problem: str) -> np.ndarray:
        """The rows that show a kind of problem best. Copies come two by two."""
        pairs = {
            "conflicts": (self.copies, self._is_disputed),
            "leaks": (self.copies, self._leaks),
            "related": (self.related, self._leaks),
            "copies": (self.copies, lambda rows: not self._is_disputed(rows)),
        }
        if problem in pairs:
            groups, test = pairs[problem]
            return _joined([rows[[0, -1]] for rows in islice(filter(test, groups), 4)])
        if problem in ("flaws", "strangers", "unlabelled"):
            return self.lists[problem]
        return example_rows(self.table, self.lists["suspects"], problem)

    def packed(self, rows: np.ndarray) -> dict[str, Any]:
        """Only these rows, in the form that data.js describes."""
        store, places = self.store, np.full(len(self.store), -1)
        places[rows] = np.arange(len(rows))
        lists = {name: places[own] for name, own in self.lists.items()}
        return {
            "ids": store.index["id"].take(rows).to_pylist(),
            "classes": store.classes,
            "splits": split_names(store),
            "verdicts": VERDICTS,
            "flaws": FLAWS,
            "stopBelow": WORTH_READING_FROM,
            "isWhole": len(rows) == len(store),
            "hasEveryCopy": bool((lists["copies"] >= 0).all()),
            "hasShiftedIds": any(shifts_of(store)),
            "noun": "box" if store.has_boxes else "image",
            "totals": self.totals,
            "columns": {name: _packed(values[rows]) for name, values in self._columns().items()},
            "lists": {name: _packed(own[own >= 0]) for name, own in lists.items()},
            "digests": _packed(store.full_digests[rows], "<u8") if store.has_full_digests else None,
        }

    def _columns(self) -> dict[str, np.ndarray]:
        store, table = self.store, self.table

        def chances(column: str) -> np.ndarray:
            known = pc.coalesce(table[column], table["p_wrong"].cast(table[column].type))
            return np.nan_to_num(np.ceil(known.to_numpy() * (NO_CHANCE - 1)), nan=NO_CHANCE)

        _, each, counts = np.unique(store.full_digests, return_inverse=True, return_counts=True)
        points = np.zeros((len(store), 2), int)
        if self.feature_map:
            points[self.feature_map.rows] = self.feature_map.points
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
            "copies": _group_numbers(self.copies, len(store)),
            "related": _group_numbers(self.related, len(store)),
            "disputed": _group_numbers([*filter(self._is_disputed, self.copies)], len(store)) > 0,
            "x": points[:, 0],
            "y": points[:, 1],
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


def _joined(groups: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.arange(0), *groups])


def _group_numbers(groups: list[np.ndarray], count: int) -> np.ndarray:
    """From 1, with 0 for a row that is in none."""
    numbers = np.zeros(count, int)
    numbers[_joined(groups)] = np.repeat(np.arange(len(groups)) + 1, [*map(len, groups)])
    return numbers


def _feature_map(store: Store, audit: pa.Table) -> FeatureMap | None:
    if not (store.folder / layout.INPUTS).exists():
        return None
    rows = rows_to_map(len(store), suspect_rows(audit))
    places = np.argsort(Rows.of(store).order)[rows]
    return FeatureMap.scaled(rows, lay_out(read_matrix(store.folder / layout.INPUTS)[places]))


def _each_flaw_in_turn(table: pa.Table, order: np.ndarray) -> np.ndarray:
    found = flaw_matrix(table["flaws"])[order]
    turns = np.where(found, found.cumsum(axis=0, dtype=np.int32), len(table) + 1).min(axis=1)
    return order[np.argsort(turns, kind="stable")][: found.any(axis=1).sum()]
