"""Reading a result, and refusing one that is about other images or labels."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from ghost.data.store import Store
from ghost.errors import GhostError
from ghost.files import layout
from ghost.files.arrow import read_arrow
from ghost.files.keys import follows_its_inputs

MADE_BY = {
    layout.AUDIT: "conclude",
    layout.BELIEFS: "judge",
    layout.GHOSTS: "aggregate",
    layout.TWINS: "twins",
}


def read_result(store: Store, file: Path) -> tuple[pa.Table, dict[str, Any]]:
    table, notes = read_arrow(store.folder / file)
    about = notes.get("audit_id")
    if about is None and (store.folder / layout.AUDIT).exists():  # format 1 notes it only there
        about = read_arrow(store.folder / layout.AUDIT)[1].get("audit_id")
    if about not in (None, store.audit_id) or not follows_its_inputs(store.folder, MADE_BY[file]):
        raise GhostError(
            f"{store.folder / file} is from an older state: the source or the settings changed "
            "after its audit; run the audit again"
        )
    return table, notes
