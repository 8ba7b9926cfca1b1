"""A CSV or TSV file of image paths and labels."""

import csv
import io
import os
import posixpath
import unicodedata
from collections import defaultdict
from dataclasses import astuple
from functools import partial
from pathlib import Path

from ghost.data.columns import IMAGE_NAMES, LABEL_NAMES, Columns, Header, named_like, read_splits
from ghost.data.listing import Listing, file_blocks
from ghost.data.walk import is_image_name, printable
from ghost.errors import GhostError
from ghost.files.csv_in import Sheet, quoted, read_sheet
from ghost.formats.job import Job


def read_table(path: Path, given: Columns) -> tuple[Sheet, str]:
    """The table, and the name of its column of paths."""
    sheet = read_sheet(path, [*IMAGE_NAMES, *LABEL_NAMES, "split", *filter(None, astuple(given))])
    if any(map(is_image_name, sheet.header)):
        raise GhostError(f"{path} has no header; add a first line such as: path,label")
    holding_paths = [
        name
        for position, name in enumerate(sheet.header)
        if any(is_image_name(row.cells[position].strip()) for row in sheet.rows[:100])
    ]
    image = Header(path, sheet.header).choose(
        "image",
        given.image,
        named_like(holding_paths, IMAGE_NAMES),
        holding_paths,
        named_like(sheet.header, IMAGE_NAMES),
    )
    return sheet, image


def image_paths(sheet: Sheet, column: str) -> list[str]:
    """Each row's file, relative to the table's folder where it can be; '' for a blank cell."""
    folder = str(sheet.path.parent)
    return [_locate(cell, folder) if cell.strip() else "" for cell in sheet.column(column)]


def _locate(cell: str, folder: str) -> str:
    typed = cell.strip().replace("\\", "/")
    # macOS and other systems encode the accents of one name differently.
    spellings = (cell, typed, *(unicodedata.normalize(form, typed) for form in ("NFC", "NFD")))
    names = [os.fsdecode(spelling.encode()) for spelling in spellings]  # UTF-8 in any locale
    found = next((n for n in names if os.access(posixpath.join(folder, n), os.F_OK)), names[1])
    return posixpath.normpath(found).removeprefix(f"{folder}/")


def list_table(path: Path, given: Columns) -> Listing:
    sheet, image = read_table(path, given)
    columns = Header(path, sheet.header).complete(given, image, [])
    paths = image_paths(sheet, image)
    files = [posixpath.join(path.parent, relative) for relative in paths]
    if any(paths) and not any(p and Path(f).exists() for p, f in zip(paths, files, strict=True)):
        raise GhostError(
            f"none of the files in column {image!r} of {path} exists, such as "
            f"{next(filter(None, paths))!r}; paths are read from the table's folder"
        )
    split, group = columns.split, columns.group
    listing = Listing(
        [
            printable(name) or f"line {row.line}"
            for name, row in zip(paths, sheet.rows, strict=True)
        ],
        read_splits(sheet.column(split), split, path) if split else ["train"] * len(paths),
        sheet.column(str(columns.label)),
        partial(file_blocks, files),
        groups=sheet.column(group) if group else None,
        columns=columns,
        problems={row: "the path is blank" for row, name in enumerate(paths) if not name},
    )
    _leave_out_repeats(listing, sheet)
    return listing


def _leave_out_repeats(listing: Listing, sheet: Sheet) -> None:
    """A path that is listed again counts once, or not at all if its labels disagree."""
    rows_of = defaultdict(list)
    for row, name in enumerate(listing.ids):
        if row not in listing.problems:
            rows_of[name].append(row)
    disputed = []
    for name, rows in rows_of.items():
        if len(rows) == 1:
            continue
        labels = sorted({listing.labels[row] for row in rows})
        if len(labels) > 1:
            lines = ", ".join(str(sheet.rows[row].line) for row in rows[:10])
            reason = f"listed with different labels: {quoted(labels)} on lines {lines}"
            listing.problems.update(dict.fromkeys(rows, reason))
            disputed.append(name)
        else:
            # The held-out row wins, so that a test image is never trained on.
            kept = min(rows, key=lambda row: listing.splits[row] == "train")
            reason = f"listed more than once: line {sheet.rows[kept].line} is the one audited"
            listing.problems.update({row: reason for row in rows if row != kept})
    if disputed:
        listing.warnings.append(
            f"listed more than once with different labels, and left out: {quoted(disputed, 5)}"
        )


def write_table(job: Job) -> None:
    columns, folder = job.listing.columns, job.source.path.parent
    sheet, image = read_table(job.source.path, columns)
    path_at, label_at = sheet.header.index(image), sheet.header.index(str(columns.label))
    with job.source.path.open(encoding="utf-8", newline="") as file:  # keeps a byte-order mark
        lines = file.readlines()
    labels, stays = job.edits_in(0, len(sheet.rows))
    for number, (row, path) in enumerate(zip(sheet.rows, image_paths(sheet, image), strict=True)):
        cells = list(row.cells)
        cells[label_at] = labels.get(number, cells[label_at])
        is_relative = path and not cells[path_at].strip().startswith("/")
        if stays[number] and is_relative and job.home != folder:
            if job.stands_alone and not path.startswith("../"):
                job.copy(folder / path, path)
            else:
                cells[path_at] = printable(os.path.relpath(folder / path, job.home))
        if cells != row.cells or not stays[number]:
            last = lines[row.last_line - 1]
            text = _line(cells, sheet.delimiter) + last[len(last.rstrip("\r\n")) :]
            spare = [""] * (row.last_line - row.line)
            lines[row.line - 1 : row.last_line] = [text if stays[number] else "", *spare]
    (job.scratch / str(job.file)).write_text("".join(lines), encoding="utf-8", newline="")


def _line(cells: list[str], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerow(cells)
    return text.getvalue().removesuffix("\r\n")
