"""The names that files take when their images move to another split."""

import posixpath
import re
from collections.abc import Iterable
from itertools import count

from ghost.dataset.columns import split_in, split_named
from ghost.formats.boxes.base import Form, SceneEdits
from ghost.formats.boxes.pairing import without_suffix

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class SplitNames:
    """It spells a split as the set already does, such as valid/ or val2017/."""

    def __init__(self, files: Iterable[str]) -> None:
        self.children: dict[str, dict[str, None]] = {}
        for path in files:
            while path.strip("/"):
                path, name = posixpath.split(path)
                is_known = path in self.children
                self.children.setdefault(path, {})[name] = None
                if is_known:
                    break
        self._renamed: dict[tuple[str, str], str] = {}

    def renamed(self, path: str, new: str) -> str:
        """The path's counterpart in the split `new`; the path itself if it names no split."""
        if (path, new) not in self._renamed:
            parts = path.split("/")
            named = [at for at, part in enumerate(parts) if split_in(part)]
            for at in named:
                siblings = self.children.get("/".join(parts[:at]), ())
                like = _respelled(parts[at], "")
                found = (s for s in siblings if _respelled(s, "") == like and split_in(s) == new)
                parts[at] = next(
                    found, _respelled(parts[at], new) if at == named[-1] else parts[at]
                )
            self._renamed[path, new] = "/".join(parts)
        return self._renamed[path, new]

    def in_renamed_folder(self, file: str, new: str) -> str:
        folder, name = posixpath.split(file)
        return posixpath.join(self.renamed(folder, new), name)


def _respelled(name: str, new: str) -> str:
    words = [word for word in _WORD.finditer(name) if split_named(word[0])]
    if not words:
        return new if split_named(name) else name
    return name[: words[-1].start()] + new + name[words[-1].end() :]


def move_between_folders(form: Form, edits: list[SceneEdits], *, must_move: bool) -> None:
    """Rename the split folder of each moving image, and of its own annotation file.

    With `must_move`, one that is in no such folder is put into one. Else a list is to say it.
    """
    names = SplitNames([*form.tree.files, *form.images.files])
    for edit in edits:
        scene = edit.scene
        if not edit.changes_split or (form.options.image_root and not must_move):
            continue
        if not form.options.image_root:
            edit.image = names.in_renamed_folder(scene.image, edit.split)
        if not form.suffixes:
            edit.file = names.in_renamed_folder(scene.file, edit.split)
            if must_move and not split_in(posixpath.dirname(scene.file)):
                edit.file = f"{edit.split}/{scene.file}"
                if not form.options.image_root and not split_in(posixpath.dirname(scene.image)):
                    edit.image = f"{edit.split}/{scene.image}"
    keep_namesakes_apart(form, edits)


def keep_namesakes_apart(form: Form, edits: list[SceneEdits]) -> None:
    """Give a number to a moved image whose new folder has that name already."""
    taken = {without_suffix(file).casefold() for file in (*form.tree.files, *form.images.files)}
    placed: dict[str, SceneEdits] = {}
    for edit in edits:
        if edit.image == edit.scene.image:
            continue
        first = placed.setdefault(f"{edit.split}/{edit.scene.image}", edit)
        if first is not edit:  # listed twice
            edit.image, edit.file = first.image, edit.file if form.suffixes else first.file
            continue
        paths = [edit.image] if form.suffixes else [edit.image, edit.file]
        bases = {without_suffix(path).casefold() for path in paths}
        endings = (f"_{number}" * (number > 1) for number in count(1))
        ending = next(end for end in endings if taken.isdisjoint(base + end for base in bases))
        taken.update(base + ending for base in bases)
        edit.image = ending.join(posixpath.splitext(edit.image))
        if not form.suffixes:
            edit.file = ending.join(posixpath.splitext(edit.file))


def move_between_files(form: Form, edits: list[SceneEdits]) -> None:
    """For a form with a file for each split: choose the file of each moving image."""
    names = SplitNames(form.files)
    existing = {edit.scene.split: edit.scene.file for edit in reversed(edits)}
    for edit in edits:
        if not edit.changes_split:
            continue
        if split_in(file := edit.scene.file):
            edit.file = names.renamed(file, edit.split)
            if edit.file not in form.files:
                edit.file = existing.get(edit.split, edit.file)
        else:
            base, suffix = posixpath.splitext(file)
            new = f"{base.removesuffix('_default')}_{edit.split}{suffix}"
            edit.file = existing.get(edit.split, new)
    move_between_folders(form, edits, must_move=False)
