"""What every writer of a corrected set is given."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ghost.data.listing import Listing

if TYPE_CHECKING:
    from ghost.data.sources import Source

CHANGE_LOG = "changes.csv"  # which `ghost apply` leaves in a corrected set
Edits = dict[int, str | None]  # by row of the source: the new label, or None to drop the row


@dataclass(frozen=True)
class Job:
    source: "Source"
    listing: Listing
    edits: Edits
    scratch: Path  # the folder to write into
    home: Path  # the folder where those files will finally lie
    file: str | None  # the name to write, for a set that is one file
    stands_alone: bool  # whether `home` is a new folder, for this set alone

    def copy(self, original: Path, relative: str) -> None:
        """Copy a file's content, following links. A link that leads nowhere stays as it is."""
        target = self.scratch / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        if original.is_file():
            shutil.copyfile(original, target)
        elif original.is_symlink():
            target.symlink_to(original.parent / original.readlink())

    def edits_in(self, start: int, rows: int) -> tuple[dict[int, str], list[bool]]:
        """For these rows, counted from `start`: the new labels, and which rows stay."""
        edits = {i: self.edits[start + i] for i in range(rows) if start + i in self.edits}
        labels = {i: label for i, label in edits.items() if label is not None}
        return labels, [i in labels or i not in edits for i in range(rows)]
