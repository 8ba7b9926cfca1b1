"""Where the labels of a folder or an archive are: in its folders, its tables or its boxes."""

import posixpath
import re
from contextlib import suppress

from ghost.dataset.columns import ReadOptions, split_in
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.boxes.detection import forms_in
from ghost.formats.image_table import ImageTable
from ghost.formats.nesting import folders_of, places
from ghost.formats.request import log_beside
from ghost.formats.table_finding import metadata_tables, top_tables
from ghost.formats.tree import Folder
from ghost.formats.walk import is_image_name

_PICTURE_FOLDER = re.compile(
    r"(jpeg)?images?|imgs?|obj(_\w+_data)?", re.IGNORECASE
)  # never a class


def folder_labels(tree: Folder) -> dict[str, str] | None:
    """Each image's class by its folders; None if those are no classes."""
    images = list(filter(is_image_name, tree.files))
    try:
        found = places(tree.path, images, ReadOptions())
    except GhostError:  # they may be, and the reader says what would settle it
        return {}
    classes = {place.label for place in found.values()} - {""}
    if len(classes) < 2 or (
        any(map(_PICTURE_FOLDER.fullmatch, classes)) and top_tables(tree.files)
    ):
        return None
    return {image: found[folders_of(image)].label for image in images}


def has_boxes(tree: Folder, by_folder: dict[str, str] | None) -> bool:
    """Class folders and tables come first, since their images may have boxes as companions."""
    are_classes = by_folder and not any(map(_PICTURE_FOLDER.fullmatch, set(by_folder.values())))
    has_table = any(
        not name.endswith(".txt")
        for name in (*top_tables(tree.files), *metadata_tables(tree.files))
    )
    return not are_classes and not has_table and bool(forms_in(tree, tree.files))


def labelling_tables(tree: Folder, by_folder: dict[str, str] | None) -> list[str]:
    """The tables to take the labels from, if the folders do not have them."""
    metadata, top = metadata_tables(tree.files), top_tables(tree.files)
    if metadata and (
        by_folder is None or any(_differs(tree, name, by_folder) for name in metadata)
    ):
        return metadata
    # Beside a corrected table, the images' folders still show the old labels.
    if len(top) == 1 and (by_folder is None or log_beside(top[0]) in tree.files):
        return top
    if by_folder is not None or not top:
        return []
    if named := [name for name in top if split_in(posixpath.basename(name))]:
        return named
    if not any(map(is_image_name, tree.files)):
        return []
    raise GhostError(
        f"{tree.path} has no class folders, and several tables: {quoted(top)}. Give one's path"
    )


def _differs(tree: Folder, name: str, by_folder: dict[str, str]) -> bool:
    """Whether a table has labels, and they are more than the class folders by another name."""
    with suppress(GhostError):
        table = ImageTable(tree, name, ReadOptions(split="none"))
        pairs = {
            (by_folder.get(file), label)
            for file, label in zip(table.files, table.labels, strict=True)
        }
        return table.has_named_labels and any(
            len({*side}) < len(pairs) for side in zip(*pairs, strict=True)
        )
    return False
