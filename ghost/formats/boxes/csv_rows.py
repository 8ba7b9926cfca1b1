"""A table with a row for each box."""

from collections import defaultdict
from contextlib import suppress

from ghost.dataset.columns import NO_LABEL, NO_SPLIT, ReadOptions, read_splits, split_in
from ghost.errors import GhostError
from ghost.files.csv_in import Row, Sheet, column_key
from ghost.formats.boxes.base import FAULTS, Box, Form, Scene, SceneEdits, malformed
from ghost.formats.boxes.csv_columns import KNOWN, NUMBER, BoxColumns, box_cells, box_columns
from ghost.formats.boxes.meanings import SIDES, interpret
from ghost.formats.boxes.moving import move_between_files, move_between_folders
from ghost.formats.boxes.pairing import find_images, image_size
from ghost.formats.boxes.shapes import rectangle, tidy
from ghost.formats.request import CHANGE_LOG
from ghost.formats.text_table import read_text_table
from ghost.formats.tree import Folder, Plan
from ghost.images.crops import Rectangle

ONLY_CLASS = "object"
_HEAD_BYTES = 50_000
_MANY_FILES = 50


class CsvRows(Form):
    name, flag, suffixes = "a table with a row for each box", "csv", (".csv", ".tsv")
    columns = ("label", "image", "split")

    @classmethod
    def find(cls, tree: Folder, files: list[str], options: ReadOptions) -> list[str]:
        names = [
            f for f in files if f.lower().endswith(cls.suffixes) and not f.endswith(CHANGE_LOG)
        ]
        found = []
        for name in names if len(names) <= _MANY_FILES else ():
            content = tree.read(name)
            head = content[: content.find(b"\n", _HEAD_BYTES) + 1] or content
            with suppress(GhostError):  # it is then refused as any other table is
                if _is_of_boxes(
                    read_text_table(tree.path / name, head, KNOWN).sheet, tree, options
                ):
                    found.append(name)
        return found

    def read(self) -> list[Scene]:
        self.tables = {file: _Table(self, file) for file in self.files}
        self.how = next(iter(self.tables.values())).how
        return [scene for table in self.tables.values() for scene in table.rows_of]

    def place(self, edits: list[SceneEdits]) -> None:
        if self._splits_by_file():
            move_between_files(self, edits)
        else:
            move_between_folders(self, edits, must_move=False)

    def _splits_by_file(self) -> bool:
        """A table that is the whole set gets a column for its splits, if it has a header."""
        return all(table.at.split is None for table in self.tables.values()) and (
            len(self.tables) > 1 or not all(table.has_header for table in self.tables.values())
        )

    def write(self, edits: list[SceneEdits], plan: Plan) -> None:
        changed: dict[str, dict[int, list[str] | None]] = defaultdict(dict)
        appended: dict[str, list[list[str]]] = defaultdict(list)
        like = {file: file for file in self.tables}
        label_ids = {n: i for table in self.tables.values() for n, i in table.label_ids.items()}
        gain_a_column = (
            set() if self._splits_by_file() else {e.file for e in edits if e.changes_split}
        )
        for file in gain_a_column:
            self.tables[file].add_split_column()
        for edit in edits:
            if not edit.changes_anything and edit.file not in gain_a_column:
                continue
            table = self.tables[edit.scene.file]
            rows, more = table.edited_rows(edit, label_ids)
            if edit.file != edit.scene.file:
                target = self.tables[like.setdefault(edit.file, edit.scene.file)]
                more = [
                    table.cells_for(target, row_cells)
                    for row_cells in (*rows.values(), *more)
                    if row_cells
                ]
                rows = dict.fromkeys(rows)
            changed[edit.scene.file] |= rows
            appended[edit.file] += more
        staying = {edit.file for edit in edits if not edit.is_dropped}
        for file in dict.fromkeys([*changed, *appended]):
            table = self.tables[like[file]]
            is_new = file not in self.tables
            rows = dict.fromkeys(range(len(table.sheet.rows))) if is_new else changed[file]
            plan[file] = table.content(rows, appended[file])
            if file not in staying and not split_in(file) and staying:
                del plan[file]


def _is_of_boxes(sheet: Sheet, tree: Folder, options: ReadOptions) -> bool:
    """A table of classes may also say where each image's one subject is, or where it was cut."""
    keys = set(map(column_key, sheet.header))
    if not (found := box_cells(sheet)) or ("score" in keys and not tree.named):  # predictions
        return False
    try:
        image = box_columns(sheet, options).image
    except GhostError:
        return not options.image  # reading it will say what to pass
    if len({row.cells[image] for row in sheet.rows}) < len(sheet.rows):
        return True
    names_a_column = options.image or options.label not in (None, NO_LABEL)
    return not names_a_column and not (found[1] is SIDES and "x" in keys)


