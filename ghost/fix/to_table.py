"""Writes a corrected CSV or TSV file, in which only the edited lines differ."""

import csv
import io
import os

from ghost.data.table import image_paths, read_table
from ghost.data.walk import printable
from ghost.fix.job import Job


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
