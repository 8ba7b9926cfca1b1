"""The audit's own tables, when a person has typed decisions into one."""

from itertools import count
from pathlib import Path

from ghost.errors import GhostError
from ghost.files.csv_in import Sheet, read_sheet
from ghost.log import log
from ghost.results import layout

AUDIT_COLUMNS = ("verdict", "p_wrong", "suggested", "kind", "chance", "stratum")
HEAD_BYTES = 4096


def is_worksheet(sheet: Sheet) -> bool:
    """Whether an audit wrote this table, so that `label` began as the image's own label."""
    label, action = sheet.find("label"), sheet.find("action")
    # The audit's other columns may have been deleted, but `action` was added after its own.
    is_added = label is not None and action is not None and label < action
    # A decisions file with proposals has a `kind` too, but an `old_label` or a `box` beside it.
    is_decisions = any(sheet.find(name) is not None for name in ("old_label", "box"))
    telling = (name for name in AUDIT_COLUMNS if name != "kind" or not is_decisions)
    return is_added or any(sheet.find(name) is not None for name in telling)


def keep_typed_actions(folder: Path) -> None:
    """Set aside each table of a result folder that has typed actions, before it is written anew."""
    for name in layout.TABLES:
        if name.suffix == ".csv" and name != layout.CONFLICTS_CSV:
            set_aside_if_typed(folder / name)


def set_aside_if_typed(path: Path) -> None:
    """Rename a table to `NAME.typed-N.csv` if a person has typed actions into it."""
    if not path.is_file() or not _has_typed_actions(path):
        return
    names = (path.with_stem(f"{path.stem}.typed-{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    log.warning(
        f"{path.name} has actions typed into it, so it is now {kept.name}. To use them, audit "
        f"with --decisions {kept}"
    )


def _has_typed_actions(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES) + file.readline()
    # A table may have a million rows, so it is parsed only if its top has such a column.
    if b"action" not in head.lower().replace(b"\0", b""):
        return False
    try:
        sheet = read_sheet(path, ("id", "action"))
        return sheet.find("action") is not None and any(map(str.strip, sheet.column("action")))
    except GhostError:
        return True  # an audit writes no table that it cannot read