class _Table:
    def __init__(self, form: Form, file: str) -> None:
        self.file, self.text = (
            file,
            read_text_table(form.tree.path / file, form.tree.read(file), KNOWN),
        )
        self.sheet, self.has_header = self.text.sheet, self.text.has_header
        if not self.sheet.rows and len(form.files) == 1:
            raise GhostError(f"{self.sheet.path} has no rows under its header")
        self.at: BoxColumns = box_columns(self.sheet, form.options)
        self.split_at = self.at.split
        self.rows_of: dict[Scene, list[int]] = {}
        self.label_ids: dict[str, str] = {}
        self.split_words: dict[str, str] = {}
        self.has_decimal_comma = False
        self._read_rows()
        scenes = list(self.rows_of)
        cells, splits = [s.written_as for s in scenes], [s.split for s in scenes]
        found = find_images(form.images, cells, [file] * len(cells), splits)
        for scene, image in zip(scenes, found, strict=True):
            scene.image = image or f"a row with no image in {file}"
        self.meaning = interpret(
            scenes, self.at.meaning, lambda s: image_size(form.images, s.image)
        )
        labels = (
            "" if self.at.label is None else f"{self.sheet.header[self.at.label]!r} as classes and "
        )
        self.how = f"with {labels}{self.meaning.words}"

    def _read_rows(self) -> None:
        at, scenes = self.at, dict[tuple[str, str], Scene]()
        splits = [split_in(self.file) or ""] * len(self.sheet.rows)
        if at.split is not None:
            cells = [row.cells[at.split] for row in self.sheet.rows]
            splits = read_splits(cells, self.sheet.header[at.split], self.sheet.path)
            self.split_words = dict(zip(splits, cells, strict=True))
        for key, (row, split) in enumerate(zip(self.sheet.rows, splits, strict=True)):
            cell = row.cells[at.image].strip()
            if not (scene := scenes.get((cell, split))):
                scene = scenes[cell, split] = Scene("", split, self.file, written_as=cell)
                scene.left_out = "the split is blank" if split == NO_SPLIT else None
                with suppress(ValueError):
                    width, height = (self._number(row.cells[side]) for side in at.size)
                    scene.size = width, height
            self.rows_of.setdefault(scene, []).append(key)
            if any(row.cells[place].strip(" []") for place in at.box):  # else it is a background
                scene.boxes.append(self._box(key, row))

    def _number(self, cell: str) -> float:
        if "," in cell and self.sheet.delimiter != ",":
            self.has_decimal_comma, cell = True, cell.replace(",", ".")
        return float(cell)

    def _box(self, key: int, row: Row) -> Box:
        at = self.at
        try:
            if not (label := ONLY_CLASS if at.label is None else row.cells[at.label].strip()):
                raise KeyError("class")
            if at.label_id is not None:
                self.label_ids[label] = row.cells[at.label_id]
            cells = [row.cells[place] for place in at.box]
            numbers = NUMBER.findall(cells[0]) if len(cells) == 1 else map(self._number, cells)
            return Box(key, label, rectangle(*numbers))
        except FAULTS as error:
            return Box(key, problem=malformed(self.file, f", line {row.line}", error))

    def add_split_column(self) -> None:
        if self.split_at is None:
            self.split_at, self.text = len(self.sheet.header), self.text.with_column("split")
            self.sheet = self.text.sheet

    def edited_rows(
        self, edit: SceneEdits, label_ids: dict[str, str]
    ) -> tuple[dict[int, list[str] | None], list[list[str]]]:
        """The new cells of an image's rows, or None for one that goes; and its new rows."""
        keys, at = self.rows_of[edit.scene], self.at
        if edit.is_dropped:
            return dict.fromkeys(keys), []
        boxed = {box.key for box in edit.scene.boxes}
        rows: dict[int, list[str] | None] = {}
        for key in keys:
            cells = list(self.sheet.rows[key].cells)
            cells[at.image] = edit.written_as or cells[at.image]
            if self.split_at is not None and (edit.changes_split or at.split is None):
                cells[self.split_at] = self.split_words.get(edit.split, edit.split)
            self._fill(cells, edit.labels.get(key), edit.moved.get(key), label_ids)
            rows[key] = None if key in edit.removed or (edit.added and key not in boxed) else cells
        of_image = (at.image, self.split_at, *at.size)
        bare = [cell if place in of_image else "" for place, cell in enumerate(cells)]
        if not any(rows.values()) and not edit.added:  # a row with no box keeps it in the set
            rows[keys[0]] = bare
        return rows, [self._fill([*bare], label, box, label_ids) for label, box in edit.added]

    def _fill(
        self, cells: list[str], label: str | None, box: Rectangle | None, label_ids: dict[str, str]
    ) -> list[str]:
        at = self.at
        if label and at.label is not None:
            cells[at.label] = label
            if at.label_id is not None:
                cells[at.label_id] = label_ids.get(label, "")
        elif label and label != ONLY_CLASS:
            raise GhostError(
                f"{self.sheet.path} has no column in which to write the class {label!r}"
            )
        if box:
            numbers = list(map(str, tidy(self.meaning.write(box))))
            numbers = [n.replace(".", ",") if self.has_decimal_comma else n for n in numbers]
            texts = numbers if len(at.box) > 1 else [f"[{', '.join(numbers)}]"]
            for place, text in zip(at.box, texts, strict=True):
                cells[place] = text
        return cells

    def cells_for(self, target: "_Table", cells: list[str]) -> list[str]:
        """A row of this table, in the columns of another."""
        if (
            sorted(self.sheet.header) != sorted(target.sheet.header)
            or self.meaning != target.meaning
        ):
            raise GhostError(
                f"rows cannot move from {self.file} to {target.file}, whose columns are others"
            )
        return [cells[self.sheet.header.index(name)] for name in target.sheet.header]

    def content(self, rows: dict[int, list[str] | None], more: list[list[str]]) -> bytes:
        return self.text.rewritten(rows, [self.text.row_with(0, cells) for cells in more])
