"""Ids such as `train/5` and `a.jpg#2` pass to the next row when one is dropped.

A decision with an id alone may then be about the row that had the id before. Two records show that
ids have shifted: the change log of a corrected set, and an earlier audit in the same folder.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.decisions.tools.answers import Line
from ghost.errors import GhostError
from ghost.files.arrow import read_arrow, write_arrow
from ghost.files.csv_in import read_sheet
from ghost.files.csv_out import unguard
from ghost.formats.request import CHANGE_LOG, log_beside
from ghost.results import layout
from ghost.results.store import Store

SHIFTED_IDS = layout.WORK / "shifted_ids.arrow"
_NUMBERED = re.compile(r"(.*[/#])([0-9]{1,18})", re.DOTALL)


@dataclass(frozen=True)
class Shift:
    record: Path  # written when the ids shifted
    has_shifted: Callable[[str], bool]
    done: set[tuple[str, str]]  # the id and the action of each change that was made then


def change_log_of(store: Store) -> Path | None:
    """The log that `ghost apply` wrote with this source, if it is a corrected set."""
    source = Path(store.notes["source"]["location"])
    log = source / CHANGE_LOG if source.is_dir() else source.parent / log_beside(source.name)
    return log if log.is_file() else None


def remember_shifted_ids(old: Store, new: Store) -> None:
    """Record the numbered ids that name other pixels in `new` than they did in `old`."""
    if not new.has_numbered_ids or not old.has_full_digests:
        return
    places = pc.index_in(old.index["id"], new.index["id"]).fill_null(-1).to_numpy()
    before, after = old.full_digests, new.full_digests
    is_gone = _occurrences(before, after) < _occurrences(before, before)
    rows = np.flatnonzero((places >= 0) & ((after[places] != before) | is_gone))
    if not len(rows):
        return
    table = pa.table({"id": old.index["id"].take(rows), "is_gone": is_gone[rows]})
    if (path := new.folder / SHIFTED_IDS).exists():
        table = pa.concat_tables([read_arrow(path)[0].replace_schema_metadata(), table])
    write_arrow(path, table, classes=[], settings={})


def _occurrences(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    among = np.sort(among)
    return np.searchsorted(among, values, "right") - np.searchsorted(among, values)


def shifts_of(store: Store) -> Iterator[Shift]:
    """Each known occasion on which this set's ids passed to other rows."""
    if not store.has_numbered_ids:
        return
    if (path := store.folder / SHIFTED_IDS).exists():
        table = read_arrow(path)[0]
        dropped = {(image, "drop") for image in table["id"].filter(table["is_gone"]).to_pylist()}
        yield Shift(path, set(table["id"].to_pylist()).__contains__, dropped)
    if (log := change_log_of(store)) and (shift := _logged_shift(log)):
        yield shift


def _logged_shift(log: Path) -> Shift | None:
    sheet = read_sheet(log)
    if sheet.find("old_split") is not None:  # `ghost split` numbers every split anew
        is_new = sheet.column("split") != sheet.column("old_split")
        return Shift(log, _is_numbered_in_a_split, set()) if is_new else None
    if sheet.find("id") is None or sheet.find("action") is None:
        return None
    changes = list(zip(map(unguard, sheet.column("id")), sheet.column("action"), strict=True))
    first_gone: dict[str, int] = {}
    for image, action in changes:
        if action not in ("relabel", "move", "add") and (parts := _NUMBERED.fullmatch(image)):
            first_gone[parts[1]] = min(int(parts[2]), first_gone.get(parts[1], int(parts[2])))

    def has_shifted(image: str) -> bool:
        # A box's image may be numbered too.
        found = filter(None, map(_NUMBERED.fullmatch, (image, image.rpartition("#")[0])))
        return any(int(parts[2]) >= first_gone.get(parts[1], np.inf) for parts in found)

    return Shift(log, has_shifted, set(changes)) if first_gone else None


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
            sign, remedy = (
                "repeats the changes made then",
                "add their 'picture' cells",
            )
        elif line and file.stat().st_mtime_ns <= shift.record.stat().st_mtime_ns:
            sign, remedy = "is older than that", "save it again"
        else:
            continue
        raise GhostError(
            f"{line.where}: {line.id!r} named another row until some were dropped or moved. "
            f"The file {sign}, so it seems made for other images. `ghost import` with the "
            f"earlier audit ties it to its pictures; if its ids are this audit's, {remedy}"
        )
