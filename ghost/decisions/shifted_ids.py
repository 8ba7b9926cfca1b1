"""Ids such as `train/5` and `a.jpg#2` pass to the next row when one is dropped.

A decision with an id alone may then be about the row that had the id before. Three records show
that ids have shifted: the change logs of a corrected set, an earlier audit in the same folder, and
this user's earlier audits of the same pictures in any folder.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.decisions.lines import Line
from ghost.errors import GhostError
from ghost.files.arrow import read_arrow, write_arrow
from ghost.files.csv_in import read_sheet
from ghost.files.csv_out import unguard
from ghost.files.keys import key_of
from ghost.formats.request import CHANGE_LOG, log_beside
from ghost.results import layout
from ghost.results.memory import recall, recall_all, remember, shared_pictures
from ghost.results.store import Store

SHIFTED_IDS = layout.WORK / "shifted_ids.arrow"
_NUMBERINGS = "numberings"
_NUMBERED = re.compile(r"(.*[/#])([0-9]{1,18})", re.DOTALL)


@dataclass(frozen=True)
class Shift:
    time: int  # in nanoseconds: the ids had shifted by then. It is 0 if that is not known
    has_shifted: Callable[[str], bool]
    done: set[tuple[str, str]]  # the id and the action of each change that was decided before


def change_log_of(store: Store) -> Path | None:
    """The log that `ghost apply` wrote with this source, if it is a corrected set."""
    source = Path(store.notes["source"]["location"])
    log = source / CHANGE_LOG if source.is_dir() else source.parent / log_beside(source.name)
    return log if log.is_file() else None


def remember_shifted_ids(old: Store, new: Store) -> None:
    """Record the numbered ids that name other pixels in `new` than they did in `old`."""
    if not new.has_numbered_ids or not old.has_full_digests:
        return
    if not len(table := _shifted(old.index, new)):
        return
    if (path := new.folder / SHIFTED_IDS).exists():
        table = pa.concat_tables([read_arrow(path)[0].replace_schema_metadata(), table])
    write_arrow(path, table, classes=[], settings={})


def remember_numbering(store: Store, decided: Collection[tuple[str, str]] = ()) -> None:
    """Record which picture each numbered id names, for audits in other folders.

    `decided` has the id and the action of changes that were asked for under this numbering.
    """
    if not store.has_numbered_ids or not store.has_full_digests:
        return
    table, key = _numbering_of(store)
    known = recall(_NUMBERINGS, key)
    since = known[1]["since"] if known else _time_of(store.folder / layout.INDEX)
    before = set(map(tuple, known[1]["decided"])) if known else set()
    if not known or not before.issuperset(decided):
        remember(_NUMBERINGS, key, table, since=since, decided=sorted(before.union(decided)))


def _numbering_of(store: Store) -> tuple[pa.Table, str]:
    """The id and pixel hash of each audited row, without those of an extended store, and a key."""
    audited = Store.open(store.folder)
    key = key_of(audited.index["id"].to_pylist(), audited.full_digests)
    return audited.index.select(["id", "full_digest"]), key


def _time_of(path: Path) -> int:
    return path.stat().st_mtime_ns


def _shifted(old: pa.Table, new: Store) -> pa.Table:
    """Each `id` of an old index that names other pixels now, and whether its picture `is_gone`."""
    places = pc.index_in(old["id"], new.index["id"]).fill_null(-1).to_numpy()
    before, after = old["full_digest"].to_numpy(), new.full_digests
    is_gone = _occurrences(before, after) < _occurrences(before, before)
    rows = np.flatnonzero((places >= 0) & ((after[places] != before) | is_gone))
    return pa.table({"id": old["id"].take(rows), "is_gone": is_gone[rows]})


def _occurrences(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    among = np.sort(among)
    return np.searchsorted(among, values, "right") - np.searchsorted(among, values)


def shifts_of(store: Store) -> Iterator[Shift]:
    """Each known occasion on which this set's ids passed to other rows."""
    if not store.has_numbered_ids:
        return
    if (path := store.folder / SHIFTED_IDS).exists():
        yield _recorded_shift(read_arrow(path)[0], _time_of(path))
    if log := change_log_of(store):
        # The logs of earlier rounds were copied along, so their times say nothing.
        earlier = log.parent.glob("changes-[0-9]*.csv") if log.name == CHANGE_LOG else ()
        times = {log: _time_of(log)} | dict.fromkeys(earlier, 0)
        yield from filter(None, map(_logged_shift, times, times.values()))
    if store.has_full_digests:
        yield from _remembered_shifts(store)


