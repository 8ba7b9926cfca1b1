"""Telling which image a decision is about, even after it was renamed or moved."""

import re
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.decisions.names import Names
from ghost.decisions.shifted_ids import change_log_of, remember_shifted_ids
from ghost.errors import GhostError
from ghost.files.arrow import read_arrow, write_arrow
from ghost.files.csv_in import read_sheet
from ghost.files.csv_out import unguard
from ghost.results import layout
from ghost.results.store import Store

# A hash of the pixels, and how many images have them if several do. The letter keeps it text.
PIXEL_HASH = re.compile(r"p([0-9a-f]{16})(?:x([0-9]{1,9}))?")


def pixel_hashes_of(
    store: Store, rows: np.ndarray, among: np.ndarray | slice = slice(None)
) -> list[str]:
    """Blank where the store has no hash that another audit would share."""
    if not store.has_full_digests:
        return [""] * len(rows)
    digests, every = store.full_digests[rows], np.sort(store.full_digests[among])
    counts = np.searchsorted(every, digests, "right") - np.searchsorted(every, digests)
    pairs = zip(digests.tolist(), counts.tolist(), strict=True)
    return [f"p{digest:016x}" + f"x{count}" * (count > 1) for digest, count in pairs]


def remember_lost_ids(old: Store, new: Store) -> None:
    """So that a decisions file with ids alone still finds an image that was renamed since."""
    remember_shifted_ids(old, new)
    rows = np.flatnonzero(~pc.is_in(old.index["id"], new.index["id"]).to_numpy())
    if not len(rows) or not old.has_full_digests:
        return
    lost = old.index.select(["id", "label"]).take(rows)
    lost = lost.append_column("picture", [pixel_hashes_of(old, rows)]).replace_schema_metadata()
    if (path := new.folder / layout.LOST_IDS).exists():
        lost = pa.concat_tables([read_arrow(path)[0].replace_schema_metadata(), lost])
    write_arrow(path, lost, classes=[], settings={})


class Finder:
    """Finds a decision's row, by its id or by its pixel hash."""

    def __init__(self, store: Store) -> None:
        self.store, self.ids = store, store.index["id"].to_pylist()
        self.names = Names("id", self.ids)

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {image: row for row, image in enumerate(self.ids)}

    def named(self, cell: str) -> int | None:
        found = self.names.candidates(cell)
        return self.row_of[found[0]] if len(found) == 1 else None

    def by_hash(self, cell: str, pixel_hash: str, where: str) -> int | None:
        """None if the set no longer has that image, or if identical ones leave it open which."""
        if not (parts := PIXEL_HASH.fullmatch(pixel_hash.strip().lower())):
            raise GhostError(f"{where}: the picture {pixel_hash!r} was altered; clear that cell")
        digest, count = np.uint64(int(parts[1], 16)), int(parts[2] or 1)
        digests, order = self._by_digest
        same = order[np.searchsorted(digests, digest) : np.searchsorted(digests, digest, "right")]
        row = self.named(cell)
        if row is not None and self.store.full_digests[row] == digest:
            # A number passes to the next image when one is dropped, and that may be its twin.
            return None if self.store.has_numbered_ids and len(same) < count else row
        if len(same) < count or (len(same) > 1 and self.store.has_numbered_ids):
            return None
        if len(same) > 1:
            name = unguard(cell).rpartition("/")[2]
            same = same[[self.ids[row].rpartition("/")[2] == name for row in same]]
        return int(same[0]) if len(same) == 1 else None

    @cached_property
    def _by_digest(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.store.full_digests, kind="stable")
        return self.store.full_digests[order], order

    @cached_property
    def lost(self) -> dict[str, tuple[str, str]]:
        """The hash and label of each id that this folder had once, or `ghost apply` changed."""
        known = {}
        log = change_log_of(self.store)
        if log and (sheet := read_sheet(log)).find("picture") is not None:
            for image, pixel_hash, label in zip(
                *map(sheet.column, ("id", "picture", "old_label")), strict=True
            ):
                known[unguard(image)] = pixel_hash, label
        if (path := self.store.folder / layout.LOST_IDS).exists():
            known |= {r["id"]: (r["picture"], r["label"]) for r in read_arrow(path)[0].to_pylist()}
        return known
