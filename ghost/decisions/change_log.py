"""The changes that `ghost apply` makes: as edits, as a table, and in words."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ghost.dataset.edits import Add, DropImage, Edit, Relabel, Remove
from ghost.dataset.model import Dataset
from ghost.dataset.tags import tags_in
from ghost.decisions.changes import Change
from ghost.decisions.mend_edits import mends_in_words
from ghost.decisions.pixel_hashes import pixel_hashes_of
from ghost.decisions.proposal_changes import Mend
from ghost.direction import pointing
from ghost.log import log
from ghost.progress import counted
from ghost.results.proposal_decisions import Places, overlap
from ghost.results.store import Store


def edits_of(changes: dict[str, Change], data: Dataset) -> list[Edit]:
    """A change names a box or a whole image. To drop a box is not to drop its image."""
    if data.tagging:
        return _tag_edits(changes, data)
    annotated = set(data.annotations["id"].to_pylist())

    def edit(name: str, label: str | None) -> Edit:
        if label is None:
            return Remove(name) if data.has_boxes and name in annotated else DropImage(name)
        return Relabel(name, label) if name in annotated else Add(name, label)

    return [edit(name, change.new) for name, change in changes.items()]


def _tag_edits(changes: dict[str, Change], data: Dataset) -> list[Edit]:
    edits: list[Edit] = []
    for image, (old, new, _) in changes.items():
        added = [tag for tag in tags_in(new or "") if tag not in tags_in(old)]
        edits += [DropImage(image)] if new is None else [Add(image, tag) for tag in added]
    images, table = data.images["id"].take(data.annotated_rows), data.annotations
    table = table.append_column("of", images).filter(
        pc.is_in(images, pa.array([*changes], pa.string()))
    )
    for name, image, tag in zip(
        *table.select(["id", "of", "label"]).to_pydict().values(), strict=True
    ):
        if (new := changes[image].new) is not None and tag not in tags_in(new):
            edits.append(Remove(name))
    return edits


def change_log(store: Store, changes: dict[str, Change], new_ids: dict[str, str]) -> pa.Table:
    hashes = _hashes(store, list(changes))
    if whole_images := [name for name in changes if name not in hashes]:
        hashes |= _hashes(store.images_store, whole_images)
    columns = {
        "id": list(changes),
        "action": ["drop" if change.new is None else "relabel" for change in changes.values()],
        "label": [change.new for change in changes.values()],
        "old_label": [change.old for change in changes.values()],
        "reason": [change.reason for change in changes.values()],
        "moved_to": [new_ids.get(name) for name in changes],
        "picture": [hashes.get(name) for name in changes],
    }
    return pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()})


def _hashes(store: Store, ids: list[str]) -> dict[str, str]:
    rows = pc.index_in(pa.array(ids, pa.string()), store.index["id"]).drop_null().to_numpy()
    found = store.index["id"].take(rows).to_pylist()
    return dict(zip(found, pixel_hashes_of(store, rows), strict=True))


def say_each_change(changes: pa.Table) -> None:
    for row in changes.to_pylist():
        old, new = row["old_label"], row["label"]
        change = pointing(old, new) if new and row["action"] != "add" else new or old
        place = row["moved_to"] or row.get("box")
        moved = f", {'at' if row['action'] in ('add', 'repaint') else 'to'} {place}" * bool(place)
        log.info(f"{row['action']:<8}{row['id']} ({change}{moved}; {row['reason']})")
    log.info(f"Dry run: {len(changes):,} would change. Nothing was written.")


def say_accepted(changes: dict[str, Change], mends: Sequence[Mend], store: Store) -> None:
    rows = list(zip(*(store.index[name].to_pylist() for name in ("id", "split")), strict=True))
    sizes = Counter(split for _, split in rows)
    accepted = Counter(
        s for image, s in rows if image in changes and changes[image].reason == "suggestion"
    )
    parts = [f"{accepted[split]:,} of {size:,} in {split}" for split, size in sizes.items()]
    if not store.has_masks:
        log.info(f"Accepting suggestions: {', '.join(parts)}")
    if parts := mends_in_words([mend for mend in mends if mend.reason == "suggestion"]):
        log.info(f"Accepting proposals: {', '.join(parts)}")


def say_summary(
    changes: dict[str, Change], mends: Sequence[Mend], store: Store, out: Path, log_file: Path
) -> None:
    audited = store.index.select(["id", "image"] if store.has_boxes else ["id"]).to_pydict()
    touched = {*changes, *(d.annotation if store.has_boxes else d.image for d, _ in mends)}
    places = Places(store)
    for region in (d for d, _ in mends if d.kind == "wrong_region"):  # it may change any outline
        boxes = places.boxes_on(region.image)
        touched |= {name for name, _, box in boxes if region.box and overlap(box, region.box)}
    unchanged = sum(touched.isdisjoint(ids) for ids in zip(*audited.values(), strict=True))
    dropped = [name for name, change in changes.items() if change.new is None]
    others = changes.keys() - audited["id"]  # unlabelled images, or those that hold boxes
    gone, noun = f"{len(dropped):,} dropped", "boxes " * store.has_boxes
    if store.has_boxes and others:
        inside = sum(image in others for image in audited["image"])
        whole = f"{counted(len(others), 'image')} dropped with {inside:,} boxes"
        gone = f"{len(dropped) - len(others):,} dropped, {whole}"
    parts = [*mends_in_words(mends), f"{len(changes) - len(dropped):,} {noun}relabelled"]
    if store.has_masks:
        noun, gone = "images ", f"{counted(len(dropped), 'image')} dropped"
        parts.pop()
    skipped = store.notes["skipped"] - (0 if store.has_boxes else len(others))
    kept = f", {skipped:,} that the audit skipped carried over" if skipped else ""
    log.info(
        f"Wrote {out}: {', '.join([*parts, gone])}, {unchanged:,} {noun}unchanged{kept}. "
        f"The changes are in {log_file}"
    )
