"""Finding the file that a table's cell stands for."""

import os
import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import unquote

from ghost.dataset.columns import split_in
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.tree import Folder
from ghost.formats.walk import is_image_name

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # which Label Studio gives a file


def as_written(tree: Folder, home: str, cell: str) -> str:
    """The cell's own path, from the folder `home`, as a name in the tree; '' for a blank."""
    typed = cell.strip().replace("\\", "/")
    if not typed:
        return ""
    # macOS and other systems encode the accents of one name differently.
    spellings = (cell, typed, *(unicodedata.normalize(form, typed) for form in ("NFC", "NFD")))
    names = [
        posixpath.normpath(posixpath.join(home, os.fsdecode(spelling.encode())))  # in any locale
        for spelling in dict.fromkeys(spellings)
    ]
    fallback = names[typed != cell]
    found = next(filter(tree.has, names), fallback) if len(names) > 1 else fallback
    return found.removeprefix(f"{tree.path}/")


def locate(
    tree: Folder, home: str, cells: list[str], hints: list[tuple[str | None, str]], where: str
) -> tuple[list[str], bool]:
    """Each cell's name in the tree, and whether they had to be searched for.

    They are only if none exists as written, or a missing file would pass for its namesake.
    `hints` are each row's split and label, which settle between namesakes.
    """
    for start in dict.fromkeys((home, "", posixpath.join(home, ".."))):
        names = [as_written(tree, start, cell) for cell in cells]
        if not any(names) or any(map(tree.has, filter(None, names))):
            return names, start != home
    index = defaultdict(list)
    images = [*filter(is_image_name, tree.files)]
    # A table in a folder of its own, such as meta/, speaks of the whole set.
    for file in [file for file in images if file.startswith(f"{home}/")] or images:
        name = _key(posixpath.basename(file))
        for key in {name, name.rpartition(".")[0]}:
            index[key].append(file)
    matches = [_matches(index, cell, *hint) for cell, hint in zip(cells, hints, strict=True)]
    if not any(files for _, files in matches):
        raise GhostError(
            f"none of the files in {where} exists, such as {next(filter(str.strip, cells))!r}, "
            f"and no image under {tree.path / home} is named so; pass --image-root FOLDER"
        )
    usual = Counter(length for length, files in matches if files).most_common(1)[0][0]
    chosen = _in_best_folder(
        [files if length >= min(usual, 2) else [] for length, files in matches], tree.path
    )
    return [
        file or as_written(tree, home, cell) for file, cell in zip(chosen, cells, strict=True)
    ], True


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _matches(
    index: dict[str, list[str]], cell: str, split: str | None, label: str
) -> tuple[int, list[str]]:
    """The files whose paths end most like the cell, and in how many parts they do."""
    path = cell.strip().replace("\\", "/")
    if "?d=" in path or "://" in path:
        path = unquote(path.partition("?d=")[2] or path.partition("?")[0])
    *folders, name = _key(path).split("/")
    spellings = name, unquote(name), _UPLOAD_PREFIX.sub("", name)
    files = next(filter(None, map(index.get, spellings)), [])

    def merit(file: str) -> tuple[int, bool, bool]:
        above = _key(file).split("/")[:-1]
        shared = len(posixpath.commonprefix([above[::-1], folders[::-1]]))
        return 1 + shared, split is not None and split in map(split_in, above), label in above

    best = max(map(merit, files), default=(0,))
    return best[0], [file for file in files if merit(file) == best]


def _in_best_folder(matches: list[list[str]], root: Path) -> list[str]:
    """Among namesakes, the one in the folder that holds most of the table's images."""
    counts = Counter(posixpath.dirname(file) for files in matches for file in files)
    chosen = []
    for files in matches:
        ranked = sorted(files, key=lambda file: -counts[posixpath.dirname(file)])
        if len(ranked) > 1 and len({counts[posixpath.dirname(file)] for file in ranked[:2]}) == 1:
            raise GhostError(
                f"a row could mean any of {quoted(ranked, 4)} under {root}; pass --image-root "
                "FOLDER, or write the whole paths"
            )
        chosen.append(ranked[0] if ranked else "")
    return chosen
