"""Which image an annotation is about, and which images have none."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ghost.dataset.columns import ReadOptions, split_in
from ghost.errors import GhostError
from ghost.files.csv_in import column_key
from ghost.formats.boxes.base import Scene
from ghost.formats.locate import as_written, locate
from ghost.formats.nesting import CONTAINERS
from ghost.formats.tree import Archive, Folder
from ghost.formats.walk import is_image_name, walk
from ghost.images.codecs import Unreadable, own_limits
from ghost.images.pixels import Item, whole_image

# Folders whose pictures are named as the images are, but are made from their annotations.
_DERIVED = re.compile(
    r"(^|/)(segmentation(class|object)\w*|masks?|visuali[sz]ations?|\w+visualization)/",
    re.IGNORECASE,
)


class Selection(Folder):
    """Some files of a tree, to search among."""

    def __init__(self, tree: Folder, files: list[str]) -> None:
        super().__init__(tree.path, files)
        self._names = set(files)

    def has(self, name: str) -> bool:
        return name in self._names


def stem(file: str) -> str:
    return posixpath.basename(without_suffix(file))


def without_suffix(file: str) -> str:
    return posixpath.splitext(file)[0]


def is_derived(image: str) -> bool:
    return bool(_DERIVED.search(image))


def images_tree(tree: Folder, options: ReadOptions) -> Folder:
    """Where the images are. A folder of annotations alone has them in a folder beside it."""
    if options.image_root:
        return Folder(Path(options.image_root))
    if isinstance(tree, Archive) or any(map(is_image_name, tree.files)):
        return tree
    if images_tree not in tree.memo:
        home = tree.path.parent
        beside = [
            f
            for f in sorted(home.iterdir())
            if f.is_dir() and (column_key(f.name) in CONTAINERS or split_in(f.name))
        ]
        tree.memo[images_tree] = Folder(home, [f"{f.name}/{x}" for f in beside for x in walk(f)])
    return tree.memo[images_tree]


def image_stems(images: Folder) -> set[str]:
    if image_stems not in images.memo:
        images.memo[image_stems] = {stem(file) for file in images.files if is_image_name(file)}
    return images.memo[image_stems]


def find_images(
    images: Folder, cells: list[str], files: list[str], splits: Sequence[str] = ()
) -> list[str]:
    """The image that each cell of each annotation file stands for."""
    pairs = zip(files, cells, strict=True)
    beside = [as_written(images, posixpath.dirname(file), cell) for file, cell in pairs]
    if not cells or any(map(images.has, beside)):
        return beside
    by_file = {file: split_in(file) for file in set(files)}
    hints = [(split or None, "") for split in splits or map(by_file.get, files)]
    photographs = [x for x in images.files if is_image_name(x) and not is_derived(x)]
    photographs = photographs or list(filter(is_image_name, images.files))
    by_name = {image.rpartition("/")[2]: image for image in photographs}
    if len(by_name) == len(photographs) and all(cell in by_name for cell in cells):
        return [by_name[cell] for cell in cells]  # the usual case needs no search
    found = list(beside)
    for part, rows in _rows_by_part(photographs, cells, files).items():
        among = Selection(images, [x for x in photographs if x.startswith(part)])
        where = f"annotations such as {files[rows[0]]}"
        located = locate(among, "", [cells[r] for r in rows], [hints[r] for r in rows], where)[0]
        for row, image in zip(rows, located, strict=True):
            found[row] = image
    return found


def _rows_by_part(images: list[str], cells: list[str], files: list[str]) -> dict[str, list[int]]:
    """The folder in which each annotation's image is sought: the nearest that has their names.

    Batches and years number their images alike, and each has its own annotations.
    """
    namesakes, by_folder = defaultdict(list), defaultdict(list)
    found: dict[str, list[int]] = defaultdict(list)
    for image in images:
        for name in (stem(image), posixpath.basename(image)):
            namesakes[name].append(image)
    for row, file in enumerate(files):
        by_folder[posixpath.dirname(file)].append(row)
    for folder, rows in by_folder.items():
        names = [posixpath.basename(cells[row].replace("\\", "/")) for row in rows]
        known = [namesakes[name] for name in names if name in namesakes]
        while folder and 2 * sum(
            any(x.startswith(f"{folder}/") for x in part_files) for part_files in known
        ) <= len(known):
            folder = posixpath.dirname(folder)
        found[f"{folder}/" * bool(folder)] += rows if known or len(by_folder) == 1 else []
    return {part: rows for part, rows in found.items() if rows} or {"": list(range(len(cells)))}


def pair_by_name(images: Folder, cells: list[str], files: list[str]) -> list[str]:
    """For files that are named as their images, whose paths without a suffix are the `cells`."""
    by_path = {without_suffix(x): x for x in reversed(images.files) if is_image_name(x)}
    if not any(cell in by_path for cell in cells):
        return find_images(images, cells, files)
    found = [by_path.get(cell) for cell in cells]
    # One folder may hold its annotations beside its images while another keeps them apart.
    paired = {posixpath.dirname(file) for file, image in zip(files, found, strict=True) if image}
    rest = [row for row, file in enumerate(files) if posixpath.dirname(file) not in paired]
    taken = set(found)
    free = Selection(images, [x for x in by_path.values() if x not in taken])
    if any(posixpath.basename(cells[row]) in image_stems(free) for row in rest):
        searched = find_images(free, [cells[r] for r in rest], [files[r] for r in rest])
        for row, image in zip(rest, searched, strict=True):
            found[row] = image
    return [image or cell for image, cell in zip(found, cells, strict=True)]


def backgrounds(images: Folder, scenes: Iterable[Scene], options: ReadOptions) -> list[str]:
    """The images with no annotation file that lie among, or in a split beside, those with one."""
    if options.image_root:  # it may hold other sets' images, and is never corrected
        return []
    annotated = {scene.image for scene in scenes if not scene.problem}
    folders = {_without_splits(folder) for folder in set(map(posixpath.dirname, annotated))}
    unannotated = [x for x in images.files if is_image_name(x) and x not in annotated]
    is_near = {
        folder: _without_splits(folder) in folders
        for folder in set(map(posixpath.dirname, unannotated))
    }
    return [image for image in unannotated if is_near[posixpath.dirname(image)]]


def _without_splits(folder: str) -> tuple[str, ...]:
    return tuple("" if split_in(part) else part for part in folder.split("/"))


def files_for(images: list[str], scenes: Iterable[Scene], suffix: str) -> list[str]:
    """Where annotation files for these images belong, going by their neighbours' files."""
    homes = {posixpath.dirname(s.image): posixpath.dirname(s.file) for s in scenes if not s.problem}
    return [
        posixpath.join(homes.get(posixpath.dirname(x), posixpath.dirname(x)), stem(x) + suffix)
        for x in images
    ]


def image_size(images: Folder, image: str) -> tuple[int, int]:
    return upright_size(next(images.picker([image])([0])), str(images.path / image))


def upright_size(item: Item, name: str) -> tuple[int, int]:
    """The width and the height. It decodes the image."""
    try:
        with own_limits():
            return whole_image(item, {}).size
    except Unreadable as reason:
        raise GhostError(f"cannot read {name}: {reason}") from None
