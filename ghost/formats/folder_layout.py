"""What a tree of class folders says of each image, with the tables that describe those images."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from ghost.dataset.columns import (
    NO_LABEL,
    NO_SPLIT,
    ReadOptions,
    named_like,
    read_splits,
    split_in,
    unknown_split,
)
from ghost.errors import GhostError
from ghost.formats.card import card_of
from ghost.formats.image_table import ImageTable
from ghost.formats.masks.pairing import find_masks
from ghost.formats.nesting import Place, folders_of, places
from ghost.formats.table_finding import (
    annotation_lists,
    inner_tables,
    path_parquets,
    side_tables,
    split_tables,
)
from ghost.formats.table_splits import SplitFlags, is_plain_list, split_of_list
from ghost.formats.tree import Folder, in_subset
from ghost.formats.walk import printable

_MOST_LISTED_TWICE = 0.25  # of the images; more, and the lists are the folds of a cross-validation


@dataclass(frozen=True)
class SideTable:
    table: ImageTable
    rows: list[int | None]  # each line's row among the images
    spellings: dict[str, str] | None  # its cell for each class; None if it holds no classes

    @property
    def splits(self) -> list[str]:
        """Each line's, by a column, by flags or by the table's name; empty if it gives none."""
        if self.table.splits:
            return self.table.splits
        if flags := SplitFlags.of(self.table.sheet):
            return flags.splits
        split = split_of_list(self.table.name)
        return [split] * len(self.rows) if split else []

    def agrees_with_splits(self, splits: list[str]) -> bool:
        """Whether it gives splits, and most of its images lie in those."""
        pairs = zip(self.rows, self.splits, strict=False)
        agree = [splits[row] == split for row, split in pairs if row is not None]
        return 2 * sum(agree) > len(agree)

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
    for side in tables:
        classes = {cell: label for label, cell in (side.spellings or {}).items()}
        for row, cell in zip(side.rows, side.table.labels, strict=True):
            # As in Tiny ImageNet's val/, or a flat test/ beside its test.csv.
            if row is not None and not labels[row] and side.spellings is not None:
                labels[row] = classes.get(cell, cell)
    if options.split != "none" and set(splits) == {"train"}:
        splits = _listed_splits(tables, len(images))
    return FolderLayout(images, placed, labels, splits, masks, tables)


def _listed_splits(tables: list[SideTable], images: int) -> list[str]:
    """Each image's split by the tables. If two list it, the held-out split wins."""
    listed: list[set[str]] = [set() for _ in range(images)]
    has_training = any("train" in side.splits for side in tables)
    for side in tables:
        if column := side.table.columns.split is None and _column_named_split(side.table):
            read_splits(side.table.sheet.column(column), column, side.table.sheet.path)  # it raises
        if not has_training and not is_plain_list(side.table.name):
            continue
        for row, split in zip(side.rows, side.splits, strict=False):
            if row is not None:
                listed[row].add(split)
    splits = [next((s for s in ("test", "val") if s in its), "train") for its in listed]
    are_folds = sum(len(its) > 1 for its in listed) > max(_MOST_LISTED_TWICE * images, 1)
    return splits if "train" in splits and not are_folds else ["train"] * images


def _column_named_split(table: ImageTable) -> str | None:
    return next(iter(named_like(table.sheet.header, ("split",))), None)


def describing_tables(tree: Folder) -> list[str]:
    found = (finder(tree.files) for finder in (side_tables, inner_tables, split_tables))
    return [*dict.fromkeys(name for names in found for name in names), *path_parquets(tree)]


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
    """With its labels and its splits, as far as it has them. A bare list of ids has neither."""
    labels = "2" if annotation_lists([name]) else None, NO_LABEL
    ways = [ReadOptions(label, split=split) for split in (None, "none") for label in labels]
    for options in [*ways, *[ReadOptions(NO_LABEL, image="1")] * bool(split_of_list(name))]:
        with suppress(GhostError):
            return ImageTable(tree, name, options)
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
