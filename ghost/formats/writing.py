"""Writes an edited copy of a source in its own format, whole or not at all."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ghost.dataset.edits import Edit, Remove, by_row
from ghost.dataset.model import Dataset
from ghost.errors import GhostError
from ghost.files.fresh import fresh_folder, refuse_existing, scratch_beside
from ghost.formats.read_back import Entry, entries, first_difference, first_mask_difference
from ghost.formats.registry import FORMATS
from ghost.formats.request import CHANGE_LOG, WriteRequest, log_beside
from ghost.formats.source import Source, find_source
from ghost.formats.tree import archive_suffix

LINKS = ("hard", "symbolic")


class Written(NamedTuple):
    folder: Path  # that holds the new set
    file: str | None  # its name there, if it is one file
    new_ids: dict[str, str]  # of the images that have another name now, by their old ids

    @property
    def log(self) -> Path:
        """Where a list of the changes belongs."""
        return self.folder / (log_beside(self.file) if self.file else CHANGE_LOG)


def write_source(
    source: Source,
    data: Dataset,
    edits: Sequence[Edit],
    out: Path,
    link: str | None = None,
    add_files: Callable[[Written], object] | None = None,
) -> Written:
    """Write a source, with edits, to a new place. The source itself is only read.

    The copy is read back and compared with what was meant, and is removed again if it differs.

    Args:
        source: The set to copy.
        data: What `source.read()` gave; the edits name its ids.
        edits: What is to differ in the copy.
        out: A new or empty folder; or a new file, for a set that is one file of that type.
        link: 'hard' or 'symbolic' to link the unchanged files, and not copy them.
        add_files: Called with the finished set while it still lies in a scratch folder, so that
            files which it writes there, such as a log, appear together with the set.

    Returns:
        Where the set now lies, and the new ids of the images that were moved.
    """
    if link not in (None, *LINKS):
        raise GhostError(f"--link is hard or symbolic, not {link!r}")
    file, is_folder = check_destination(source, out)
    home = out.resolve() if is_folder else out.resolve().parent
    keeps_home = home.exists() or not is_folder
    with fresh_folder(out) if is_folder else scratch_beside(out.resolve()) as scratch:
        request = _request(source, data, edits, scratch, home, file, is_folder, link)
        meant = entries(data, request.edits)
        source.format.write(request)
        written = Written(scratch, file, _new_ids(source, request))
        if add_files:
            add_files(written)
        if file and not written.log.exists():
            # By its log a corrected table is known to outrank the folders that its images lie in.
            written.log.write_text("id,action,label\n")
        made = [home / path.name for path in scratch.iterdir()] if keeps_home else [home]
        if not is_folder:
            for path in scratch.iterdir():
                refuse_existing(home / path.name)
            for path in sorted(scratch.iterdir(), key=lambda path: path.name == file):
                path.replace(home / path.name)
    try:  # only in its own place does a copy find the files that it names
        _read_back(source, request, meant)
    except BaseException:
        for path in made:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        raise
    return written._replace(folder=out if is_folder else out.parent)


def _read_back(source: Source, request: WriteRequest, meant: list[Entry]) -> None:
    if (copy := source.format.copy_to_read(request)) is None:
        return
    try:
        data = find_source(str(copy[0]), copy[1]).read()
        fault = first_difference(meant, found := entries(data)) or first_mask_difference(
            request.data, request.edits, meant, data, found
        )
    except GhostError as error:
        fault = str(error)
    if fault:
        raise GhostError(
            f"nothing was written, since the copy did not read back as it was meant to: {fault}"
        )


def planned_ids(source: Source, data: Dataset, edits: Sequence[Edit]) -> dict[str, str]:
    """The `new_ids` that `write_source` would give, without writing anything."""
    return _new_ids(source, _request(source, data, edits, Path(), Path(), None, True, None))


def check_destination(source: Source, out: Path) -> tuple[str | None, bool]:
    """Refuse an unfit `out`. Returns a one-file set's name, and whether `out` is a folder."""
    source.refuse_inside(out)
    usual = source.format.file_to_write(source.match)
    wanted, kind = (archive_suffix(n) or Path(n).suffix.lower() for n in (out.name, usual or ""))
    if not archive_suffix(out.name) and not any(wanted in form.suffixes for form in FORMATS):
        refuse_existing(out, may_be_empty_folder=True)
        return usual, True
    if wanted != kind:
        raise GhostError(
            f"the corrected set keeps the form of {source.location}, so --out must be a folder"
            + (f" or a {kind} file" if usual else "")
        )
    for path in (out, out.resolve().parent / log_beside(out.name)):
        refuse_existing(path)
    return out.name, False


def _request(
    source: Source,
    data: Dataset,
    edits: Sequence[Edit],
    scratch: Path,
    home: Path,
    file: str | None,
    stands_alone: bool,
    link: str | None,
) -> WriteRequest:
    kinds = (*source.format.edits, Remove) if data.tagging else source.format.edits
    if unfit := [edit for edit in edits if not isinstance(edit, kinds)]:
        raise GhostError(f"{unfit[0]} cannot be written as {source.format.name}")
    rows = by_row(data, edits)
    request = WriteRequest(
        source.match, source.options, data, rows, scratch, home, file, stands_alone, link
    )
    return replace(request, edits=source.format.own_edits(request))


def _new_ids(source: Source, request: WriteRequest) -> dict[str, str]:
    ids = request.data.images["id"]
    return {ids[row].as_py(): new for row, new in source.format.new_ids(request).items()}
