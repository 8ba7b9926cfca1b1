"""Text tables of images and labels: one for a whole set, or one for each split."""

import os
import posixpath
from collections import defaultdict
from functools import partial
from pathlib import Path

from ghost.dataset.columns import NO_SPLIT, ReadOptions, split_in, splits_by_name, unknown_split
from ghost.dataset.model import Dataset, class_annotations, image_table
from ghost.dataset.several import SEVERAL_LABELS, combined_label_problems
from ghost.errors import GhostError, NoLabelColumn
from ghost.files.csv_in import quoted
from ghost.formats import hub
from ghost.formats.base import COLUMN_OPTIONS, Format
from ghost.formats.companions import Companions
from ghost.formats.image_table import ImageTable
from ghost.formats.match import Match
from ghost.formats.request import WriteRequest
from ghost.formats.table_detection import detect_tables
from ghost.formats.table_finding import TABLE_SUFFIXES, metadata_tables
from ghost.formats.tree import Folder, Plan
from ghost.formats.walk import printable


class Tables(Format):
    name = "a table"
    options = (*COLUMN_OPTIONS, "image_root", "subset")
    suffixes = TABLE_SUFFIXES

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        return detect_tables(tree, options)

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        return read_tables(match.tree, _chosen(match, options), options)

    def write(self, request: WriteRequest) -> None:
        _write(request)

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        tables = _read_tables(match.tree, _chosen(match, options), options)[0]
        images = [x for t in tables for x in t.tree.paths([*filter(None, t.files)]) or ()]
        return [*super().files_read(match, options), *images]

    def guess_images(self, match: Match) -> int:
        return sum(match.tree.read(name).count(b"\n") for name in match.files)


def _chosen(match: Match, options: ReadOptions) -> list[str]:
    names = match.files
    if match.single_file:
        return names
    if len(names) > 1 and not metadata_tables(names) and not all(map(split_in, names)):
        raise GhostError(
            f"{match.tree.path} has no class folders, and several tables: {quoted(names)}. "
            "Give one's path"
        )
    return list(hub.chosen_files(match.tree.path, names, options.subset))


def _read_tables(
    tree: Folder, names: list[str], given: ReadOptions
) -> tuple[list[ImageTable], list[str]]:
    """And a warning for each held-out split's table that has images but no labels."""
    tables, warnings = [], []
    for name, split in zip(names, splits_by_name(names, given), strict=True):
        try:
            tables.append(ImageTable(tree, name, given))
        except NoLabelColumn as error:
            if split == "train":
                raise
            warnings.append(f"{name!r} is left out: {error}")
    return tables, warnings


def _rows(tables: list[ImageTable]) -> list[tuple[ImageTable, int]]:
    rows = [(table, row) for table in tables for row in range(len(table.files))]
    return [rows[at] for at in tables[0].tree.fastest_order([t.files[row] for t, row in rows])]


def read_tables(tree: Folder, names: list[str], given: ReadOptions) -> Dataset:
    tables, warnings = _read_tables(tree, names, given)
    rows, first, images = _rows(tables), tables[0], tables[0].tree
    named = dict(zip(names, splits_by_name(names, given), strict=True))
    files = [table.files[row] for table, row in rows]
    lines = [f"{t.sheet.rows[row].line}{f' of {t.name}' * (len(tables) > 1)}" for t, row in rows]

    def column(name: str | None) -> list[str] | None:
        if name is None:
            return None
        cells = {table: table.sheet.column(name) for table in tables}
        return [cells[table][row] for table, row in rows]

    columns, problems = first.columns, {}
    for at, (table, row) in enumerate(rows):
        if not files[at]:
            problems[at] = "the path is blank"
        elif row in table.several:
            problems[at] = SEVERAL_LABELS
        elif not table.splits and named[table.name] == NO_SPLIT:
            problems[at] = unknown_split(table.name)
    taken = {columns.image, columns.label, columns.split, "", *first.hot}
    shared = [n for n in first.sheet.header if all(t.sheet.header.count(n) == 1 for t in tables)]
    ids = [printable(file) or f"line {line}" for file, line in zip(files, lines, strict=True)]
    splits = [table.splits[row] if table.splits else named[table.name] for table, row in rows]
    labels = [table.labels[row] for table, row in rows]
    repeats, disputed = _repeats(ids, splits, labels, lines, problems)
    if disputed:
        warnings.append(
            f"listed more than once with different labels, and left out: {quoted(disputed, 5)}; "
            + SEVERAL_LABELS
        )
    where = "one-hot columns" if first.hot else f"column {columns.label!r}"
    return Dataset(
        image_table(
            ids,
            splits,
            problems | repeats | combined_label_problems(labels, tree.path / first.name),
            {name: column(name) or [] for name in shared if name not in taken},
            file=images.printable_paths(files),
            group=column(columns.group),
            together=column(columns.together),
        ),
        class_annotations(ids, labels),
        partial(images.blocks, files),
        images.picker(files),
        columns=columns,
        warnings=warnings,
        description=f"{quoted(names, 4)}, with images in column {columns.image!r}"
        f"{f' (found by name, such as {files[0]!r})' if first.was_searched else ''} and labels "
        f"in {where}",
    )


