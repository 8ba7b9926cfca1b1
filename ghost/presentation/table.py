"""An audit as the page shows it: its table, and the rows of each list."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.feature_map import lay_out, rows_to_map
from ghost.analysis.suspects import rows_to_review, suspect_rows
from ghost.checks.flaws import flaw_matrix
from ghost.files.matrix import read_matrix
from ghost.presentation.charts import FeatureMap
from ghost.presentation.drawing import class_colours, windows
from ghost.presentation.groups import PageGroups, joined
from ghost.presentation.page_proposals import PageProposals
from ghost.presentation.problems import example_rows, read_summary, table_counts
from ghost.presentation.scenes import Scenes
from ghost.presentation.selection import sanity_rows
from ghost.results import layout
from ghost.results.extended import extended
from ghost.results.issues import list_issues
from ghost.results.notes import AuditNotes
from ghost.results.readers import beside_store, read_audit_table, taken_decisions
from ghost.results.rows import Rows
from ghost.results.spot_check import spot_check_rows
from ghost.results.store import Store
from ghost.results.suggestions import read_suggestions
from ghost.results.tags import tagged_cells
from ghost.tasks.classes import LABEL_KINDS

NEXT_STRANGEST = 100


@dataclass(frozen=True)
class PageTable:
    """The page's rows are the store's, then the whole images of a set of boxes, then proposals."""

    labelled: Store
    store: Store  # with the unlabelled images after the audit's own
    table: pa.Table  # a row for each of the store's
    labelled_table: pa.Table  # its first rows, with the audit's own columns
    remaining: pa.Table  # the labelled rows that are not dropped, under their decided labels
    notes: AuditNotes
    summary: dict[str, Any]
    groups: PageGroups
    asking_order: np.ndarray  # of the unlabelled rows
    spot_check: np.ndarray
    feature_map: FeatureMap | None
    scenes: Scenes | None
    proposals: PageProposals

    @classmethod
    def read(cls, store: Store) -> "PageTable":
        """Of the audit in the store's folder."""
        remaining, notes = read_audit_table(store)
        audit, whole = beside_store(remaining, store), extended(store)
        waiting, scenes = read_suggestions(store), Scenes.of(store)
        return cls(
            labelled=store,
            store=whole,
            table=_with_unlabelled(audit, whole, waiting),
            labelled_table=audit,
            remaining=remaining,
            notes=notes,
            summary=read_summary(store.folder, remaining, notes),
            groups=PageGroups.of(store, audit, "related" in notes["checked"], scenes),
            asking_order=len(store) + np.argsort(waiting["place"].to_numpy()),
            spot_check=_spot_check(store, notes),
            feature_map=_feature_map(store, audit),
            scenes=scenes,
            proposals=PageProposals.read(store),
        )

    def __len__(self) -> int:
        return self.first_proposal + len(self.proposals)

    @property
    def first_scene(self) -> int:
        """The row of the first whole image."""
        return len(self.store) if self.store.has_boxes else 0

    @property
    def first_proposal(self) -> int:
        return len(self.store) + (len(self.scenes) if self.store.has_boxes and self.scenes else 0)

    @cached_property
    def ids(self) -> pa.ChunkedArray:
        images = [self.scenes.index] if self.store.has_boxes and self.scenes else []
        tables = [self.store.index, *images, self.proposals.table]
        return pa.chunked_array([c for table in tables for c in table["id"].chunks], pa.string())

    @cached_property
    def scene_numbers(self) -> np.ndarray:
        """For each row, the number of the whole image that it lies in, or -1."""
        numbers = np.full(len(self), -1)
        if self.scenes:
            numbers[: len(self.labelled)] = self.scenes.of_rows
            numbers[self.first_scene :][: len(self.scenes)] = np.arange(len(self.scenes))
            numbers[self.first_proposal :] = self.proposals.images
        return numbers

    @cached_property
    def given_boxes(self) -> np.ndarray:
        """[proposals, 4]: the box that each is about, or zeros."""
        boxes = self.scenes.boxes if self.scenes else np.zeros((0, 4))
        return np.vstack([boxes, np.zeros(4)])[self.proposals.subjects]

    @cached_property
    def windows(self) -> np.ndarray:
        """[proposals, 4]: the part of its image that each one's small picture shows."""
        sizes = self.scenes.sizes[self.proposals.images] if self.scenes else np.zeros((0, 2))
        return windows(self.proposals.boxes, self.given_boxes, sizes)

    @property
    def mask_classes(self) -> list[str]:
        return [] if not self.scenes or self.scenes.masks is None else self.scenes.masks.classes

    @cached_property
    def colours(self) -> dict[str, str]:
        """Of the classes of boxes and of masks, by name."""
        boxed = self.store.classes if self.store.has_boxes else []
        names = list(dict.fromkeys([*boxed, *self.mask_classes]))
        return dict(zip(names, class_colours(len(names)), strict=True))

    @property
    def has_labels(self) -> bool:
        """Whether the rows of the store have labels that were judged."""
        return "labels" in self.notes["checked"] and not self.store.has_masks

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
            summary=self.summary | table_counts(remaining) | summary,
        )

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
        issues = issues.filter(pc.is_in(issues["kind"], pa.array(LABEL_KINDS)))
        unless_decided = {
            "matrix": sanity_rows(table),
            "overlap": worst[fits[worst]],
            "flaws": _each_flaw_in_turn(table, strangest),
            "strange": strangest[has_class[strangest]][:NEXT_STRANGEST],
        }
        suspects = _conflicts_first(table, pc.unique(issues["row"]).to_numpy())
        return {
            "all": worst,
            "suspects": suspects[:0] if self.store.has_masks else suspects,
            "proposals": self.first_proposal + self.proposals.listed,
            "spot_proposals": self.first_proposal + self.proposals.spot_check,
            "unboxed": self.first_scene + (self.scenes.unboxed if self.scenes else np.arange(0)),
            "spot": self.spot_check,
            "unlabelled": self.asking_order,
            "copies": joined(self.groups.copies),
            "related": joined(self.groups.related),
            "strangers": strangest[~has_class[strangest]],
            **{name: rows[is_open[rows]] for name, rows in unless_decided.items()},
        }

    @cached_property
    def label_names(self) -> list[str]:
        """The classes, those of masks included; or the tags, and then the sets of tags in use."""
        if not self.store.has_tags:
            return list(dict.fromkeys([*self.store.classes, *self.mask_classes]))
        columns = (self.table[name].drop_null() for name in ("label", "suggested", "rival"))
        sets = (label for column in columns for label in column.unique().to_pylist())
        return list(dict.fromkeys([*self.store.classes, *sets]))

    @property
    def totals(self) -> dict[str, int]:
        return {name: len(rows) for name, rows in self.lists.items()}

    def examples(self, problem: str, count: int) -> np.ndarray:
        """The rows that show a kind of problem best."""
        if problem in ("flaws", "unlabelled"):
            return self.lists[problem][:count]
        if problem in self.proposals.checked:
            return self.first_proposal + self.proposals.open_of_kind(problem)[:count]
        suspects = example_rows(self.table, self.lists["suspects"], problem)
        return suspects[:count] if len(suspects) else self.groups.examples(problem, count)

    def typical(self, count: int) -> dict[int, list[int]]:
        """For each class, its surest images; or any that it has, if it was not judged."""
        table, labels = self.table, self.store.labels
        is_flagged = ~pc.is_in(table["verdict"], pa.array(["ok", "not_judged"])).to_numpy()
        is_other = pc.is_in(table["decision"], pa.array(["relabel", "drop"])).to_numpy()
        is_odd = table["in_sanity"].to_numpy() | flaw_matrix(table["flaws"]).any(axis=1)
        rows = np.arange(len(labels))
        if self.store.has_tags:
            rows, labels = tagged_cells(self.store.index["label"], self.store.classes)
        fits = ~(is_flagged | is_other)[rows] & (labels >= 0)
        rows, labels = rows[fits], labels[fits]
        is_unjudged = table["p_wrong"].is_null().to_numpy()
        merits = table["p_wrong"].fill_null(0).to_numpy(), is_odd, is_unjudged
        order = np.lexsort([*(merit[rows] for merit in merits), labels])
        classes, starts = np.unique(labels[order], return_index=True)
        parts = np.split(rows[order], starts[1:])
        return {k: part[:count].tolist() for k, part in zip(classes.tolist(), parts, strict=False)}


