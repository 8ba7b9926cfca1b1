"""What every writer of a corrected set is given."""

import posixpath
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import RowEdits
from ghost.dataset.model import Dataset
from ghost.dataset.restatements import Restatements, restated_cells
from ghost.errors import GhostError
from ghost.formats.card import Holding, card_of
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
        return {} if self.data.tagging else self.edits.image_labels(self.data)

    @cached_property
    def new_tags(self) -> dict[int, list[str]]:
        """In a set of tags, by the row of each image whose tags change."""
        return self.edits.image_tags(self.data) if self.data.tagging else {}

    @cached_property
    def tag_cells(self) -> dict[int, dict[str, str]]:
        """The cells that spell or repeat those tags, by row and column."""
        data = self.data
        if not data.tagging:
            return {}
        cells = restated_cells(data, self.edits, data.own_names, data.own_column)
        if respell := data.tagging.respell:
            for row, tags in self.new_tags.items():
                cells[row] |= respell(row, tags)
        return cells

    @cached_property
    def splits(self) -> list[str]:
        """Each image's split in the copy."""
        old = self.data.images["split"].to_pylist()
        return [self.edits.splits.get(row, split) for row, split in enumerate(old)]

    @cached_property
    def restated(self) -> Restatements:
        """Gives the other cells that change with an image's label."""
        data = self.data
        return Restatements(
            data.image_labels(), data.columns.label, data.own_names, data.own_column
        )

    def corrected_card(self, before: dict[str, int], after: dict[str, Holding]) -> dict[str, bytes]:
        """A Hugging Face card, and its like, for files that had these rows and now have those."""
        if self.match.single_file:
            return {}
        return card_of(self.match.tree).corrected(before, after, bool(self.edits.splits))

    def carry_out(self, plan: Plan) -> None:
        """Write the plan's files: into an archive, if the source is one."""
        tree, hidden = self.match.tree, []
        if not self.match.single_file:
            chains = {posixpath.dirname(name) for name in plan}
            folders = {"/".join(c.split("/")[:n]) for c in chains for n in range(c.count("/") + 2)}
            hidden = [name for name in tree.hidden(folders | {""}) if name not in plan]
        if isinstance(tree, Archive):
            tree.write_like(self.scratch / str(self.file), plan | {name: name for name in hidden})
            return
        for name, origin in (plan | {name: tree.read(name) for name in hidden}).items():
            if name == CHANGE_LOG and not self.file:  # an earlier round's
                name = next(
                    f"changes-{n}.csv"
                    for n in range(2, len(plan) + 2)
                    if f"changes-{n}.csv" not in plan
                )
            if name.startswith("/") or ".." in name.split("/"):  # as a class's name might
                raise GhostError(f"{name!r} would lie outside the copy; nothing was written")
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
            elif not original.exists():
                raise GhostError(
                    f"{original} vanished while it was being copied; nothing was written"
                )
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
