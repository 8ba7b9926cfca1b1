"""Whether the labels of a folder or an archive are in its tables, and in which."""

import posixpath
from dataclasses import replace

from ghost.dataset.columns import NO_LABEL, ReadOptions, split_in
from ghost.errors import GhostError
from ghost.formats.image_table import ImageTable
from ghost.formats.match import Match, Sureness
from ghost.formats.nesting import folder_labels
from ghost.formats.request import CHANGE_LOG, log_beside
from ghost.formats.table_finding import TABLE_SUFFIXES, metadata_tables, top_tables
from ghost.formats.tree import Archive, Folder


def detect_tables(tree: Folder, options: ReadOptions) -> Match | None:
    """None if the tables only repeat the class folders, whose writer keeps them in step."""
    if tree.named:
        is_table = tree.named.lower().endswith(TABLE_SUFFIXES)
        return _match(Sureness.LIKELY, tree, [tree.named]) if is_table else None
    metadata, top = metadata_tables(tree.files), top_tables(tree.files)
    if not metadata and not top:
        return None
    by_folder = folder_labels(tree, options.subset)
    names_a_column = bool(options.image) or options.label not in (None, NO_LABEL)

    def says_more(name: str) -> bool:
        """Than the folders do."""
        table = _labelling_table(tree, name, options)
        return bool(table and (by_folder is None or names_a_column or _differs(table, by_folder)))

    if metadata and (by_folder is None or any(map(says_more, metadata))):
        return Match(Sureness.DECLARED, tree, metadata, top, remedy="pass --label-column")
    # Beside a corrected table, the images' folders still show the old labels.
    for_splits = [name for name in top if split_in(posixpath.basename(name))]
    corrected = [name for name in top if log_beside(name) in tree.files]
    was_split = len(for_splits) > 1 and any(f.endswith(f".{CHANGE_LOG}") for f in tree.files)
    if was_split and set(corrected) <= set(for_splits):
        corrected = for_splits
    elif len(corrected) > 1:
        corrected = []
    if corrected and _labelling_table(tree, corrected[0], options):
        return _match(Sureness.DECLARED, tree, corrected)
    labelling = list(filter(says_more, top))
    if not labelling and by_folder is not None:
        return None
    if not labelling:  # reading them will say what is amiss
        return _match(Sureness.POSSIBLE, tree, for_splits or top)
    sureness = Sureness.DECLARED if names_a_column else Sureness.LIKELY
    return _match(sureness, tree, for_splits if set(for_splits) & set(labelling) else labelling)


def contradicts_folders(tree: Folder, name: str, options: ReadOptions) -> bool:
    table = _labelling_table(tree, name, options)
    return bool(table and _differs(table, folder_labels(tree, options.subset) or {}))


def _match(sureness: Sureness, tree: Folder, names: list[str]) -> Match:
    if isinstance(tree, Archive):
        return Match(sureness, tree, names, remedy="pass --label-column")
    single_file = names[0] if len(names) == 1 else None
    remedy = f"give the path of {single_file}" if single_file else "pass --label-column"
    return Match(sureness, tree, names, single_file=single_file, remedy=remedy)


def _labelling_table(tree: Folder, name: str, options: ReadOptions) -> ImageTable | None:
    """If it gives labels to images that exist."""
    try:
        table = ImageTable(tree, name, replace(options, split="none"))
    except GhostError:
        return None
    return table if any(map(table.tree.has, filter(None, table.files))) else None


def _differs(table: ImageTable, by_folder: dict[str, str]) -> bool:
    """Whether it holds classes, and they are more than the class folders by other names."""
    if table.tag_columns:  # attributes beside class folders do not contradict them
        return False
    pairs = {
        (by_folder[file], label)
        for file, label in zip(table.files, table.labels, strict=True)
        if by_folder.get(file) and label.strip()
    }
    classes = set(by_folder.values())
    if not table.has_named_labels and not classes.issuperset(label for _, label in pairs):
        return False
    is_one_to_one = all(len({*side}) == len(pairs) for side in zip(*pairs, strict=True))
    is_swapped = classes.issuperset(b for _, b in pairs) and any(a != b for a, b in pairs)
    return not is_one_to_one or (is_swapped and not all(map(str.isdigit, classes)))
