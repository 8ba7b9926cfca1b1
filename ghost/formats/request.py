"""What every writer of a corrected set is given."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ghost.dataset.columns import ReadOptions
from ghost.dataset.listing import Listing
from ghost.errors import GhostError
from ghost.formats.tree import Archive, Plan, archive_suffix

if TYPE_CHECKING:
    from ghost.formats.sources import Source

CHANGE_LOG = "changes.csv"  # which `ghost apply` leaves in a corrected set
LINKS = ("hard", "symbolic")
Edits = dict[int, str | None]  # by row of the source: the new label, or None to drop the row


def stem_of(file: str) -> str:
    suffix = archive_suffix(file)
    return file[: -len(suffix)] if suffix else Path(file).stem


def log_beside(file: str) -> str:
    """The name of the change log of a corrected set that is one file."""
    return f"{stem_of(file)}.{CHANGE_LOG}"


@dataclass(frozen=True)
class WriteRequest:
    source: "Source"
    options: ReadOptions  # as the audit was given them
    listing: Listing
    edits: Edits
    scratch: Path  # the folder to write into
    home: Path  # the folder where those files will finally lie
    file: str | None  # the name to write, for a set that is one file
    stands_alone: bool  # whether `home` is a new folder, for this set alone
    link: str | None = None
    is_dry: bool = False

    def carry_out(self, plan: Plan) -> None:
        if self.is_dry:
            return
        if isinstance(tree := self.source.tree, Archive):
            tree.write_like(self.scratch / str(self.file), plan)
            return
        for name, origin in plan.items():
            if name == CHANGE_LOG and not self.file:  # an earlier round's
                name = next(
                    f"changes-{n}.csv"
                    for n in range(2, len(plan) + 2)
                    if f"changes-{n}.csv" not in plan
                )
            (target := self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(origin, bytes):
                target.write_bytes(origin)
            else:
                self._copy(tree.path / origin, target)

    def _copy(self, original: Path, target: Path) -> None:
        """A file's content, following links. A link that leads nowhere stays as it is."""
        if not original.is_file():
            if original.is_symlink():
                target.symlink_to(original.parent / original.readlink())
        elif self.link == "symbolic":
            target.symlink_to(original.resolve())
        elif self.link is None:
            shutil.copyfile(original, target)
        else:
            try:
                target.hardlink_to(original.resolve())
            except OSError as error:
                raise GhostError(
                    f"cannot link {original}: {error.strerror}; try --link symbolic"
                ) from error

    def edits_in(self, start: int, rows: int) -> tuple[dict[int, str], list[bool]]:
        """For these rows, counted from `start`: the new labels, and which rows stay."""
        edits = {i: self.edits[start + i] for i in range(rows) if start + i in self.edits}
        labels = {i: label for i, label in edits.items() if label is not None}
        return labels, [i in labels or i not in edits for i in range(rows)]
