"""A cheap way to notice that a source has changed, without opening an image."""

import hashlib
import os

from ghost.dataset.columns import ReadOptions
from ghost.formats.builtin import BUILTIN_NAMES


def source_fingerprint(source: str, options: ReadOptions | None = None) -> str:
    """Changes when a file of the source is added, removed, moved or edited."""
    if source in BUILTIN_NAMES:
        return source  # their files are fixed by checksum
    return files_fingerprint(_files_read(source, options or ReadOptions()))


def files_fingerprint(files: list[str]) -> str:
    digest = hashlib.sha256()
    for file in files:
        try:
            found = os.stat(file)  # noqa: PTH116 (a Path for each file doubles the time)
            state = f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
        except OSError:
            state = "missing"
        digest.update(os.fsencode(f"{file}\0{state}\0"))
    return digest.hexdigest()


def _files_read(source: str, options: ReadOptions) -> list[str]:
    # Imported here, so that a built-in set costs no numpy or pyarrow.
    from ghost.formats.source import find_source

    return find_source(source, options).files_read()
