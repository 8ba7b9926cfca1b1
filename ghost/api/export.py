"""`ghost export`: the suspects and their images, in a folder that a labelling tool imports."""

from pathlib import Path

import numpy as np

from ghost.analysis.suspects import rows_to_review
from ghost.decisions.pixel_hashes import pixel_hashes_of
from ghost.decisions.tools import cvat, fiftyone, label_studio
from ghost.decisions.tools.answers import exported_stem
from ghost.decisions.tools.items import IMAGES, Suspect
from ghost.errors import GhostError
from ghost.files.fresh import fresh_folder
from ghost.formats.source import refuse_inside
from ghost.log import log
from ghost.progress import counted
from ghost.results.originals import Originals
from ghost.results.readers import read_audit
from ghost.results.store import Store

TOOLS = {"label-studio": label_studio, "cvat": cvat, "fiftyone": fiftyone}


def export(folder: Path, to: str, out: Path | None = None, limit: int | None = None) -> None:
    if to not in TOOLS:
        raise GhostError(f"--to is one of {', '.join(TOOLS)}, not {to!r}")
    store, out = Store.open(folder), (out or folder / to).absolute()
    table, _ = read_audit(store)
    rows = rows_to_review(table)[:limit]
    if not len(rows):
        raise GhostError(f"{folder} has no suspects left to export")
    source = Path(store.notes["source"]["location"])
    if source.is_absolute():  # a built-in set has only a name
        refuse_inside(source, out)
    ranks, marks = (
        {row: rank for rank, row in enumerate(rows.tolist())},
        pixel_hashes_of(store, rows),
    )
    facts = table.select(["id", "label", "suggested", "verdict"]).take(rows).to_pylist()
    chances, sizes = table["p_wrong"].take(rows).fill_null(0).to_pylist(), store.sizes
    suspects = {}
    with fresh_folder(out) as scratch:
        (scratch / IMAGES).mkdir()
        for row, content, kind in Originals(store).files(np.sort(rows)):
            rank = ranks[row]
            file = f"{exported_stem(rank, row, store.labels[row], marks[rank])}.{kind}"
            (scratch / IMAGES / file).write_bytes(content)
            known = facts[rank] | {"p_wrong": round(chances[rank], 4)}
            suspects[rank] = Suspect(file, int(sizes[row, 0]), int(sizes[row, 1]), **known)
        TOOLS[to].write(scratch, [suspects[rank] for rank in sorted(suspects)], store.classes)
    log.info(f"Wrote {counted(len(rows), 'suspect')} to {out}, worst first.")
    steps = [*TOOLS[to].instructions(out), "Give that file wherever a decisions file is taken."]
    for number, step in enumerate(steps, 1):
        log.info(f"  {number}. {step}")