def _recorded_shift(shifted: pa.Table, time: int) -> Shift:
    done = {(image, "drop") for image in shifted["id"].filter(shifted["is_gone"]).to_pylist()}
    return Shift(time, set(shifted["id"].to_pylist()).__contains__, done)


def _remembered_shifts(store: Store) -> Iterator[Shift]:
    """From each earlier numbering of mostly the same pictures."""
    known = recall(_NUMBERINGS, _numbering_of(store)[1])
    since = known[1]["since"] if known else _time_of(store.folder / layout.INDEX)
    for table, notes in recall_all(_NUMBERINGS):
        if (
            notes["since"] < since
            and shared_pictures(table["full_digest"], store.index["full_digest"]) > 0.5
            and len(shifted := _shifted(table, store))
        ):
            yield (shift := _recorded_shift(shifted, since))
            yield replace(shift, done={(image, action) for image, action in notes["decided"]})


def _logged_shift(log: Path, time: int) -> Shift | None:
    sheet = read_sheet(log)
    if sheet.find("old_split") is not None:  # `ghost split` numbers every split anew
        is_new = sheet.column("split") != sheet.column("old_split")
        return Shift(time, _is_numbered_in_a_split, set()) if is_new else None
    if sheet.find("id") is None or sheet.find("action") is None:
        return None
    changes = list(zip(map(unguard, sheet.column("id")), sheet.column("action"), strict=True))
    first_gone: dict[str, int] = {}
    for image, action in changes:
        if action not in ("relabel", "move", "add", "repaint") and (
            parts := _NUMBERED.fullmatch(image)
        ):
            first_gone[parts[1]] = min(int(parts[2]), first_gone.get(parts[1], int(parts[2])))

    def has_shifted(image: str) -> bool:
        # A box's image may be numbered too.
        found = filter(None, map(_NUMBERED.fullmatch, (image, image.rpartition("#")[0])))
        return any(int(parts[2]) >= first_gone.get(parts[1], np.inf) for parts in found)

    return Shift(time, has_shifted, set(changes)) if first_gone else None


def _is_numbered_in_a_split(image: str) -> bool:
    return bool(re.fullmatch(r"(train|val|test)/[0-9]+(#[0-9]+)?", image))


def refuse_shifted_ids(store: Store, file: Path, lines: Sequence[Line]) -> None:
    """Raise if `file` seems to date from before a shift, and has a shifted id with no `picture`."""
    bare = [line for line in lines if not line.picture.strip()]
    wanted = {(line.id, line.action.strip().lower()) for line in bare}
    wanted = {change for change in wanted if change[1] != "keep"}
    for shift in shifts_of(store) if bare else ():
        line = next((line for line in bare if shift.has_shifted(line.id)), None)
        repeated = len(wanted & shift.done)
        if line and repeated and (2 * repeated > len(wanted) or repeated == len(shift.done)):
            sign, remedy = "repeats the changes made then", "add their 'picture' cells"
        elif line and _time_of(file) <= shift.time:
            sign, remedy = "is older than that", "save it again"
        else:
            continue
        raise GhostError(
            f"{line.where}: {line.id!r} named another row until some were dropped or moved. "
            f"The file {sign}, so it seems made for other images. `ghost import` with the "
            f"earlier audit ties it to its pictures; if its ids are this audit's, {remedy}"
        )
    if wanted:
        remember_numbering(store, wanted)
