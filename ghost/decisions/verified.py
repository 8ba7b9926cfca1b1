"""What people have verified or rejected, in a hidden file that goes along with a corrected set."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.decisions.changes import Change
from ghost.decisions.lines import COLUMNS
from ghost.decisions.pixel_hashes import pixel_hashes_of
from ghost.decisions.proposal_lines import proposal_cells
from ghost.decisions.reading import Decided, with_rows
from ghost.files.csv_out import write_csv
from ghost.formats.request import stem_of
from ghost.formats.writing import Written
from ghost.results.extended import extended
from ghost.results.layout import VERIFIED
from ghost.results.proposal_decisions import WHOLE_MASK_KINDS
from ghost.results.store import Store


def verified_name(file: str | None) -> str:
    """In a corrected folder, or beside a corrected set that is one `file`."""
    return f".{stem_of(file)}{VERIFIED}" if file else VERIFIED


def verified_labels_file(store: Store) -> Path | None:
    source = Path(store.notes["source"]["location"])
    paths = (
        [source / VERIFIED, *source.glob(f".*{VERIFIED}")]
        if source.is_dir()
        else [source.parent / verified_name(source.name)]
    )
    return min(filter(Path.is_file, paths), default=None) if source.is_absolute() else None


def write_verified(
    copy: Written, labelled: Store, decided: Decided, changes: dict[str, Change]
) -> None:
    """Send along with a corrected copy what people have settled, so that nobody is asked again."""
    store = extended(labelled)
    ids = store.index["id"].to_pylist()
    images = store.index["image"].to_pylist() if store.has_boxes else ids
    dropped = {name for name, change in changes.items() if change.new is None}
    stays = np.array([dropped.isdisjoint(names) for names in zip(ids, images, strict=True)])
    new = {r: changes[ids[r]].new if ids[r] in changes else x for r, x in decided.outcomes.items()}
    verified = {r: x or "" for r, x in new.items() if stays[r] and (x or r < len(labelled))}
    table = _verified_labels(store, verified, stays, copy.new_ids)
    # What was accepted is mended in the copy, but for a mask that is wrong as a whole.
    if standing := [
        decision
        for decision in decided.on_proposals.values()
        if dropped.isdisjoint((decision.image, decision.annotation))
        and (not decision.is_accepted or decision.kind in WHOLE_MASK_KINDS)
    ]:
        whole = labelled.images_store.index["id"].to_pylist()
        remaining = np.array([image not in dropped for image in whole])
        table = with_rows(table, proposal_cells(labelled, standing, remaining))
    if len(table):
        write_csv(copy.folder / verified_name(copy.file), table)


def _verified_labels(
    store: Store, verified: dict[int, str], stays: np.ndarray, moved: dict[str, str]
) -> pa.Table:
    """`verified` has the new set's labels, by row of the old."""
    rows = np.array(list(verified), np.intp)
    if store.has_numbered_ids and not store.has_boxes:
        splits, places = (store.index[name].to_numpy() for name in ("split", "index"))
        gone = {split: np.sort(places[~stays & (splits == split)]) for split in set(splits[rows])}
        pairs = zip(splits[rows], places[rows], strict=True)
        ids = [f"{split}/{place - np.searchsorted(gone[split], place)}" for split, place in pairs]
    else:
        ids = [moved.get(image, image) for image in store.index["id"].take(rows).to_pylist()]
    cells = ["keep"] * len(rows), [""] * len(rows), list(verified.values())
    return pa.table([ids, *cells, pixel_hashes_of(store, rows, stays)], names=COLUMNS)