def _repeats(
    ids: list[str], splits: list[str], labels: list[str], lines: list[str], known: dict[int, str]
) -> tuple[dict[int, str], list[str]]:
    """A path that is listed again counts once, or not at all if its labels disagree."""
    rows_of = defaultdict(list)
    for row, name in enumerate(ids):
        if row not in known and labels[row].strip() and splits[row] != NO_SPLIT:
            rows_of[name].append(row)
    problems: dict[int, str] = {}
    disputed = []
    for name, rows in rows_of.items():
        if len(rows) == 1:
            continue
        if len(different := sorted({labels[row] for row in rows})) > 1:
            places = ", ".join(lines[row] for row in rows[:10])
            reason = f"listed with different labels: {quoted(different)} on lines {places}"
            problems |= dict.fromkeys(rows, reason)
            disputed.append(name)
        else:
            # The held-out row wins, so that a test image is never trained on.
            kept = min(rows, key=lambda row: splits[row] == "train")
            reason = f"listed more than once: line {lines[kept]} is the one audited"
            problems |= {row: reason for row in rows if row != kept}
    return problems, disputed


def _write(job: WriteRequest) -> None:
    tree, is_whole_tree = job.match.tree, not job.match.single_file
    tables, _ = _read_tables(tree, _chosen(job.match, job.options), job.options)
    edits = {
        (table, row): job.new_labels.get(at)
        for at, (table, row) in enumerate(_rows(tables))
        if at in job.new_labels or at in job.edits.dropped
    }
    plan: Plan = {}
    staying, leaving = set[str](), set[str]()
    for table in tables:
        by_column = {table.image_at: table.files} | table.other_files()
        changed: dict[int, list[str] | None] = {}
        for row in range(len(table.files)):
            label = edits.get((table, row))
            if is_dropped := label is None and (table, row) in edits:
                changed[row] = None
            else:
                changed[row] = cells = table.cells(row, label)
            for at, files in by_column.items():
                if not files[row] or table.tree is not tree:
                    continue
                if is_dropped:
                    leaving.add(files[row])
                elif (_is_inside(files[row]) and job.stands_alone) or is_whole_tree:
                    staying.add(files[row])
                elif job.home != tree.path and (
                    table.was_searched or not cells[at].strip().startswith("/")
                ):
                    cells[at] = printable(
                        Path(os.path.relpath(tree.path / files[row], job.home)).as_posix()
                    )
        plan[table.name if is_whole_tree else str(job.file)] = table.text.rewritten(changed)
    if is_whole_tree:
        leaving -= staying
        gone = leaving | Companions(tree.files).only_of(leaving)
        job.carry_out({file: file for file in tree.files if file not in gone} | plan)
    else:
        job.carry_out({file: file for file in _with_companions(tree.path, staying)} | plan)


def _is_inside(file: str) -> bool:
    return not file.startswith(("../", "/"))


def _with_companions(root: Path, images: set[str]) -> list[str]:
    folders = filter(lambda folder: (root / folder).is_dir(), set(map(posixpath.dirname, images)))
    beside = [posixpath.join(f, path.name) for f in folders for path in (root / f).iterdir()]
    companions = Companions(beside)
    return sorted({*images, *(file for image in images for file in companions.of(image))})
