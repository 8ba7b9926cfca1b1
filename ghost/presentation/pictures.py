"""Which pictures the offline page carries, and how large: the most useful ones that fit."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from ghost.analysis.suspects import FLAGGED
from ghost.files.arrow import DamagedFile, read_arrow, write_arrow
from ghost.files.cache import ResultCache
from ghost.files.keys import key_of
from ghost.files.matrix import blocks
from ghost.images.codecs import own_limits
from ghost.images.items import Item
from ghost.parallel import threaded_map
from ghost.presentation.groups import joined
from ghost.presentation.scene_pictures import ENTRY_BYTES, FIRST_PAGE, ScenePacker
from ghost.presentation.table import PageTable
from ghost.presentation.thumbnails import thumbnail
from ghost.results import layout
from ghost.results.originals import Originals

# When not everything fits, the lists grow in these proportions.
SHARES = {"suspects": 12, "spot": 6, "matrix": 4, "copies": 4, "flaws": 1, "strangers": 1}
SHARES |= {"overlap": 1, "strange": 1, "all": 1, "unlabelled": 6, "related": 1}
SHARES |= {"proposals": 12, "spot_proposals": 6, "unboxed": 1}
DOUBTFUL = 200  # of all images, beyond the suspects
MOST_COPIES_SHOWN = 12  # of one picture
LARGE_SIDE, SIDE = 512, 192
LARGE_SHARE, TYPICAL_SHARE, SCENE_SHARE = 0.4, 0.25, 0.75  # of the budget, at most
TYPICAL_SIDES, SMALL_SIDES = (256, 192, 128, 96, 64, 32), (96, 80, 64, 48)
MANY_CLASSES = 100
SAMPLE = 24
FIRST_LISTS = ("proposals", "suspects")
WEBP = "image/webp;base64,"
_ENTRY_BYTES = ENTRY_BYTES + len(WEBP)


def typical_count(classes: int) -> int:
    return 4 if classes <= MANY_CLASSES else 2


def wanted_rows(page: PageTable) -> np.ndarray:
    """The rows of the lists, each once, so that any prefix has the head of every list."""
    lists = page.lists | {
        "suspects": _with_every_verdict(page),
        **{
            name: joined([rows[:MOST_COPIES_SHOWN] for rows in groups])
            for name, groups in (("copies", page.groups.copies), ("related", page.groups.related))
        },
        "all": page.lists["all"][: len(page.lists["suspects"]) + DOUBTFUL],
    }
    turns = np.concatenate([np.arange(len(lists[name])) / share for name, share in SHARES.items()])
    rows = np.concatenate([lists[name] for name in SHARES])[np.argsort(turns, kind="stable")]
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _with_every_verdict(page: PageTable) -> np.ndarray:
    """Worst first, but each verdict gets a tenth of any prefix, so that none is crowded out."""
    suspects = page.lists["suspects"]
    verdicts, place = page.table["verdict"].take(suspects).to_numpy(), np.arange(len(suspects))
    for verdict in FLAGGED:
        places = np.flatnonzero(verdicts == verdict)
        place[places] = np.minimum(places, 10 * np.arange(len(places)))
    return suspects[np.argsort(place, kind="stable")]


def packed_pictures(
    page: PageTable,
    typical: np.ndarray,
    wanted: np.ndarray,
    rows: np.ndarray,
    room: int,
    cores: int,
) -> dict[tuple[str, int], str]:
    """Return the pictures that fit in `room` bytes, by name and row, in the order of their use.

    `rows` are all that the file lists. Each picture is a `data:` address without those letters.
    """
    pictures: dict[tuple[str, int], str] = {}
    if page.scenes:
        scenes = ScenePacker(page, page.scenes, rows, cores)
        others = np.concatenate([page.lists["all"], rows])
        room -= scenes.pack(wanted, others[np.isin(others, rows)], SCENE_SHARE * room)
        pictures = scenes.pictures
    packer, count = Packer(page, room, cores), len(page.store)
    packer.pack(typical, wanted[wanted < count], rows[rows < count], is_small=bool(page.scenes))
    pictures |= {("small", row): WEBP + picture for row, picture in packer.pictures.items()}
    first = np.concatenate([*(page.lists[name][:FIRST_PAGE] for name in FIRST_LISTS), typical])
    images = (page.first_scene + page.scene_numbers[first[:1]]).tolist() if page.scenes else []
    names = [
        (name, row) for row in [*images, *first.tolist()] for name in ("scene", "mask", "small")
    ]
    return {name: pictures[name] for name in names if name in pictures} | pictures


class Packer:
    """Fills `pictures`, base64 WebP by row of the store, until the budget of bytes is spent."""

    def __init__(self, page: PageTable, budget: int, cores: int) -> None:
        self.store, self.originals, self.cores = page.store, Originals(page.store), cores
        self.pictures: dict[int, str] = {}
        self.budget = self.left = budget
        # The page is written again for the matrix and for each round of decisions.
        self.path, self.used = (
            self.store.folder / layout.PAGE_PICTURES,
            dict[tuple[int, int], str](),
        )
        self.key = key_of(self.store.digests, self.store.sizes)
        self.known: dict[tuple[int, int], str] = {}
        with suppress(DamagedFile):
            table, notes = read_arrow(self.path)
            if notes["key"] == self.key:
                self.known = {(r["row"], r["side"]): r["picture"] for r in table.to_pylist()}

    def pack(
        self, typical: np.ndarray, wanted: np.ndarray, others: np.ndarray, is_small: bool
    ) -> None:
        """`is_small` says that the whole images are seen large in another way."""
        share = TYPICAL_SHARE * self.budget
        self._add(typical, self._fitting(typical, TYPICAL_SIDES, share) or TYPICAL_SIDES[-1], share)
        if not is_small and self.originals.sizes.max() > self.store.picture_side:
            each = self._mean_size(wanted, LARGE_SIDE)
            self._add(wanted[: int(LARGE_SHARE * self.budget / each)], LARGE_SIDE, self.left)
        self._add(self._lacking(wanted), min(SIDE, self.store.picture_side), self.left)
        # The rest go in only if all do: a part of them would serve nobody.
        if side := self._fitting(rest := self._lacking(others), SMALL_SIDES, self.left):
            self._add(rest, side, self.left)
        if self.used.keys() - self.known.keys():
            rows = [{"row": r, "side": s, "picture": p} for (r, s), p in self.used.items()]
            write_arrow(
                self.path, pa.Table.from_pylist(rows), classes=[], settings={}, key=self.key
            )

    def _lacking(self, rows: np.ndarray) -> np.ndarray:
        return rows[~np.isin(rows, list(self.pictures))]

    def _fitting(self, rows: np.ndarray, sides: tuple[int, ...], room: float) -> int | None:
        return next((s for s in sides if 1.05 * len(rows) * self._mean_size(rows, s) <= room), None)

    def _mean_size(self, rows: np.ndarray, side: int) -> float:
        sample = rows[:: max(1, len(rows) // SAMPLE)]
        sizes = [len(picture) for _, picture in self._encoded(sample, side)]
        return sum(sizes) / max(len(sizes), 1) + _ENTRY_BYTES

    def _add(self, rows: np.ndarray, side: int, room: float) -> None:
        end = max(self.left - room, 0)
        for row, picture in self._encoded(rows, side):
            cost = len(picture) - len(self.pictures.get(row, "")) + _ENTRY_BYTES
            if self.left - cost < end:
                return
            self.pictures[row], self.left = picture, self.left - cost

    def _encoded(self, rows: np.ndarray, side: int) -> Iterator[tuple[int, str]]:
        keys = self.store.picture_keys
        with ResultCache("page pictures", side, self.store.picture_side) as cache:
            for row, cached in zip(rows.tolist(), cache.get(keys[rows]), strict=True):
                if cached:
                    self.used[row, side] = cached.decode()
            have = self.known.keys() | self.used.keys()
            is_known = np.array([(row, side) in have for row in rows.tolist()], bool)
            fresh = self._encoded_anew(rows[~is_known], side)
            for row in rows.tolist():
                while (row, side) not in self.used and (row, side) not in self.known:
                    made, picture = next(fresh)  # originals come in the source's order
                    self.used[made, side] = picture
                    cache.add(keys[made], picture.encode())
                yield row, self.used.setdefault((row, side), self.known.get((row, side), ""))

    def _encoded_anew(self, rows: np.ndarray, side: int) -> Iterator[tuple[int, str]]:
        encode = partial(self._encode, side)
        with own_limits():
            if side > self.store.picture_side:
                parts: Iterable = ([pair] for pair in self.originals.items(np.sort(rows)))
            else:
                parts = ([(row, None) for row in rows[b].tolist()] for b in blocks(len(rows), 64))
            for part in threaded_map(encode, parts, self.cores):
                yield from part

    def _encode(self, side: int, part: list[tuple[int, Item]]) -> list[tuple[int, str]]:
        if side > self.store.picture_side:
            return [(row, thumbnail(self.originals.pixels(row, item), side)) for row, item in part]
        rows = [row for row, _ in part]
        squares = self.store.pictures(np.array(rows))
        return [(row, thumbnail(square, side)) for row, square in zip(rows, squares, strict=True)]
