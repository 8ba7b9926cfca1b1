"""Which columns of a table hold a box, its class and its image."""

import re
from contextlib import suppress
from dataclasses import dataclass

from ghost.dataset.columns import (
    IMAGE_NAMES,
    LABEL_NAMES,
    NO_LABEL,
    Header,
    ReadOptions,
    named_like,
    read_splits,
)
from ghost.errors import GhostError
from ghost.files.csv_in import Sheet, column_key
from ghost.formats.boxes.meanings import CENTRE, CORNERS, SIDES, Meaning
from ghost.formats.walk import is_image_name

_STARTS = ("xmin ymin", "x1 y1", "x0 y0", "left top", "xtl ytl", "minx miny", "x y", "colx rowy")
_ENDS = ("xmax ymax", "x2 y2", "x1 y1", "right bottom", "xbr ybr", "maxx maxy")
_CENTRES = ("xcenter ycenter", "xcentre ycentre", "centerx centery", "cx cy", "xc yc")
_SIDES = ("w h", "width height")
_SPELLINGS = (
    *((CORNERS, f"{start} {end}") for start, end in zip(_STARTS, _ENDS, strict=False)),
    *((CENTRE, f"{centre} {sides}") for centre in _CENTRES for sides in _SIDES),
    *((SIDES, f"{start} {sides}") for start in _STARTS for sides in _SIDES),
)
_IN_ONE_CELL = ("bbox", "box", "boundingbox")
_IMAGES = (*IMAGE_NAMES[:-1], "img_filename", "image_filename", "img_name", "frame")
_IMAGE_IDS = ("image_id", "img_id", "id")
_LABELS = ("class_name", "label_name", "category_name", *LABEL_NAMES[:-1], "name")
_LABEL_IDS = ("class_id", "category_id", "label_id")
_SIZES = ("imagewidth imageheight", "imgwidth imgheight", "imgw imgh", "width height")
KNOWN = {
    *(name for name in (*_IMAGES, *_IMAGE_IDS, *_LABELS, *_IN_ONE_CELL)),
    *(name for _, names in _SPELLINGS for name in names.split()),
}
NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class BoxColumns:
    """Positions in a row."""

    box: tuple[int, ...]  # four, or the one that holds all four numbers
    meaning: Meaning | None
    image: int
    label: int | None  # None if the set has one class, and does not name it
    label_id: int | None  # a number that goes with the label
    size: tuple[int, ...]
    split: int | None


def box_cells(sheet: Sheet) -> tuple[tuple[int, ...], Meaning | None] | None:
    """Where a table has its boxes, and what their numbers mean, if the names say it."""
    keys = list(map(column_key, sheet.header))
    for prefix in ("bbox", "box", ""):
        for meaning, names in _SPELLINGS:
            if all(prefix + name in keys for name in names.split()):
                return tuple(keys.index(prefix + name) for name in names.split()), meaning
    for at, key in enumerate(keys):
        if key in _IN_ONE_CELL and any(len(NUMBER.findall(r.cells[at])) == 4 for r in sheet.rows):
            return (at,), None
    # RetinaNet's has no header: the path, the four edges and the class.
    if keys == list("123456"):
        for path, *edges, label in (row.cells for row in sheet.rows):
            is_named = is_image_name(path.strip()) and not NUMBER.fullmatch(label.strip())
            if is_named and all(NUMBER.fullmatch(edge.strip()) for edge in edges):
                return (1, 2, 3, 4), CORNERS
    return None


def box_columns(sheet: Sheet, options: ReadOptions) -> BoxColumns:
    """Raises a GhostError that names the flag to pass, where a column's role is not clear."""
    box, meaning = box_cells(sheet) or ((), None)
    header, keys = (
        Header(sheet.path, sheet.header, sheet.column),
        list(map(column_key, sheet.header)),
    )
    sizes = ([keys.index(n) for n in names.split() if n in keys] for names in _SIZES)
    size = next(
        (
            tuple(candidate)
            for candidate in sizes
            if len(candidate) == 2 and candidate[0] not in box
        ),
        (),
    )
    free = [name for at, name in enumerate(sheet.header) if name and at not in (*box, *size)]
    paths = [n for n in free if any(is_image_name(c.strip()) for c in sheet.column(n)[:50])]
    guesses = (
        named_like(paths, _IMAGES),
        paths,
        *(named_like(free, (n,)) for n in _IMAGES + _IMAGE_IDS),
    )
    free.remove(
        image := header.choose("image", options.image, *(candidate[:1] for candidate in guesses))
    )
    split = header.split_column(options, image)
    if options.split == "none":  # a copy with new splits must still correct the column
        with suppress(GhostError):
            if found := header.split_column(ReadOptions(), image):
                read_splits(sheet.column(found), found, sheet.path)
                split = found
    free = [name for name in free if name != split and name not in paths]
    label, given_label = None, None if options.label == NO_LABEL else options.label
    if free or given_label:
        usual = (named_like(free, (name,)) for name in (*_LABELS, *_LABEL_IDS))
        label = header.choose("label", given_label, *usual, free)
    label_id = next((name for name in named_like(free, _LABEL_IDS) if name != label), None)

    def at(name: str | None) -> int | None:
        return None if name is None else sheet.header.index(name)

    return BoxColumns(
        box, meaning, sheet.header.index(image), at(label), at(label_id), size, at(split)
    )
