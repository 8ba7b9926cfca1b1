"""From what a user names to a set in a known format."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ghost.dataset.columns import NO_LABEL, ReadOptions
from ghost.dataset.model import Dataset
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats import hub
from ghost.formats.answers.columns import ANSWER_FLAGS, asks_for_answers
from ghost.formats.answers.forms import with_answers
from ghost.formats.base import COLUMN_OPTIONS, Format
from ghost.formats.builtin import BUILTIN_NAMES, hub_repository
from ghost.formats.match import Match, Sureness
from ghost.formats.nesting import folders_of
from ghost.formats.registry import FORMATS, Candidate, candidates, winner
from ghost.formats.request import stem_of
from ghost.formats.tree import Folder, archive_suffix, open_archive
from ghost.formats.walk import ILLUSTRATIONS, printable, walk

_ALWAYS_FIT = (("split", "none"), ("label", NO_LABEL), ("task", "auto"), ("mask_values", "auto"))


@dataclass(frozen=True)
class Source:
    format: Format
    match: Match
    options: ReadOptions

    @property
    def path(self) -> Path:
        """Absolute; for a built-in set, its name."""
        return self.match.path

    @property
    def location(self) -> str:
        """What finds this source again, from any working directory."""
        return str(self.path)

    @property
    def name(self) -> str:
        if repository := re.search(r"datasets--[^/]*--([^/]+)/snapshots/[^/]+$", self.location):
            return repository[1]
        return printable(self.path.name if self.path.is_dir() else stem_of(self.path.name))

    def read(self) -> Dataset:
        """Its images and annotations. No image is decoded."""
        self._refuse_unfit_options()
        return self.format.read(self.match, self.options)

    def files_read(self) -> list[str]:
        return self.format.files_read(self.match, self.options)

    def guess_images(self) -> int:
        return self.format.guess_images(self.match)

    def refuse_inside(self, out: Path) -> None:
        tree = self.match.tree
        if self.match.single_file or not tree.path.is_dir():
            refuse_inside(self.path, out, [])
        else:
            refuse_inside(tree.path, out, tree.files)

    def _refuse_unfit_options(self) -> None:
        for name, value in vars(self.options).items():
            fits = name in self.format.options and not (name == "subset" and self.match.single_file)
            if name == "task":
                fits = value in self.format.tasks or (fits and value == "tags")
            if not value or fits or (name, value) in _ALWAYS_FIT:
                continue
            if name in ANSWER_FLAGS:
                if not asks_for_answers(self.options):
                    continue
                raise GhostError(
                    f"{ANSWER_FLAGS[name]} is for a table, Parquet or Arrow file, but {self.path} "
                    f"is read as {self.format.name}; give the table's own path"
                )
            if name in COLUMN_OPTIONS:
                raise GhostError(
                    f"--{name}-column is for a table, Parquet, Arrow or .npz file, "
                    f"but {self.path} has no columns"
                )
            raise GhostError(
                f"--{name.replace('_', '-')}{f' {value}' * (value in ('boxes', 'masks'))} does not "
                f"fit {self.path}, which is read as {self.format.name}"
            )


def refuse_inside(source: Path, out: Path, files: list[str] | None = None) -> None:
    """Results in a source would change it, and be read as a class by the next audit."""
    if not source.is_absolute():  # a built-in set has only a name
        return
    if files is None:
        files = walk(source) if source.is_dir() else []
    above, chains = {out.resolve(), *out.resolve().parents}, set(map(folders_of, files))
    folders = {chain[:end] for chain in chains for end in range(len(chain) + 1)} | {()}
    if any(source.joinpath(*folder).resolve() in above for folder in folders):  # links too
        raise GhostError(
            f"{out} lies inside the source {source}, which is never written to; "
            "choose an --out elsewhere"
        )


def find_source(source: str, options: ReadOptions | None = None) -> Source:
    """Find a set by its path, or its built-in or Hugging Face name, and tell its format."""
    options = options or ReadOptions()
    if options.image_root and not Path(options.image_root).is_dir():
        raise GhostError(f"--image-root {options.image_root} is not a folder")
    tree = _tree_of(source, options.subset)
    found = candidates(tree, options)
    if archive := _only_archive(tree, found):
        return find_source(str(archive), options)
    if not found:
        suffixes = sorted({suffix for form in FORMATS for suffix in form.suffixes})
        raise GhostError(
            f"cannot audit {source}: it is in no known format. A source is a folder, a zip or tar "
            f"archive, or a file of images or their annotations ({', '.join(suffixes)})"
        )
    form, match = winner(found, options)
    return Source(with_answers(form, match, options), match, options)


def _tree_of(source: str, subset: str | None) -> Folder:
    if source in BUILTIN_NAMES:
        return Folder(Path(), [], named=source)
    if repository := hub_repository(source):
        return hub.download(repository, subset)
    # A linked file keeps its own name and folder: a download cache's target has neither.
    path = Path(os.path.expanduser(source)).absolute()  # noqa: PTH111 (Path's raises on '~x')
    if not source or not path.exists():
        raise GhostError(
            f"{source!r} does not exist, and is not a built-in set ({', '.join(BUILTIN_NAMES)})"
        )
    if path.is_dir():
        return Folder(path.resolve())
    home = path.parent.resolve()
    if archive_suffix(path.name):
        return open_archive(home / path.name)
    return Folder(home, named=path.name)


def _only_archive(tree: Folder, found: list[Candidate]) -> Path | None:
    """The archive that is the set, in a folder that holds nothing better."""
    if tree.named or not tree.path.is_dir() or (found and found[0][1].sureness >= Sureness.LIKELY):
        return None
    archives = list(filter(archive_suffix, tree.files))
    if not archives or len(tree.images) > len(archives) + ILLUSTRATIONS:
        return None
    if len(archives) > 1:
        raise GhostError(
            f"{tree.path} holds several archives, {quoted(archives, 4)}; give one's path, or "
            "unpack them"
        )
    return tree.path / archives[0]
