"""Tables with a row for each tag of an image."""

from collections import defaultdict
from collections.abc import Mapping

from ghost.dataset.columns import ReadOptions, named_like
from ghost.dataset.restatements import Restatements
from ghost.dataset.tag_spelling import FEWEST_TAGGED, is_enough, spelling_of
from ghost.dataset.tags import Tagging
from ghost.errors import GhostError
from ghost.formats.image_table import ImageTable
from ghost.formats.table_editing import TableEditor

Rows = list[tuple[ImageTable, int]]
_MAY_DENY = ("confidence", "present", "value", "positive", "is_present")


class TagRows:
    """The rows of each image. The first of them stands for it, and is a held-out one if any is."""

    def __init__(self, groups: list[Rows]) -> None:
        self.groups = groups
        self.leaders = [rows[0] for rows in groups]
        self.all = [row for rows in groups for row in rows]

    @classmethod
    def find(cls, rows: Rows, splits: list[str], options: ReadOptions) -> "TagRows | None":
        """None unless many images are listed again, and seldom under the same label."""
        first = rows[0][0] if rows else None
        if first is None or first.columns.label is None or options.task == "classes":
            return None
        if len(by_file := _by_file(rows)) == len(rows):
            return None
        labels = [table.labels[row].strip() for table, row in rows]
        again = [[labels[at] for at in its if labels[at]] for its in by_file.values() if its[1:]]
        several = sum(len(set(its)) > 1 for its in again)
        agreeing = sum(len(set(its)) < len(its) for its in again)
        is_plain = several >= FEWEST_TAGGED and is_enough(several, len(by_file))
        is_plain &= agreeing < several / 2  # people who answer for one image mostly agree
        # One name in two splits may be two pictures, or a leak.
        is_plain &= all(len({splits[at] for at in its}) == 1 for its in by_file.values())
        if not (is_plain or (several and options.task == "tags")) or spelling_of(labels):
            return None
        _refuse_denials(first)
        return cls.gather(rows, splits)

    @classmethod
    def gather(cls, rows: Rows, splits: list[str]) -> "TagRows":
        groups = _by_file(rows).values()
        ordered = (sorted(its, key=lambda at: splits[at] == "train") for its in groups)
        return cls([[rows[at] for at in its] for its in ordered])

    def tagging(self) -> Tagging:
        labels = ((table.labels[row].strip() for table, row in rows) for rows in self.groups)
        tags: list[list[str] | None] = [[*dict.fromkeys(filter(None, its))] for its in labels]
        return Tagging(
            tags,
            f"column {self.leaders[0][0].columns.label!r}, a row for each (if these are several "
            "people's answers, pass --annotator-column)",
            None,
        )

    def edit(self, editor: TableEditor, new_tags: Mapping[int, list[str]]) -> None:
        """Make each image's other rows follow its first, and add and remove rows of tags."""
        by_tag = self._columns_of_one_tag()
        restated = self._restatements(by_tag)
        for image, rows in enumerate(self.groups):
            table, leader = rows[0]
            if not (cells := list(editor.cells(table, leader))):
                for place in rows:
                    editor.drop(*place)
                continue
            header, old = table.sheet.header, table.sheet.rows[leader].cells
            changed = {
                name: new for name, new, x in zip(header, cells, old, strict=True) if new != x
            }
            home = editor.destinations.get(rows[0], table.name)
            for other, row in rows[1:] if changed or home != table.name else ():
                editor.set_cells(other, row, changed)
                editor.move(other, row, home)
            if (tags := new_tags.get(image)) is None:
                continue
            had = [other.labels[row].strip() for other, row in rows]
            for place, tag in zip(rows, had, strict=True):
                if tag not in tags:
                    editor.drop(*place)
            # An image with no tags keeps a row with none, or it would leave the set.
            for tag in [tag for tag in tags if tag not in had] if tags else [""]:
                fresh = dict.fromkeys(by_tag, "") | restated(tag) | {str(table.columns.label): tag}
                editor.add(table, leader, [*map(fresh.get, header, cells)], home)

    def _restatements(self, names: set[str]) -> Restatements:
        """Those of these columns that say a row's tag another way, such as `label_id`."""

        def cells(name: str) -> list[str]:
            sheets = {table: table.sheet for table, _ in self.all}
            found = {t: sheet.column(name) for t, sheet in sheets.items() if name in sheet.header}
            return [found[table][row] if table in found else "" for table, row in self.all]

        labels = [table.labels[row].strip() for table, row in self.all]
        column = self.all[0][0].columns.label
        return Restatements(labels, column, names - {str(column)}, cells)

    def _columns_of_one_tag(self) -> set[str]:
        """Those that differ among an image's rows, and so say nothing of a new tag."""
        return {
            name
            for (table, first), *others in self.groups
            for other, row in others
            if other is table
            for at, name in enumerate(table.sheet.header)
            if at not in (table.image_at, table.split_at)
            and table.sheet.rows[row].cells[at] != table.sheet.rows[first].cells[at]
        }


def _by_file(rows: Rows) -> dict[str | int, list[int]]:
    by_file: dict[str | int, list[int]] = defaultdict(list)
    for at, (table, row) in enumerate(rows):
        by_file[table.files[row] or at].append(at)
    return by_file


def _refuse_denials(table: ImageTable) -> None:
    """As in Open Images, a row may say that its tag is absent."""
    for name in named_like(table.sheet.header, _MAY_DENY):
        if {cell.strip().lower() for cell in table.sheet.column(name)} & {
            "0",
            "0.0",
            "-1",
            "false",
        }:
            raise GhostError(
                f"{table.sheet.path} has a row for each tag, but column {name!r} seems to deny "
                "some; keep only the rows of tags that are present, or give each tag a 0/1 column"
            )
