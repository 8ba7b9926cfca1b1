"""The files of a folder, without those that operating systems and editors leave behind."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from ghost.errors import GhostError

AUDIT_INDEX = Path("work", "index.arrow")  # the file by which a result folder is known
# Formats that cannot be decoded are here too, so that they are reported and not passed over.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".avif", ".jp2", ".tga"),
    *(".heic", ".heif", ".jxl", ".svg", ".psd", ".dcm", ".dicom", ".ima"),
    *(".dng", ".cr2", ".cr3", ".nef", ".arw"),
)
ILLUSTRATIONS = 5  # so many images may lie beside a file that holds the real set
_LITTER = {
    *("thumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
    *("__macosx", "__pycache__", "@eadir", "lost+found"),
}
# Hidden, and no part of a copy: a system's or an editor's own, history, and caches of old data.
_NOT_COPIED = re.compile(
    r"(.*/)?(\._.*|\.ds_store|\.git|\.hg|\.svn|\.cache|\.dvc/(cache|tmp)|\.ipynb_checkpoints|\.venv"
    r"|\.trash.*|\.spotlight-v100|\.fseventsd|\.partial-.*|\.~lock.*|\.(.*\.)?decisions\.csv)(/.*)?",
    re.IGNORECASE | re.DOTALL,
)


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER


def is_hidden_setting(name: str) -> bool:
    """Whether a path is hidden and yet belongs in a copy, as .gitattributes and .dvc/config do."""
    parts = name.split("/")
    is_hidden = any(part.startswith(".") for part in parts) and ".." not in parts
    return (
        is_hidden and _LITTER.isdisjoint(map(str.lower, parts)) and not _NOT_COPIED.fullmatch(name)
    )


def hidden_settings(root: Path, folder: str) -> Iterator[str]:
    """Those files that lie in one folder of `root`, or in its hidden folders."""
    for path in sorted((root / folder).iterdir()) if (root / folder).is_dir() else ():
        if is_hidden_setting(name := posixpath.join(folder, path.name)):
            if path.is_file():
                yield name
            elif not path.is_symlink():
                yield from hidden_settings(root, name)


def printable(name: str) -> str:
    """A file's name as valid Unicode, whatever bytes it is made of."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def walk(root: Path) -> list[str]:
    """Relative paths with '/', in the order of `sorted(root.rglob('*'))`, following links."""
    return list(_walk(root, "", frozenset()))


def _walk(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[str]:
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in above):
        return  # a link that leads back up
    if above and os.access(folder / AUDIT_INDEX, os.F_OK):
        return  # an audit's figures are not a class
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise GhostError(f"cannot read the folder {folder}: {error.strerror}") from error
    for entry in entries:
        if is_litter(entry.name):
            continue
        # Unlike the entry's own test, Path's does not raise on a link that leads to itself.
        if (Path(entry) if entry.is_symlink() else entry).is_dir():
            yield from _walk(Path(entry), f"{prefix}{entry.name}/", above | {real})
        else:
            yield prefix + entry.name
