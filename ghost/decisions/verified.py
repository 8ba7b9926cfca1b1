"""The labels that people verified, in a hidden file that goes along with a corrected set."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.decisions.pixel_hashes import pixel_hashes_of
from ghost.decisions.reading import COLUMNS
from ghost.files.csv_out import write_csv
from ghost.formats.request import stem_of
from ghost.results.layout import VERIFIED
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
    path: Path, store: Store, verified: dict[int, str], stays: np.ndarray, moved: dict[str, str]
) -> None:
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
    write_csv(path, pa.table([ids, *cells, pixel_hashes_of(store, rows, stays)], names=COLUMNS))
