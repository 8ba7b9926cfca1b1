"""Files that look like boxes, in forms that cannot be read. They must never be passed over."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection

from ghost.dataset.columns import ReadOptions, split_named
from ghost.dataset.model import Dataset
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.base import Format
from ghost.formats.boxes.base import ascii_of, spread
from ghost.formats.boxes.pairing import image_stems, stem
from ghost.formats.boxes.recognition import recognise
from ghost.formats.masks.series import choose_masks
from ghost.formats.match import Match, Sureness
from ghost.formats.request import CHANGE_LOG, WriteRequest
from ghost.formats.tree import Folder
from ghost.formats.walk import is_image_name

READABLE = (
    "Boxes are read as COCO, YOLO, Pascal VOC, LabelMe, CVAT for images, Hugging Face's objects, "
    "or a CSV file with a row for each box"
)
_NUMBERS = rb"(?:[-+]?\d+\.?\d*(?:e[-+]?\d+)?[ \t,;]+){3}[-+]?\d"
_JSON = re.compile(
    rb'"(b(ounding)?_?box(es)?|box2d|boxes|shape_attributes|rectanglelabels|x_?min|exterior'
    rb'|polygons?|segments_info)"\s*:|"coordinates"\s*:\s*{[^}]*"width"',
    re.IGNORECASE,
)
_OWN_FILE = {
    ".txt": re.compile(_NUMBERS),
    ".json": _JSON,
    ".xml": re.compile(rb"<(robndbox|bndbox|polygon|box|xmin|bbox)\b", re.IGNORECASE),
    ".csv": re.compile(_NUMBERS),
}
# A fifth number is the class. With none, as in Tiny ImageNet's lists, the folders give it.
_LISTED = rb"\.(?:jpe?g|png|bmp|ppm)[\s;,]+(?:\d+\r?\n)?" + _NUMBERS + rb"[\d.]*[ \t,;]+\d"
_WHOLE_SET = {
    ".txt": re.compile(_LISTED, re.IGNORECASE),
    ".json": _JSON,
    ".jsonl": _JSON,
    ".odgt": re.compile(rb'"gtboxes"'),
    ".xml": re.compile(rb"<(track|box)\s"),
    ".csv": re.compile(rb"region_shape_attributes|rectanglelabels"),
}
_OTHER_SETS = (".cls", "metadata.jsonl", ".parquet", ".arrow")  # which hold the labels themselves
_HEAD_BYTES = 200_000
_MOST_SETS = 50


def unread_files(
    tree: Folder, files: list[str], read: Collection[str]
) -> tuple[list[str], list[str]]:
    """Those that are each one image's own, and those that are about many images."""
    files = [file for file in files if not is_image_name(file)]
    stems, read = image_stems(tree) if files else set(), set(read)
    if not stems:
        return [], []
    groups, loose = defaultdict[tuple[str, str], list[str]](list), []
    for file in files:
        suffix = posixpath.splitext(file)[1].lower()
        if file in read or file.endswith(CHANGE_LOG) or file.startswith("runs/"):
            continue
        if image_stem(file, stems) and not split_named(stem(file)):
            groups[posixpath.dirname(file), suffix] += [file] * (suffix in _OWN_FILE)
        elif suffix in _WHOLE_SET:
            loose.append(file)

    def matching(names: list[str], patterns: dict[str, re.Pattern[bytes]]) -> list[str]:
        return [
            name
            for name, content in zip(names, tree.contents(names), strict=True)
            if patterns[posixpath.splitext(name)[1].lower()].search(ascii_of(content[:_HEAD_BYTES]))
        ]

    per_image = [
        f for group in groups.values() if matching(spread(group, 10), _OWN_FILE) for f in group
    ]
    return per_image, matching(spread(loose, _MOST_SETS), _WHOLE_SET)


def image_stem(file: str, stems: set[str]) -> str | None:
    """That of the image whose own file it is, as x.json, x.jpg.json and gt_x.txt are x.jpg's."""
    names = stem(file), stem(stem(file)), stem(file).removeprefix("gt_")
    return next((name for name in names if name in stems), None)


class UnreadBoxes(Format):
    """It answers where no form of boxes does, so that their folders are not taken for classes."""

    name = "boxes in an unknown form"

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        if (
            tree.named
            or options.class_level
            or options.label
            or options.image
            or recognise(tree, options)
            or (options.task != "boxes" and _has_masks(tree, options))  # those are read
        ):
            return None
        files = tree.offered(options.subset)
        if any(file.endswith(_OTHER_SETS) for file in files):
            return None
        per_image, whole = unread_files(tree, files, ())
        if not (per_image or whole):
            return None
        return Match(Sureness.CERTAIN, tree, whole + per_image, explains=tree.files)

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        raise GhostError(
            f"{match.path} has what looks like boxes in {quoted(match.files, 3)}, but in a form "
            f"that cannot be read. {READABLE}. To audit whole images, give the path of their "
            "table, or pass --class-level N if the Nth folder of an image's path is its class"
        )

    def write(self, request: WriteRequest) -> None:
        self.read(request.match, request.options)


def _has_masks(tree: Folder, options: ReadOptions) -> bool:
    chosen = choose_masks(tree, options.subset)
    return chosen is not None and (options.task == "masks" or not chosen.is_doubtful)
