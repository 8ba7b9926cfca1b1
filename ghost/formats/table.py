"""Text tables of images and labels: one for a whole set, or one for each split."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from ghost.dataset.columns import NO_SPLIT, ReadOptions, split_in, splits_by_name, unknown_split
from ghost.dataset.model import Dataset, image_annotations, image_table
from ghost.dataset.several import SEVERAL_LABELS, combined_label_problems
from ghost.dataset.tags import Tagging, label_of, tags_in_cells, tags_in_columns
from ghost.errors import GhostError, NoLabelColumn
from ghost.files.csv_in import quoted
from ghost.formats import hub
from ghost.formats.base import TAGGED_OPTIONS, Format
from ghost.formats.image_table import ImageTable
from ghost.formats.match import Match
from ghost.formats.request import WriteRequest
from ghost.formats.table_detection import detect_tables
from ghost.formats.table_finding import TABLE_SUFFIXES, metadata_tables
from ghost.formats.table_splits import SplitFlags
from ghost.formats.table_writing import Rows, table_plan
from ghost.formats.tag_rows import TagRows
from ghost.formats.tree import Folder, Plan
from ghost.formats.walk import printable


class Tables(Format):
    name = "a table"
    options = (*TAGGED_OPTIONS, "image_root", "subset")
    suffixes = TABLE_SUFFIXES

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        return detect_tables(tree, options)

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        return read_tables(match.tree, _chosen(match, options), options)

    def write(self, request: WriteRequest) -> None:
        request.carry_out(_plan(request)[0])

    def new_ids(self, request: WriteRequest) -> dict[int, str]:
        moved = _plan(request)[1] if request.edits.splits else {}
        return {row: printable(file) for row, file in moved.items()}

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        tables = _read_tables(match.tree, _chosen(match, options), options)[0]
        images = [x for t in tables for x in t.tree.paths([*filter(None, t.files)]) or ()]
        return [*super().files_read(match, options), *images]

    def guess_images(self, match: Match) -> int:
        return sum(match.tree.read(name).count(b"\n") for name in match.files)


def _plan(request: WriteRequest) -> tuple[Plan, dict[int, str]]:
    rows, tagging = rows_of(request), request.data.tagging
    if tagging and not tagging.respell:
        tag_rows = TagRows.gather(
            rows, _splits(rows, _chosen(request.match, request.options), request.options)
        )
        return table_plan(request, tag_rows.leaders, tag_rows)
    return table_plan(request, rows)


def rows_of(request: WriteRequest) -> Rows:
    names = _chosen(request.match, request.options)
    return _rows(_read_tables(request.match.tree, names, request.options)[0])


def _chosen(match: Match, options: ReadOptions) -> dict[str, str]:
    """The tables to read, each with the name that its split is read from."""
    names = match.files
    if len(names) > 1 and not metadata_tables(names) and not all(map(split_in, names)):
        raise GhostError(
            f"{match.tree.path} has no class folders, and several tables: {quoted(names)}. "
            "Give one's path"
        )
    return hub.chosen_shards(match, options)


def _read_tables(
    tree: Folder, names: dict[str, str], options: ReadOptions
) -> tuple[list[ImageTable], list[str]]:
    """And a warning for each held-out split's table that has images but no labels."""
    tables, warnings = [], []
    for name, split in zip(names, splits_by_name([*names.values()], options), strict=True):
        try:
            tables.append(ImageTable(tree, name, options))
        except NoLabelColumn as error:
            if split == "train":
                raise
            warnings.append(f"{name!r} is left out: {error}")
    are_tags = [table.name for table in tables if table.tag_columns]
    if options.task not in ("tags", "classes") and 0 < len(are_tags) < len(names):
        # A small table may not tell, so the training split speaks for all.
        task = "tags" if any(split_in(names[name]) == "train" for name in are_tags) else "classes"
        return _read_tables(tree, names, replace(options, task=task))
    return tables, warnings


