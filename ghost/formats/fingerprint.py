"""A cheap way to notice that a source has changed, without opening an image."""

import hashlib
import os

from ghost.dataset.columns import ReadOptions
from ghost.formats.builtin import BUILTIN_NAMES


def source_fingerprint(source: str, given: ReadOptions | None = None) -> str:
    """Changes when a file of the source is added, removed, moved or edited."""
    if source in BUILTIN_NAMES:
        return source  # their files are fixed by checksum
    return files_fingerprint(_files_read(source, given or ReadOptions()))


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


def _files_read(source: str, given: ReadOptions) -> list[str]:
    # Imported here, so that a built-in set costs no numpy or pyarrow.
    from ghost.formats.boxes.detection import files_read
    from ghost.formats.shards import linked_files
    from ghost.formats.sources import find_source
    from ghost.formats.table import named_files
    from ghost.formats.table_finding import annotation_lists
    from ghost.formats.walk import is_image_name

    found = find_source(source)
    own = [f"{found.path}/{part}" for part in found.parts] if found.files else [found.location]
    if found.form == "folder" and found.files:
        files = [*filter(is_image_name, found.files), *annotation_lists(found.files)]
        return [f"{found.path}/{file}" for file in files]
    if found.form == "boxes":
        return [*own, *files_read(found.tree, found.box_files(given), given)]
    if found.form == "shards":
        return [*own, *linked_files(*found.shards(given), given)]
    if found.form == "table":
        return [*own, *named_files(found.tree, found.tables_of(given), given)]
    return own
