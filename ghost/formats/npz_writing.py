"""Writes a corrected .npz file."""

import json
import shutil
import zipfile
from itertools import accumulate
from typing import IO

import numpy as np
import pyarrow as pa

from ghost.dataset.columns import NO_SPLIT, split_in_cell
from ghost.dataset.restatements import restated_cells
from ghost.errors import GhostError
from ghost.formats.npz_arrays import Member, Part, all_members, find_parts
from ghost.formats.request import WriteRequest
from ghost.formats.split_names import SplitNames

Piece = tuple[Member, np.ndarray, dict[int, str]]  # an array, which rows of it, and their new cells


def write_npz(request: WriteRequest) -> None:
    path = request.match.path
    parts = find_parts(path, request.options)
    sizes = [part.rows for part in parts]
    names = SplitNames(member.name for member in all_members(path))
    stays = ~np.isin(np.arange(sum(sizes)), list(request.edits.dropped))
    splits = np.array(request.splits)
    pieces: dict[str, list[Piece]] = {}
    edited, restated = set(), _restated(request, parts)
    for part, end, size in zip(parts, accumulate(sizes), sizes, strict=True):
        rows = slice(end - size, end)
        is_regrouped = bool(request.edits.splits and part.split and not part.split_array)
        if is_regrouped and part.row_arrays.keys() != parts[0].row_arrays.keys():
            raise GhostError(f"rows cannot move between the splits of {path}, whose arrays differ")
        for name, member in part.row_arrays.items():
            cells = _new_cells(request, part, name, rows) | {
                row - rows.start: new[name]
                for row, new in restated.items()
                if name in new and rows.start <= row < rows.stop
            }
            edited.add(member.name)
            for split in dict.fromkeys(splits[rows].tolist()) if is_regrouped else [None]:
                if (kept := stays[rows] & (splits[rows] == split) if split else stays[rows]).any():
                    new_name = names.moved(member.name, split) if split else member.name
                    pieces.setdefault(new_name, []).append((member, kept, cells))
    with zipfile.ZipFile(path) as original:
        compression = original.infolist()[0].compress_type
    with zipfile.ZipFile(request.scratch / str(request.file), "w", compression) as archive:

        def created(name: str) -> IO[bytes]:
            return archive.open(f"{name}.npy", "w", force_zip64=True)

        for name in dict.fromkeys([*(member.name for member in all_members(path)), *pieces]):
            if name in pieces or name not in edited:
                with created(name) as target:
                    _write_array(target, pieces.get(name) or [(Member(path, name), stays[:0], {})])
        if request.edits.splits and not parts[0].split and not parts[0].split_array:
            with created("split") as target:
                np.lib.format.write_array(target, splits[stays])


def _restated(request: WriteRequest, parts: list[Part]) -> dict[int, dict[str, str]]:
    """The new cells of the arrays that repeat the labels, by row and array."""

    def cells(name: str) -> list[str]:
        return [cell for part in parts for cell in _as_cells(part.row_arrays.get(name), part.rows)]

    taken = {*vars(parts[0].columns).values(), parts[0].split_array}
    names = [name for name in parts[0].row_arrays if name not in taken]
    return restated_cells(request.data, request.edits, names, cells)


def _as_cells(member: Member | None, rows: int) -> list[str]:
    """A row of 0 and 1 is a JSON list. The cells of an array that can hold no labels are blank."""
    if member and (header := member.header())[1].kind in "buifUS":
        if header[0] in ((rows,), (rows, 1)):
            return member.text(rows)
        if (marks := member.marks()) is not None:
            return [*map(json.dumps, marks.tolist())]
    return [""] * rows


def _new_cells(request: WriteRequest, part: Part, name: str, rows: slice) -> dict[int, str]:
    if name == part.columns.label:
        labels = (request.new_labels | _tag_cells(request, part.members[name])).items()
        return {row - rows.start: x for row, x in labels if rows.start <= row < rows.stop}
    if name != part.split_array or not request.edits.splits:
        return {}
    old = part.members[name].text(part.rows)
    spellings = {split_in_cell(cell): cell for cell in set(old)}
    pairs = enumerate(zip(old, request.splits[rows], strict=True))
    return {
        r: spellings.get(s, s) for r, (cell, s) in pairs if s not in (split_in_cell(cell), NO_SPLIT)
    }


def _tag_cells(request: WriteRequest, member: Member) -> dict[int, str]:
    """For a multi-hot array, the marks that change, as a JSON object by their columns."""
    is_multi_hot = member.header()[1].kind not in "US"
    return {
        row: json.dumps(cells) if is_multi_hot else "".join(cells.values())
        for row, cells in request.tag_cells.items()
    }


def _write_array(target: IO[bytes], pieces: list[Piece]) -> None:
    first, kept, cells = pieces[0]
    if len(pieces) == 1 and kept.all() and not cells:
        with first.open() as file:
            shutil.copyfileobj(file, target)
        return
    headers = [member.header() for member, *_ in pieces]
    if len({shape[1:] for shape, _ in headers}) > 1:
        raise GhostError(
            f"rows cannot move between the splits of {first.path}, whose shapes differ"
        )
    if any(cells for *_, cells in pieces):
        arrays = [_with_cells(np.concatenate([*m.blocks()]), new)[rows] for m, rows, new in pieces]
        np.lib.format.write_array(target, np.concatenate(arrays), allow_pickle=False)
        return
    dtype = np.result_type(*(dtype for _, dtype in headers)) if len(pieces) > 1 else headers[0][1]
    shape = (sum(int(kept.sum()) for _, kept, _ in pieces), *headers[0][0][1:])
    header = np.lib.format.header_data_from_array_1_0(np.empty(0, dtype))
    np.lib.format.write_array_header_1_0(target, header | {"shape": shape})
    for member, kept, _ in pieces:
        start = 0
        for block in member.blocks():
            target.write(block[kept[start : (start := start + len(block))]].astype(dtype).tobytes())


def _with_cells(array: np.ndarray, cells: dict[int, str]) -> np.ndarray:
    rows, texts = list(cells), list(cells.values())
    if not cells:
        return array
    if array.ndim == 2 and array.shape[1] > 1 and texts[0].startswith("{"):
        for row, text in cells.items():
            for column, mark in json.loads(text).items():
                array[row, int(column)] = int(mark)
        return array
    if array.ndim == 2 and array.shape[1] > 1 and texts[0].startswith("["):
        array[rows] = [*map(json.loads, texts)]
        return array
    if array.ndim == 2 and array.shape[1] > 1:  # one-hot
        array[rows] = np.arange(array.shape[1]) == np.array(texts, int)[:, None]
        return array
    if array.dtype.kind in "US":
        values = np.array(texts if array.dtype.kind == "U" else [text.encode() for text in texts])
        array = array.astype(np.promote_types(array.dtype, values.dtype))  # room for longer names
    else:
        kind = pa.from_numpy_dtype(array.dtype.newbyteorder("="))
        values = pa.array(texts).cast(kind).to_numpy(zero_copy_only=False)
    array.flat[rows] = values
    return array
