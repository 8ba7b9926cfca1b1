"""Writes a corrected .npz file, with its other arrays kept in step."""

import shutil
import zipfile
from typing import IO

import numpy as np
import pyarrow as pa

from ghost.data.npz import Member, all_members, find_parts
from ghost.fix.job import Job


def write_npz(job: Job) -> None:
    path = job.source.path
    edits: dict[str, tuple[dict[int, str], list[bool]]] = {}
    start = 0
    for part in find_parts(path, job.listing.columns):
        rows = part.members[str(part.columns.image)].header()[0][0]
        labels, stays = job.edits_in(start, rows)
        start += rows
        for name, member in part.members.items():
            own_labels = labels if name == part.columns.label else {}
            if member.header()[0][:1] == (rows,) and (own_labels or not all(stays)):
                edits[member.name] = own_labels, stays
    with zipfile.ZipFile(path) as original:
        compression = original.infolist()[0].compress_type
    with zipfile.ZipFile(job.scratch / str(job.file), "w", compression) as archive:
        for member in all_members(path):
            with archive.open(f"{member.name}.npy", "w", force_zip64=True) as target:
                if member.name in edits:
                    _write_edited(member, target, *edits[member.name])
                else:
                    with member.open() as file:
                        shutil.copyfileobj(file, target)


def _write_edited(
    member: Member, target: IO[bytes], labels: dict[int, str], stays: list[bool]
) -> None:
    if labels:
        relabelled = _relabelled(np.concatenate(list(member.blocks())), labels)
        np.lib.format.write_array(target, relabelled[stays], allow_pickle=False)
        return
    shape, dtype = member.header()
    header = np.lib.format.header_data_from_array_1_0(np.empty(0, dtype))
    np.lib.format.write_array_header_1_0(target, header | {"shape": (sum(stays), *shape[1:])})
    start = 0
    for block in member.blocks():
        target.write(block[stays[start : start + len(block)]].tobytes())
        start += len(block)


def _relabelled(cells: np.ndarray, labels: dict[int, str]) -> np.ndarray:
    names = list(labels.values())
    if cells.dtype.kind in "US":
        values = np.array(names if cells.dtype.kind == "U" else [name.encode() for name in names])
        cells = cells.astype(np.promote_types(cells.dtype, values.dtype))  # room for longer names
    else:
        kind = pa.from_numpy_dtype(cells.dtype.newbyteorder("="))
        values = pa.array(names).cast(kind).to_numpy(zero_copy_only=False)
    cells.flat[list(labels)] = values
    return cells