def _with_unlabelled(table: pa.Table, store: Store, waiting: pa.Table) -> pa.Table:
    """For such a row, `p_wrong` is the chance of its suggestion."""
    unlabelled = store.index.select(["id", "split", "index", "label"]).slice(len(table))
    columns = {name: waiting[name] for name in ("suggested", "rival", "p_rival")}
    columns |= {"p_wrong": waiting["chance"], "verdict": pa.repeat("not_judged", len(unlabelled))}
    columns |= {"in_sanity": pa.repeat(False, len(unlabelled))}
    unlabelled = pa.table({name: unlabelled[name] for name in unlabelled.column_names} | columns)
    return pa.concat_tables(
        [table.replace_schema_metadata(), unlabelled], promote_options="permissive"
    )


def _conflicts_first(table: pa.Table, suspects: np.ndarray) -> np.ndarray:
    """Copies under different labels prove an error, whatever the chance of each."""
    in_conflict, reading = table["conflict"].fill_null(False).to_numpy(), rows_to_review(table)
    return np.concatenate([reading[in_conflict[reading]], suspects[~in_conflict[suspects]]])


def _spot_check(store: Store, notes: AuditNotes) -> np.ndarray:
    if "bounds" not in notes["checked"] or store.has_masks:
        return np.arange(0)
    return spot_check_rows(store, decided=taken_decisions(store))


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
