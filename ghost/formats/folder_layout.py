"""What a tree of class folders says of each image, with the tables that describe those images."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from ghost.dataset.columns import NO_LABEL, NO_SPLIT, ReadOptions, split_in, unknown_split
from ghost.errors import GhostError
from ghost.formats.card import card_of
from ghost.formats.image_table import ImageTable
from ghost.formats.masks import find_masks
from ghost.formats.nesting import Place, folders_of, places
from ghost.formats.table_finding import annotation_lists, inner_tables, path_parquets, side_tables
from ghost.formats.tree import Folder, in_subset
from ghost.formats.walk import printable


@dataclass(frozen=True)
class SideTable:
    table: ImageTable
    rows: list[int | None]  # each line's row among the images
    spellings: dict[str, str] | None  # its cell for each class; None if it holds no classes

    def agrees_with(self, labels: list[str]) -> bool:
        spellings = self.spellings or {}
        cells = zip(self.rows, self.table.labels, strict=True)
        return (
            self.spellings is not None
            and len({*spellings.values()}) == len(spellings)
            and all(
                spellings.get(labels[row], labels[row]) == cell
                for row, cell in cells
                if row is not None and cell.strip()
            )
        )


@dataclass(frozen=True)
class FolderLayout:
    images: list[str]
    places: list[Place]
    labels: list[str]  # of its folder, or else from a table
    splits: list[str]
    masks: dict[str, str]  # which go with their images, and are not audited
    tables: list[SideTable]


def folder_layout(tree: Folder, options: ReadOptions) -> FolderLayout:
    if options.label == NO_LABEL:  # then no layout is too odd
        count = len(tree.images)
        return FolderLayout(
            tree.images, [Place("train")] * count, [""] * count, ["train"] * count, {}, []
        )
    images, placed, masks = _placed(tree, options)
    labels, splits = [printable(p.label) for p in placed], [place.split for place in placed]
    row_of = {image: row for row, image in enumerate(images)}
    tables = []
    for table in filter(None, (_table(tree, name) for name in describing_tables(tree))):
        rows = [row_of.get(file) for file in table.files]
        if any(row is not None for row in rows):
            tables.append(SideTable(table, rows, _spellings(table, rows, labels)))
    listed_splits = list(splits)
    list_splits = {side.table.name: split_in(side.table.name.rpartition("/")[2]) for side in tables}
    for side in tables:
        classes = {cell: label for label, cell in (side.spellings or {}).items()}
        by_name = list_splits[side.table.name] if "train" in list_splits.values() else None
        named = side.table.splits or [by_name or "train"] * len(side.rows)
        for row, cell, split in zip(side.rows, side.table.labels, named, strict=True):
            if row is None:
                continue
            # As in Tiny ImageNet's val/, or a flat test/ beside its test.csv.
            if not labels[row] and side.spellings is not None:
                labels[row] = classes.get(cell, cell)
            if split in ("val", "test"):
                listed_splits[row] = split
    if options.split != "none" and set(splits) == {"train"} and "train" in listed_splits:
        splits = listed_splits
    return FolderLayout(images, placed, labels, splits, masks, tables)


def describing_tables(tree: Folder) -> list[str]:
    return [*side_tables(tree.files), *inner_tables(tree.files), *path_parquets(tree)]


def _placed(tree: Folder, options: ReadOptions) -> tuple[list[str], list[Place], dict[str, str]]:
    card = card_of(tree)
    if not options.class_level and card.declared(tree.images):
        named = card.chosen(tree.images, options.subset)[1]
        is_level = len({image.count("/") for image in named}) == 1
        if is_level and all(name != file for file, name in named.items()):
            return list(named), _as_declared(named, options), {}
        images = list(named)
    elif not (images := in_subset(tree.images, options.subset)) and options.subset:
        raise GhostError(f"{tree.path} has no folder {options.subset!r} for --subset")
    masks = {}
    if level := options.class_level:  # those that lie in their image's class folder
        found = find_masks(tree, options.subset).items()
        masks = {m: x for m, x in found if folders_of(m)[:level] == folders_of(x)[:level]}
        images = [image for image in images if image not in masks]
    by_chain = places(tree.path, images, options)
    return images, [by_chain[folders_of(image)] for image in images], masks


def _as_declared(named: dict[str, str], options: ReadOptions) -> list[Place]:
    """As `datasets` has it: the card gives the split, and the last folder is the class."""
    homes = {(name, folders_of(image)) for image, name in named.items()}
    has_classes = len(homes) > len({*named.values()})  # some split has several folders
    is_pooled = options.split == "none" or len({*named.values()}) == 1
    found = []
    for image, name in named.items():
        chain, split = folders_of(image), "train" if is_pooled else split_in(name)
        problem = None if split else unknown_split(name)
        is_labelled = has_classes and chain and (len(chain) > 1 or split_in(chain[0]) != split)
        label, level = (chain[-1], len(chain) - 1) if is_labelled else ("", len(chain))
        found.append(Place(split or NO_SPLIT, label, level, problem))
    return found


def _table(tree: Folder, name: str) -> ImageTable | None:
    for label in ("2" if annotation_lists([name]) else None, NO_LABEL):
        for split in (None, "none"):
            with suppress(GhostError):
                return ImageTable(tree, name, ReadOptions(label, split=split))
    return None


def _spellings(
    table: ImageTable, rows: list[int | None], labels: list[str]
) -> dict[str, str] | None:
    """It may spell the classes its own way, or its second column may be no class at all."""
    if table.columns.label is None and not table.hot:
        return None
    cells = [(r, cell) for r, cell in zip(rows, table.labels, strict=True) if r is not None]
    pairs = Counter((labels[row], cell) for row, cell in cells if labels[row] and cell.strip())
    found = {label: cell for (label, cell), _ in reversed(pairs.most_common())}
    if pairs:
        is_one_to_one = len(pairs) == len(found) == len(set(found.values()))
        return found if table.has_named_labels or is_one_to_one else None
    classes = set(labels)
    named = [cell for _, cell in cells if cell and cell in classes]
    is_of_classes = len(named) > len(cells) / 2 and len(set(named)) > 1  # not one placeholder
    return {} if is_of_classes or annotation_lists([table.name]) else None
