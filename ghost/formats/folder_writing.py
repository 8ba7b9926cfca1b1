"""Writes corrected class folders, and keeps the tables beside them in step."""

import posixpath

from ghost.dataset.columns import NO_SPLIT, split_in, split_named
from ghost.dataset.restatements import Restatements
from ghost.formats.card import Holding, card_of
from ghost.formats.companions import Companions, FreeNames, following
from ghost.formats.folder_layout import FolderLayout, SideTable, folder_layout
from ghost.formats.nesting import Place
from ghost.formats.request import WriteRequest
from ghost.formats.split_names import SplitNames
from ghost.formats.table_editing import TableEditor
from ghost.formats.table_finding import annotation_lists, metadata_tables
from ghost.formats.table_splits import split_of_list
from ghost.formats.tree import Plan
from ghost.formats.walk import printable


class Refiling:
    """Where each image belongs, by its class and its split in the copy."""

    def __init__(self, request: WriteRequest) -> None:
        self.request = request
        self.layout = layout = folder_layout(request.match.tree, request.options)
        pairs = [
            (x.split("/"), place) for x, place in zip(layout.images, layout.places, strict=True)
        ]
        self.folders = {printable(place.label): place.label for place in layout.places}
        # The folder that holds each split's classes, or else its images.
        self.homes = {
            place.split: parts[: place.level]
            for parts, place in sorted(pairs, key=lambda pair: bool(pair[1].label))
            if place.label or place.level
        }
        self.names = SplitNames(layout.images if request.edits.splits else ())
        # Folders that do not show the splits yet are laid out anew, as <split>/<class>/.
        self.is_laid_out_anew = bool(request.edits.splits) and any(
            split not in (_split_on_disk(parts, place), NO_SPLIT)
            for (parts, place), split in zip(pairs, layout.splits, strict=True)
            if place.label or place.level or not self.homes
        )
        above = [parts[: p.level] for parts, p in pairs if p.label] or [[]]
        shared = posixpath.commonprefix(above) or []
        self.wrapper = shared[: next((n for n, f in enumerate(shared) if split_in(f)), None)]

    def path_of(self, row: int) -> str:
        request, place = self.request, self.layout.places[row]
        parts, split = self.layout.images[row].split("/"), request.splits[row]
        is_moved = row in request.edits.splits
        label = request.new_labels.get(row, self.layout.labels[row])
        is_listed = self.layout.labels[row] and not place.label  # a table has its label
        if is_listed and not is_moved and not self.is_laid_out_anew:
            return self.layout.images[row]
        folder = [self.folders.get(label, label)] if label else []
        above = parts[: place.level]
        below = parts[place.level + 1 :] if place.label else parts[-1:]
        if self.is_laid_out_anew and split != NO_SPLIT:
            # The folders above a class move below it, but for those that a card names as splits.
            between = [name for name in above[len(self.wrapper) :] if not split_in(name)]
            between *= not card_of(request.match.tree).configs
            below = below[len(below) > 1 and bool(split_named(below[0])) :]
            return "/".join([*self.wrapper, split, *folder, *between * bool(place.label), *below])
        if not label and not is_moved:
            return self.layout.images[row]
        if is_moved and place.label and not any(map(split_in, above)) and place.split != NO_SPLIT:
            inner = self.names.moved("/".join(parts[: place.level + 2]), split)  # cat/train/
            below = [inner.rpartition("/")[2], *below[1:]]
        elif is_moved or not (place.label or (place.level and place.split != NO_SPLIT)):
            above = self._home(split if split != NO_SPLIT else "train")
        return "/".join([*above, *folder, *below])

    def _home(self, split: str) -> list[str]:
        if split in self.homes:
            return self.homes[split]
        model = "/".join(self.homes.get("train", []))
        return self.names.moved(model, split).split("/") if model else [split] * (split != "train")


def _split_on_disk(parts: list[str], place: Place) -> str | None:
    below = parts[place.level + 1 : -1] if place.label else []
    return split_in("/".join(parts[: place.level])) or (split_named(below[0]) if below else None)


def folder_plan(request: WriteRequest) -> tuple[Plan, dict[int, str]]:
    """The files of the edited folder, and the new path of each image that moves."""
    tree, refiling, edits = request.match.tree, Refiling(request), request.edits
    layout, images = refiling.layout, refiling.layout.images
    touched = (
        range(len(images)) if refiling.is_laid_out_anew else {*request.new_labels, *edits.splits}
    )
    wanted = {row: refiling.path_of(row) for row in sorted(touched) if row not in edits.dropped}
    wanted = {row: path for row, path in wanted.items() if path != images[row]}
    leaving = {images[row] for row in (*wanted, *edits.dropped)}
    companions = Companions(tree.files, images, layout.masks)
    gone = leaving | companions.only_of(leaving)
    plan: Plan = {file: file for file in tree.files if file not in gone}
    free, moved = FreeNames(plan), {}
    for row, path in wanted.items():
        image = images[row]
        paths = free.claim(
            {image: path} | {f: following(f, image, path) for f in companions.of(image)}
        )
        plan |= {new: old for old, new in paths.items()}
        moved[row] = paths[image]

    editor = TableEditor(request, [side.table for side in layout.tables])
    for side in layout.tables:
        _follow(editor, side, layout, moved, refiling.is_laid_out_anew)
    tables = editor.contents()
    plan = {name: x for name, x in (plan | tables).items() if x is not None}
    after = {
        moved.get(row, image): Holding(1, request.splits[row])
        for row, image in enumerate(images)
        if row not in edits.dropped
    }
    before = dict.fromkeys(images, 1) | dict.fromkeys(metadata_tables(tree.files), 0)
    after |= {name: Holding(0, split_in(name) or "train") for name in metadata_tables([*plan])}
    return plan | request.corrected_card(before, after), moved


def _follow(
    editor: TableEditor, side: SideTable, layout: FolderLayout, moved: dict[int, str], is_anew: bool
) -> None:
    """Bring a table that describes the folder's images up to date."""
    request, table = editor.request, side.table
    names = SplitNames(other.table.name for other in layout.tables)
    labels, header = (
        ["" if row is None else layout.labels[row] for row in side.rows],
        table.sheet.header,
    )
    columns = [name for name in header if header.count(name) == 1]
    restated = Restatements(labels, table.columns.label, columns, table.sheet.column)
    for line, row in enumerate(side.rows):
        if row is None:
            continue
        split, image = request.splits[row], layout.images[row]
        changes_split = (row in request.edits.splits or is_anew) and split != NO_SPLIT
        if row in request.edits.dropped or (changes_split and annotation_lists([table.name])):
            editor.drop(table, line)
            continue
        if (label := request.new_labels.get(row)) and side.spellings is not None:
            editor.relabel(table, line, side.spellings.get(label, label), restated(label))
        if changes_split:
            editor.set_split(table, line, split)
        new = moved.get(row, image)
        if metadata_tables([table.name]):  # it lies above its images, in their split
            if changes_split or not f"/{new}".startswith(f"/{table.home}"):
                is_filed = bool(label or layout.labels[row]) and not layout.places[row].label
                depth = image.count("/") - table.name.count("/") + is_filed
                home = new.split("/")[: -1 - depth]
                editor.move(table, line, "/".join([*home, posixpath.basename(table.name)]))
        elif changes_split and split_of_list(table.name) and table.split_at is None:
            editor.move(table, line, names.moved(table.name, split))
        editor.point(table, line, table.image_at, image, new)