def _rows(tables: list[ImageTable]) -> Rows:
    rows = [(table, row) for table in tables for row in range(len(table.files))]
    return [rows[at] for at in tables[0].tree.fastest_order([t.files[row] for t, row in rows])]


def _splits(rows: Rows, names: dict[str, str], options: ReadOptions) -> list[str]:
    named = dict(zip(names, splits_by_name([*names.values()], options), strict=True))
    listed = {table: table.splits for table, _ in rows}
    if len(names) == 1 and options.split != "none":
        flags = {t: SplitFlags.of(t.sheet) for t, its in listed.items() if not its}
        listed |= {table: found.splits for table, found in flags.items() if found}
    return [its[row] if (its := listed[table]) else named[table.name] for table, row in rows]


def _tagging(rows: Rows, options: ReadOptions) -> Tagging | None:
    """Of tables with one row for each image."""
    tables = dict.fromkeys(table for table, _ in rows)
    if not any(table.tag_columns for table in tables):
        column = next((table.columns.label for table in tables), None)
        return tags_in_cells([table.labels[row] for table, row in rows], column, options)
    if other := next((table for table in tables if table.columns.label), None):
        raise GhostError(
            f"{other.name!r} has its labels in column {other.columns.label!r}, but another table "
            "has a 0/1 column for each tag; pass --label-column, or give one table's path"
        )
    columns = {}
    for name in dict.fromkeys(name for table in tables for name in table.tag_columns):
        cells = {t: t.sheet.column(name) for t in tables if name in t.tag_columns}
        columns[name] = [cells[table][row] if table in cells else "" for table, row in rows]
    return tags_in_columns(columns)


def read_tables(tree: Folder, names: dict[str, str], options: ReadOptions) -> Dataset:
    tables, warnings = _read_tables(tree, names, options)
    rows, first, images = _rows(tables), tables[0], tables[0].tree
    if tag_rows := TagRows.find(rows, _splits(rows, names, options), options):
        rows = tag_rows.leaders
    tagging = tag_rows.tagging() if tag_rows else _tagging(rows, options)
    splits = _splits(rows, names, options)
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
        elif not table.splits and splits[at] == NO_SPLIT:
            problems[at] = unknown_split(table.name)
    taken = {columns.image, columns.label, columns.split, "", *first.hot, *first.tag_columns}
    shared = [n for n in first.sheet.header if all(t.sheet.header.count(n) == 1 for t in tables)]
    ids = [printable(file) or f"line {line}" for file, line in zip(files, lines, strict=True)]
    labels = [table.labels[row] for table, row in rows]
    if tagging:
        labels = ["" if tags is None else label_of(tags) for tags in tagging.of_images]
    repeats, disputed = _repeats(ids, splits, labels, lines, problems)
    if disputed:
        warnings.append(
            f"listed more than once with different labels, and left out: {quoted(disputed, 5)}"
            + "; --task tags reads a row for each tag, and --annotator-column people's answers"
            * (not tagging)
        )
    where = "one-hot columns" if first.hot else f"column {columns.label!r}"
    where = f"tags in {tagging.description}" if tagging else f"labels in {where}"
    return Dataset(
        image_table(
            ids,
            splits,
            problems | repeats | ({} if tagging else combined_label_problems(labels, options)),
            {name: column(name) or [] for name in shared if name not in taken},
            file=images.printable_paths(files),
            group=column(columns.group),
            together=column(columns.together),
        ),
        image_annotations(ids, labels, tagging),
        partial(images.blocks, files),
        images.picker(files),
        columns=columns,
        warnings=warnings,
        tagging=tagging,
        holds_two_labels=not tagging and all(table.holds_two_labels for table in tables),
        description=f"{quoted(names, 4)}, with images in column {columns.image!r}"
        f"{f' (found by name, such as {files[0]!r})' if first.was_searched else ''} and "
        f"{where}",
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
