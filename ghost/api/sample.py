"""`sample`: drawing a spot check, whose answers settle how many labels are wrong."""

from os import PathLike
from pathlib import Path

import pyarrow as pa

from ghost.analysis.spot_check import FEWEST
from ghost.decisions.pixel_hashes import pixel_hashes_of
from ghost.decisions.worksheets import set_aside_if_typed
from ghost.errors import GhostError
from ghost.files.csv_out import write_csv
from ghost.log import log, quietly
from ghost.progress import counted
from ghost.results import layout
from ghost.results.extended import extended
from ghost.results.readers import read_audit_table, taken_decisions
from ghost.results.spot_check import USUAL_SIZE, spot_check_rows
from ghost.results.store import Store


def sample(
    folder: str | PathLike[str],
    size: int = USUAL_SIZE,
    *,
    split: str | None = None,
    quiet: bool = False,
) -> pa.Table:
    """Draw a stratified random sample of an audit's labels, and write it to spot_check.csv.

    Args:
        folder: The audit's folder.
        size: How many rows to draw, beyond those that the audit has decisions for.
        split: Draw from this split alone.
        quiet: Say nothing.

    Returns:
        The file's table: `id`, `label`, an empty `action`, and no word of the audit's opinion.
        Audit again with the answers as `decisions`, and the summary has a confidence interval.
    """
    if size < FEWEST:
        raise GhostError(f"a spot check needs {FEWEST} rows or more to tell anything, not {size}")
    store = Store.open(Path(folder))
    if "labels" not in read_audit_table(store)[1]["checked"]:
        raise GhostError(f"the audit in {folder} judged no labels, so there are none to sample")
    decided = taken_decisions(store)
    rows = spot_check_rows(store, size, decided, split)
    table = store.index.select(["id", "label"]).take(rows)
    table = table.append_column("action", pa.nulls(len(rows), pa.string()))
    for name in store.task.columns:
        table = table.append_column(name, store.index[name].take(rows))
    hashes = pa.array(pixel_hashes_of(extended(store), rows), pa.string())
    table, path = table.append_column("picture", hashes), store.folder / layout.SPOT_CHECK_CSV
    with quietly(quiet):
        set_aside_if_typed(path)
        write_csv(path, table)
        log.info(
            f"Wrote {counted(len(rows), 'row')} to {path}. Answer them under Spot check on the "
            "page, or type keep, relabel (and correct the label) or drop under action. Then run "
            "the audit again with --decisions for "
            f"that file{', and for the earlier ones' * bool(decided)}."
        )
    return table
