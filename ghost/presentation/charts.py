"""The numbers behind the report's charts. The page draws them in HTML, a notebook by matplotlib."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.dataset.tags import JOINER
from ghost.results.store import class_numbers

CHARTED_VERDICTS = ("wrong", "doubtful", "ambiguous")
CHARTED_KINDS = ("missing_box", "loose_box", "background_box", "wrong_region")
MOST_BARS = 10
MOST_COLUMNS = 120
MAP_SIZE = (1000, 640)
SPLIT_ORDER = {"train": 0, "val": 1, "test": 2}


@dataclass(frozen=True)
class Bars:
    """Stacked bars: each class's count in each of the `series`."""

    series: list[str]
    counts: dict[str, Counter[str]]
    caption: str
    title: str
    views: dict[str, str] = field(default_factory=dict)  # a class's list on the page, if another
    whole: int = 0  # the count of all pixels, if these are pixels

    @property
    def longest(self) -> int:
        return max((self.total(name) for name in self.counts), default=1)

    def total(self, name: str) -> int:
        return sum(self.counts[name][part] for part in self.series)

    def amount(self, count: int) -> str:
        """Return a count in words; pixels as a share of all."""
        return f"{count / self.whole:.1%}" if self.whole else f"{count:,}"


@dataclass(frozen=True)
class FeatureMap:
    rows: np.ndarray  # of the table
    points: np.ndarray  # [rows, 2], whole numbers from 1 to MAP_SIZE

    @classmethod
    def scaled(cls, rows: np.ndarray, points: np.ndarray) -> "FeatureMap":
        shares = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(min=1e-9)
        return cls(rows, ((0.02 + 0.96 * shares) * MAP_SIZE).round().astype(int))

    def by_class(self, table: pa.Table) -> dict[str, np.ndarray]:
        labels = table["label"].take(self.rows).cast(pa.string())
        names = sorted(labels.unique().to_pylist())
        numbers = class_numbers(labels, names)
        return {name: self.points[numbers == k] for k, name in enumerate(names)}

    def suspects(self, table: pa.Table) -> np.ndarray:
        verdicts = table["verdict"].take(self.rows)
        return self.points[pc.is_in(verdicts, pa.array(CHARTED_VERDICTS[:2])).to_numpy()]


def cross_counts(table: pa.Table, by: str, of: str) -> dict[str, Counter[str]]:
    """For each value of the column `by`, how often each value of the column `of` occurs."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in table.select([by, of]).group_by([by, of]).aggregate([([], "count_all")]).to_pylist():
        counts[str(row[by])][row[of]] = row["count_all"]
    return dict(sorted(counts.items()))


def by_label(table: pa.Table, of_suspects: bool = False) -> pa.Table:
    """A tagged set's table gets a row for each tag of each image, or for each suspect tag."""
    if "missing" not in table.column_names:
        return table
    lists = (
        [table["missing"], table["extra"]]
        if of_suspects
        else [pc.split_pattern(table["label"], JOINER)]
    )
    others = table.select([name for name in ("split", "verdict") if name in table.column_names])
    return pa.concat_tables(
        others.take(pc.list_parent_indices(tags)).append_column("label", pc.list_flatten(tags))
        for tags in lists
    )


def errors_by_class(table: pa.Table, proposed: pa.Table | None = None) -> Bars:
    """`proposed` has the `label` of each open proposal, and its kind as a `verdict`."""
    counts = cross_counts(by_label(table, of_suspects=True), "label", "verdict")
    by, kinds = (
        ("suspect tag", "tags") if "missing" in table.column_names else ("given label", "classes")
    )
    series, views = [v for v in CHARTED_VERDICTS if any(part[v] for part in counts.values())], {}
    if proposed:
        by = "the class that is there, or should be"
        series += [
            kind for kind in CHARTED_KINDS if kind in proposed["verdict"].unique().to_pylist()
        ]
        for name, part in cross_counts(proposed, "label", "verdict").items():
            suspects = counts.setdefault(name, Counter())
            if part.total() > sum(suspects[verdict] for verdict in CHARTED_VERDICTS):
                views[name] = "proposals"
            suspects.update(part)
    faults = {n: sum(c[v] for v in series if v != "ambiguous") for n, c in counts.items()}
    names = [name for name, part in counts.items() if any(part[v] for v in series)]
    names.sort(key=lambda name: (-faults[name], -counts[name]["ambiguous"]))
    caption = f"By {by}."
    if len(names) > MOST_BARS:
        caption = f"By {by}: the worst {MOST_BARS} of {len(names):,} {kinds} with any."
    shown = {name: counts[name] for name in names[:MOST_BARS]}
    return Bars(series, shown, caption, "Errors by class", views)


def class_balance(table: pa.Table) -> Bars:
    if "split" not in table.column_names:
        table = table.append_column("split", pa.repeat("all", len(table)))
    return _balance(cross_counts(by_label(table), "label", "split"), "Class balance by split", 0)


def pixel_balance(pixels: dict[str, Counter[str]]) -> Bars:
    """`pixels` has each class's count in each split."""
    whole = sum(part.total() for part in pixels.values())
    return _balance(pixels if whole else {}, "Pixels by class and split", whole)


def in_split_order(splits: Iterable[str]) -> list[str]:
    return sorted(set(splits), key=lambda split: (SPLIT_ORDER.get(split, 3), split))


def _balance(counts: dict[str, Counter[str]], title: str, whole: int) -> Bars:
    splits = in_split_order(split for part in counts.values() for split in part)
    names = sorted(counts, key=lambda name: -counts[name].total())
    if not any(names):
        return Bars([], {}, "", title)
    shown = np.unique(np.linspace(0, len(names) - 1, MOST_COLUMNS).round().astype(int))
    bars = Bars(splits, {names[k]: counts[names[k]] for k in shown}, "", title, whole=whole)
    ends = (f"{name} ({bars.amount(counts[name].total())})" for name in (names[0], names[-1]))
    sentences = ["From {} down to {}.".format(*ends)]
    for split in splits:
        if lacking := sum(not part[split] for part in counts.values()):
            sentences.append(f"Classes missing from {split}: {lacking:,}.")
    return replace(bars, caption=" ".join(sentences))
