"""`ghost diff`: what changed between two audits."""

from collections import Counter, defaultdict, deque
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.verdicts import VERDICTS
from ghost.direction import pointing
from ghost.results import layout
from ghost.results.readers import read_result
from ghost.results.store import Store

COMPARED = ("id", "split", "label", "verdict")
SCHEMA = pa.schema(
    (name, pa.string()) for name in ("change", *(f"{c}_{side}" for c in COMPARED for side in "ab"))
)
SHOWN = 5
Row = dict[str, Any]


def compare(a: Path, b: Path) -> tuple[list[str], pa.Table]:
    """In words, and a row for each image that differs."""
    stores = Store.open(a), Store.open(b)
    digest = "full_digest" if all(store.has_full_digests for store in stores) else "digest"
    old, new = (_rows(store, digest) for store in stores)
    are_numbered = any(store.has_numbered_ids for store in stores)
    changes = []
    for before, after in _paired(old, new, are_numbered):
        if before and after and before["label"] == after["label"]:
            # A decision that one audit only knew of may be written into the other's source.
            before, after = (row | {"label": row["source_label"]} for row in (before, after))
        if kinds := _changes(before, after, are_numbered):
            sides = {"a": before or {}, "b": after or {}}
            cells = {f"{c}_{side}": row.get(c) for c in COMPARED for side, row in sides.items()}
            changes.append({"change": " ".join(kinds), **cells})
    totals = [_totals(rows) for rows in (old, new)]
    lines = [f"{'':<17}{'A':>11}{'B':>11}{'change':>11}"]
    for name, first in totals[0].items():
        second = totals[1][name]
        lines.append(f"{name:<17}{first:>11,}{second:>11,}{round(second - first, 1):>+11,}")
    return [*lines, *_described(changes)], pa.Table.from_pylist(changes, SCHEMA)


def _rows(store: Store, digest: str) -> list[Row]:
    table = read_result(store, layout.AUDIT)[0].select([*COMPARED, "p_wrong"])
    index = store.index.take(pc.index_in(table["id"], store.index["id"]))
    table = table.append_column("source_label", index["label"])
    return table.append_column("picture", index[digest]).to_pylist()


def _paired(old: list[Row], new: list[Row], are_numbered: bool) -> list[tuple[Row | None, ...]]:
    """By name and picture; then by picture, for what moved; then by name, for what was edited."""
    pairs: list[tuple[Row | None, ...]] = []
    by_name = [("id", "picture"), ("picture", "label"), ("picture",), ("id",)]
    for keys in by_name[1:3] if are_numbered else by_name:
        waiting, unpaired = defaultdict[tuple, deque[Row]](deque), []
        for row in old:
            waiting[tuple(map(row.get, keys))].append(row)
        for row in new:
            if earlier := waiting.get(tuple(map(row.get, keys))):
                pairs.append((earlier.popleft(), row))
            else:
                unpaired.append(row)
        old, new = [row for rows in waiting.values() for row in rows], unpaired
    return [*pairs, *((row, None) for row in old), *((None, row) for row in new)]


def _changes(before: Row | None, after: Row | None, are_numbered: bool) -> list[str]:
    if before is None or after is None:
        return ["added" if after else "removed"]
    differs = {key: before[key] != after[key] for key in (*COMPARED, "picture")}
    is_renamed = differs["id"] and not are_numbered and not differs["label"]
    found = {
        "relabelled": differs["label"],
        "moved": differs["split"] or is_renamed,
        "edited": differs["picture"],
        "verdict": differs["verdict"],
    }
    return [kind for kind, holds in found.items() if holds]


def _totals(rows: list[Row]) -> dict[str, float]:
    verdicts = Counter(row["verdict"] for row in rows)
    estimate = round(sum(row["p_wrong"] or 0 for row in rows), 1)
    return {"images": len(rows), "estimated wrong": estimate, **{v: verdicts[v] for v in VERDICTS}}


def _described(changes: list[Row]) -> list[str]:
    found = defaultdict(list)
    for row in changes:
        for kind in row["change"].split():
            title = "{verdict_a} → {verdict_b}".format(**row) if kind == "verdict" else kind
            name = row["id_a"] or row["id_b"]
            if kind == "relabelled":
                name += f" ({pointing(row['label_a'], row['label_b'])})"
            elif kind == "moved":
                name += f" (now {row['id_b']})"
            found[kind == "verdict", title].append(name)
    return [
        f"{len(names):,} {title}: {', '.join(names[:SHOWN])}{', ...' * (len(names) > SHOWN)}"
        for (_, title), names in sorted(found.items())
    ] or ["No image, label or verdict differs."]
