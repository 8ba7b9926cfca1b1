"""What every writer of a corrected set is given."""

import shutil
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import RowEdits
from ghost.dataset.model import Dataset
from ghost.errors import GhostError
from ghost.formats.hub import corrected_counts
from ghost.formats.match import Match
from ghost.formats.tree import Archive, Plan, archive_suffix

CHANGE_LOG = "changes.csv"  # which `ghost apply` leaves in a corrected set


def stem_of(file: str) -> str:
    suffix = archive_suffix(file)
    return file[: -len(suffix)] if suffix else Path(file).stem


def log_beside(file: str) -> str:
    """The name of the change log of a corrected set that is one file."""
    return f"{stem_of(file)}.{CHANGE_LOG}"


@dataclass(frozen=True)
class WriteRequest:
    match: Match
    options: ReadOptions  # as the audit was given them
    data: Dataset
    edits: RowEdits
    scratch: Path  # the folder to write into
    home: Path  # the folder where those files will finally lie
    file: str | None  # the name to write, for a set that is one file
    stands_alone: bool  # whether `home` is a new folder, for this set alone
    link: str | None = None

    @cached_property
    def new_labels(self) -> dict[int, str]:
        """In a set of classes, by the row of each image that gets one."""
        return self.edits.image_labels(self.data)

    def carry_out(self, plan: Plan) -> None:
        """Write the plan's files: into an archive, if the source is one."""
        if isinstance(tree := self.match.tree, Archive):
            tree.write_like(self.scratch / str(self.file), plan)
            return
        if not self.match.single_file:
            splits = self.data.images["split"]
            dropped = Counter(splits[row].as_py() for row in self.edits.dropped)
            plan = plan | corrected_counts(tree.path, tree.files, dropped, self.options.subset)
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
        labels = {
            i: self.new_labels[start + i] for i in range(rows) if start + i in self.new_labels
        }
        return labels, [start + i not in self.edits.dropped for i in range(rows)]
