"""`ghost.split`: a copy of an audited source, with splits that do not leak."""

import os
from numbers import Integral, Real
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ghost.dataset.edits import MoveToSplit
from ghost.decisions.new_splits import plan_splits
from ghost.errors import GhostError
from ghost.files.csv_out import write_csv
from ghost.formats.writing import Written, check_destination, planned_ids, write_source
from ghost.log import log, quietly
from ghost.results.audited_source import source_of, unchanged_dataset
from ghost.results.copies import require_related
from ghost.results.extended import extended
from ghost.results.proposal_decisions import WHOLE_MASK_KINDS, taken_on_proposals
from ghost.results.readers import taken_decisions
from ghost.results.store import Store

USUAL_SHARE = 0.15


def split(
    audit: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    val: float = USUAL_SHARE,
    test: float | None = None,
    keep_test: bool = False,
    seed: int = 0,
    part_related: bool = False,
    link: str | None = None,
    dry_run: bool = False,
    quiet: bool = False,
) -> pa.Table:
    """Write an audited source anew, in its own format, with stratified splits that do not leak.

    Copies, related images, and the rows that share a value of the together column or of the group
    column each stay on one side. No image is dropped, and no label changes.

    Args:
        audit: The audit's folder.
        out: A new or empty folder; or a new file, for a set that is one file of that type.
        val: The share of all the images that the validation split gets.
        test: The same for the test split: 0.15, unless `keep_test` is set.
        keep_test: Keep the images of the test split there. Those that belong with one join it.
        seed: Another seed gives another split.
        part_related: Let related images cross splits, for a set that has too few groups.
        link: 'hard' or 'symbolic' to link the images, and not copy them.
        dry_run: Show the splits' sizes, and write nothing.
        quiet: Show only warnings.

    Returns:
        A row for each image of the source: `id`, `split`, `old_split`, and `moved_to`, which is
        its new id if that differs.
    """
    shares = _shares(val, test, keep_test)
    if not isinstance(seed, Integral) or seed < 0:
        raise GhostError(f"--seed is a whole number from 0, not {seed!r}")
    if out is None and not dry_run:
        raise GhostError("give --out, or --dry-run to see the splits' sizes alone")
    with quietly(quiet):
        store = Store.open(Path(audit).expanduser())
        require_related(store, "split its source")
        source = source_of(store)
        if out is not None:  # before every image is read
            check_destination(source, out := Path(out).expanduser())
        data = unchanged_dataset(source, store)
        table = plan_splits(store, data, shares, seed, part_related)
        labels = extended(store).index["label"]
        is_changed = any(new != labels[row].as_py() for row, new in taken_decisions(store).items())
        if is_changed or any(
            decision.is_accepted and decision.kind not in WHOLE_MASK_KINDS
            for decision in taken_on_proposals(store).values()
        ):
            log.warning(
                "The audit's decisions are not applied here. To have them, run `ghost apply` "
                "first, and split an audit of what it writes."
            )
        is_moved = pc.not_equal(table["split"], table["old_split"])
        moves = table.filter(is_moved).select(["id", "split"]).to_pydict().values()
        edits = [*map(MoveToSplit, *moves)]

        def with_ids(new_ids: dict[str, str]) -> pa.Table:
            moved_to = pa.array(map(new_ids.get, table["id"].to_pylist()), pa.string())
            return table.append_column("moved_to", moved_to)

        def add_log(copy: Written) -> None:
            write_csv(copy.log, with_ids(copy.new_ids).filter(is_moved))

        if dry_run or out is None:
            log.info(f"Dry run: {len(edits):,} images would move. Nothing was written.")
            return with_ids(planned_ids(source, data, edits))
        written = write_source(source, data, edits, Path(out), link, add_log)
        log.info(f"Wrote {out}: {len(edits):,} images moved. They are listed in {written.log}")
        return with_ids(written.new_ids)


def _shares(val: float, test: float | None, keep_test: bool) -> dict[str, float]:
    """Without a share for the test split if that is kept."""
    if keep_test and test is not None:
        raise GhostError("--keep-test keeps the test split's size too, so give no --test with it")
    shares = (
        {"val": val} if keep_test else {"val": val, "test": USUAL_SHARE if test is None else test}
    )
    for name, share in shares.items():
        if not isinstance(share, Real) or not 0 <= share <= 1:
            raise GhostError(f"--{name} is a share from 0 to 1, such as 0.15, not {share!r}")
    if sum(shares.values()) >= 1:
        raise GhostError("--val and --test must leave some images for training")
    return shares
