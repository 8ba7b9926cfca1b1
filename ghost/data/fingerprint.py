"""A cheap way to notice that a source has changed, without opening an image."""

import hashlib
import os
import posixpath

from ghost.data.builtin import BUILTIN_NAMES
from ghost.data.columns import Columns


def source_fingerprint(source: str, *, image_column: str | None = None) -> str:
    """Changes when a file of the source is added, removed, moved or edited.

    `image_column` is needed only for a table in which `decode` needs it too.
    """
    if source in BUILTIN_NAMES:
        return source  # their files are fixed by checksum
    return files_fingerprint(_files_read(source, image_column))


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


def _files_read(source: str, image_column: str | None) -> list[str]:
    # Imported here, so that a built-in set costs no numpy or pyarrow.
    from ghost.data.sources import find_source
    from ghost.data.walk import is_image_name
    from ghost.formats.shards import linked_files
    from ghost.formats.table import image_paths, read_table

    found = find_source(source)
    if found.form == "folder":
        return [f"{found.path}/{file}" for file in found.files if is_image_name(file)]
    if found.form == "shards":
        root, files = found.shards()
        return [*(f"{root}/{file}" for file in files), *linked_files(root, files, image_column)]
    named = []
    if found.form == "table":
        named = image_paths(*read_table(found.path, Columns(image=image_column)))
    return [found.location, *(posixpath.join(found.path.parent, file) for file in named if file)]
