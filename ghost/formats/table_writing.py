"""Writes a corrected set whose labels are in tables."""

import os
import posixpath
from collections.abc import Callable
from pathlib import Path

from ghost.dataset.columns import NO_SPLIT, split_in
from ghost.errors import GhostError
from ghost.formats.card import Holding
from ghost.formats.companions import Companions, FreeNames, following
from ghost.formats.image_table import ImageTable
from ghost.formats.request import WriteRequest
from ghost.formats.split_names import SplitNames
from ghost.formats.table_editing import TableEditor
from ghost.formats.table_finding import metadata_tables
from ghost.formats.tag_rows import Rows as Rows
from ghost.formats.tag_rows import TagRows
from ghost.formats.tree import Folder, Plan
from ghost.formats.walk import printable


def table_plan(
    request: WriteRequest, rows: Rows, tag_rows: TagRows | None = None
) -> tuple[Plan, dict[int, str]]:
    """The files of the corrected set, and the new path of each image that moves.

    `rows` are those of `request.data.images`, and `tag_rows` has any further rows of each.
    """
    tree, is_one_file = request.match.tree, bool(request.match.single_file)
    tables = list(dict.fromkeys(table for table, _ in (tag_rows.all if tag_rows else rows)))
    table_for, folder_for = _split_homes(request, tables)
    editor = TableEditor(request, tables)
    columns = {t: {t.image_at: t.files} | t.other_files() if t.tree is tree else {} for t in tables}
    named = {
        at: {column: files[row] for column, files in columns[table].items() if files[row]}
        for at, (table, row) in enumerate(rows)
    }
    offered = _beside(tree, named) if is_one_file else tree.files
    companions, present = Companions(offered, () if is_one_file else tree.images), set(offered)
    free, moved = FreeNames(offered), {}
    kept: Plan = {}  # the old path of each file that a row of the copy names
    for at, (table, row) in enumerate(rows):
        if at in request.edits.dropped:
            editor.drop(table, row)
            continue
        if label := request.new_labels.get(at):
            editor.relabel(table, row, label, request.restated(label))
        editor.set_cells(table, row, request.tag_cells.get(at, {}))
        files = [*named[at].values(), *companions.of(table.files[row])]
        paths = {file: file for file in files if file in present}
        if request.edits.splits and (split := request.splits[at]) != NO_SPLIT:
            editor.set_split(table, row, split)
            editor.move(table, row, table_for(table, split))
            if (image := table.files[row]) in paths and folder_for(table, image, split) != image:
                wanted = {file: folder_for(table, file, split) for file in paths}
                wanted |= {f: following(f, image, wanted[image]) for f in companions.of(image)}
                paths |= free.claim({old: new for old, new in wanted.items() if old != new})
                moved[at] = paths[image]
        for column, file in named[at].items():
            if (request.stands_alone or not is_one_file) and _is_inside(file):
                editor.point(table, row, column, file, paths.get(file, file))
                continue
            cell = table.sheet.rows[row].cells[column].strip()
            if request.home != tree.path and (table.was_searched or not cell.startswith("/")):
                back = Path(os.path.relpath(tree.path / file, request.home / table.home))
                editor.cells(table, row)[column] = printable(back.as_posix())
        kept |= {new: old for old, new in paths.items()}

    if tag_rows:
        tag_rows.edit(editor, request.new_tags)
    contents = editor.contents()
    if is_one_file:
        if len(contents) == 1:
            contents = {str(request.file): contents[tables[0].name]}
        plan = kept if request.stands_alone else {}
    else:
        ours = {file for files in named.values() for file in files.values()}
        gone = ours | companions.only_of(ours) | contents.keys()
        plan = {file: file for file in tree.files if file not in gone}
        plan |= kept
        after = {
            moved.get(at, table.files[row]): Holding(1, request.splits[at])
            for at, (table, row) in enumerate(rows)
            if at not in request.edits.dropped
        }
        after |= {n: Holding(0, split_in(n) or "train") for n, text in contents.items() if text}
        before = {table.files[row]: 1 for table, row in rows} | {t.name: 0 for t in tables}
        plan |= request.corrected_card(before, after)
    return plan | {name: text for name, text in contents.items() if text is not None}, moved


def _split_homes(
    request: WriteRequest, tables: list[ImageTable]
) -> tuple[Callable[[ImageTable, str], str], Callable[[ImageTable, str, str], str]]:
    """The table that a row of a split belongs in, and where a file of that row belongs.

    A lone table gains a column of splits, unless its own client would pay that no heed.
    """
    first, is_one_file = tables[0], bool(request.match.single_file)
    is_metadata = not is_one_file and bool(metadata_tables([first.name]))
    is_lone = len(tables) == 1 and not is_metadata
    if request.edits.splits and is_lone and first.split_at is None and first.text.has_header:
        first.add_split_column()
    if not request.edits.splits or (is_lone and first.split_at is not None):
        return lambda table, _: table.name, lambda _, file, __: file
    if is_one_file and not request.stands_alone:
        raise GhostError(f"each split of {request.match.path} needs a list: --out is a folder")
    names = SplitNames([] if is_one_file else request.match.tree.files)

    def table_for(table: ImageTable, split: str) -> str:
        if is_metadata or split_in(table.name):
            return names.placed(table.name, split)
        return posixpath.join(posixpath.dirname(table.name), split + Path(table.name).suffix)

    # Such as train_images/ and test_images/, in which a client looks for each table's images.
    has_split_folders = len(tables) > 1 and all(
        split_in(posixpath.dirname(file)) == split_in(table.name) is not None
        for table in tables
        for file in filter(None, table.files)
    )

    def folder_for(table: ImageTable, file: str, split: str) -> str:
        folder, name = posixpath.split(file)
        if is_metadata and not (inside := posixpath.relpath(file, table.home or ".")).startswith(
            ".."
        ):
            return posixpath.join(posixpath.dirname(table_for(table, split)), inside)
        return posixpath.join(names.moved(folder, split), name) if has_split_folders else file

    return table_for, folder_for


def _is_inside(file: str) -> bool:
    return not file.startswith(("../", "/"))


def _beside(tree: Folder, named: dict[int, dict[int, str]]) -> list[str]:
    """The files in the folders of those that a lone table names, without a walk of all others."""
    files = {file for cells in named.values() for file in cells.values() if _is_inside(file)}
    folders = [f for f in set(map(posixpath.dirname, files)) if (tree.path / f).is_dir()]
    paths = ((f, path) for f in folders for path in (tree.path / f).iterdir() if path.is_file())
    # A disk that ignores case or accents has a file under other spellings than its own.
    return sorted({*(posixpath.join(f, path.name) for f, path in paths), *filter(tree.has, files)})
