"""Writes the corrected labels of a built-in set."""

import numpy as np
import pyarrow as pa

from ghost.data.listing import positions_in_split
from ghost.data.official import read_builtin
from ghost.files.csv_out import write_csv
from ghost.fix.job import Job


def write_labels(job: Job) -> None:
    """A table of labels; in a folder, also the images as .npz, so that it can be audited."""
    listing = job.listing
    new, stays = job.edits_in(0, len(listing.ids))
    labels = [new.get(row, label) for row, label in enumerate(listing.labels)]
    columns = {
        "id": listing.ids,
        "split": listing.splits,
        "index": positions_in_split(listing.splits),
        "label": labels,
    }
    write_csv(job.scratch / str(job.file), pa.table(columns).filter(stays))
    if not job.stands_alone:
        return
    arrays: dict[str, np.ndarray] = {}
    for split, (images, _) in read_builtin(job.source.location).items():
        rows = np.array(listing.splits) == split
        keep = np.array(stays)[rows]
        arrays |= {f"x_{split}": images[keep], f"y_{split}": np.array(labels)[rows][keep]}
    np.savez(job.scratch / f"{job.source.name}.npz", **arrays)  # type: ignore[arg-type]
