"""`ghost diff`: what changed between two audits."""

from collections import Counter, defaultdict, deque
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.verdicts import VERDICTS
from ghost.direction import pointing
from ghost.presentation.proposal_findings import WORDS, count_of
from ghost.results import layout
from ghost.results.proposal_decisions import Places, overlap
from ghost.results.readers import read_result
from ghost.results.reviewed_proposals import ReviewedProposals
from ghost.results.store import Store

COMPARED = ("id", "split", "label", "verdict")
SCHEMA = pa.schema(
    (name, pa.string()) for name in ("change", *(f"{c}_{side}" for c in COMPARED for side in "ab"))
)
SHOWN = 5
SAME_BOX = 0.2  # the intersection over union from which a new box is an old one, moved
Row = dict[str, Any]


def compare(a: Path, b: Path) -> tuple[list[str], pa.Table]:
    """In words, and a row for each image that differs."""
    stores = Store.open(a), Store.open(b)
    digest = "full_digest" if all(store.has_full_digests for store in stores) else "digest"
    old, new = (_rows(store, digest) for store in stores)
    are_numbered = any(store.has_numbered_ids for store in stores)
    changes = []
    pairs = _paired(old, new, are_numbered)
    for before, after in _with_moved_boxes(pairs) if all(map(_has_views, stores)) else pairs:
        if before and after and before["label"] == after["label"]:
            # A decision that one audit only knew of may be written into the other's source.
            before, after = (row | {"label": row["source_label"]} for row in (before, after))
        if kinds := _changes(before, after, are_numbered):
            sides = {"a": before or {}, "b": after or {}}
            cells = {f"{c}_{side}": row.get(c) for c in COMPARED for side, row in sides.items()}
            changes.append({"change": " ".join(kinds), **cells})
    first, second = map(_totals, stores, (old, new))
    lines = [f"{'':<23}{'A':>12}{'B':>12}{'change':>12}"]
    for name in first | second:
        a_value, b_value = first.get(name), second.get(name)
        shown = ["not checked" if value is None else f"{value:,}" for value in (a_value, b_value)]
        change = "" if a_value is None or b_value is None else f"{round(b_value - a_value, 1):+,}"
        lines.append(f"{name:<23}{shown[0]:>12}{shown[1]:>12}{change:>12}".rstrip())
    return [*lines, *_described(changes)], pa.Table.from_pylist(changes, SCHEMA)


def _rows(store: Store, digest: str) -> list[Row]:
    table = read_result(store, layout.AUDIT)[0].select([*COMPARED, "p_wrong"])
    rows = pc.index_in(table["id"], store.index["id"]).to_numpy()
    index = store.index.take(rows)
    if _has_views(store):
        scenes = store.images_store.full_digests[store.image_rows[rows]]
        table = table.append_column("scene", [scenes]).append_column("view", index["view"])
    elif not store.has_boxes and (places := Places(store)).masks is not None:
        table = table.append_column("mask", [[*map(places.mask_hash, table["id"].to_pylist())]])
    table = table.append_column("source_label", index["label"])
    return table.append_column("picture", index[digest]).to_pylist()


def _has_views(store: Store) -> bool:
    return store.has_boxes and bool(store.notes["whole_images"])


def _with_moved_boxes(pairs: list[tuple[Row | None, ...]]) -> list[tuple[Row | None, ...]]:
    """A box that is gone and a new one that overlaps it, on the same image, are one box."""
    result = [pair for pair in pairs if all(pair)]
    gone = defaultdict(list)
    for before, after in pairs:
        if before and not after:
            gone[before["scene"]].append(before)
    for before, after in pairs:
        if after and not before:
            near = [
                (overlap(row["view"], after["view"]), at)
                for at, row in enumerate(gone[after["scene"]])
            ]
            shared, at = max(near, default=(0, 0))
            result.append((gone[after["scene"]].pop(at) if shared >= SAME_BOX else None, after))
    return [*result, *((row, None) for rows in gone.values() for row in rows)]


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
        "edited": differs["picture"] and "view" not in after,
        "refitted": differs["picture"] and "view" in after,
        "repainted": before.get("mask", after.get("mask")) != after.get("mask", before.get("mask")),
        "verdict": differs["verdict"],
    }
    return [kind for kind, holds in found.items() if holds]


def _totals(store: Store, rows: list[Row]) -> dict[str, float]:
    """A kind of proposal that was not checked has no entry."""
    verdicts = Counter(row["verdict"] for row in rows)
    estimate = round(sum(row["p_wrong"] or 0 for row in rows), 1)
    sizes = {"images": len(store.images_store)} if _has_views(store) else {}
    parts = ReviewedProposals.audited(store).summary().get("proposals", {})
    return {
        **sizes,
        store.task.noun: len(rows),
        "estimated wrong": estimate,
        **{verdict: verdicts[verdict] for verdict in VERDICTS},
        **{WORDS[kind].name: count_of(part) for kind, part in parts.items()},
    }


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
