"""The names that files take when their images move to another split."""

import posixpath

from ghost.dataset.columns import split_in
from ghost.formats.boxes.base import Form, SceneEdits
from ghost.formats.companions import FreeNames
from ghost.formats.split_names import SplitNames


def in_split_folder(names: SplitNames, file: str, split: str) -> str:
    """The file's place in the folder of another split; its own if no folder names one."""
    folder, name = posixpath.split(file)
    return posixpath.join(names.moved(folder, split), name)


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
            edit.image = in_split_folder(names, scene.image, edit.split)
        if not form.suffixes:
            edit.file = in_split_folder(names, scene.file, edit.split)
            if must_move and not split_in(posixpath.dirname(scene.file)):
                edit.file = f"{edit.split}/{scene.file}"
                if not form.options.image_root and not split_in(posixpath.dirname(scene.image)):
                    edit.image = f"{edit.split}/{scene.image}"
    keep_namesakes_apart(form, edits)


def keep_namesakes_apart(form: Form, edits: list[SceneEdits]) -> None:
    """Give a number to a moved image whose new folder has that name already."""
    names = FreeNames([*form.tree.files, *form.images.files, *(e.scene.file for e in edits)])
    placed: dict[str, SceneEdits] = {}
    for edit in edits:
        if edit.image == edit.scene.image:
            continue
        first = placed.setdefault(f"{edit.split}/{edit.scene.image}", edit)
        if first is not edit:  # listed twice
            edit.image, edit.file = first.image, edit.file if form.suffixes else first.file
            continue
        paths = [edit.image] if form.suffixes else [edit.image, edit.file]
        free = names.claim({path: path for path in paths})
        edit.image, edit.file = free[edit.image], free.get(edit.file, edit.file)


def move_between_files(form: Form, edits: list[SceneEdits]) -> None:
    """For a form with a file for each split: choose the file of each moving image."""
    names = SplitNames(form.files)
    existing = {edit.scene.split: edit.scene.file for edit in reversed(edits)}
    for edit in edits:
        if not edit.changes_split:
            continue
        if split_in(file := edit.scene.file):
            edit.file = names.moved(file, edit.split)
            if edit.file not in form.files:
                edit.file = existing.get(edit.split, edit.file)
        else:
            base, suffix = posixpath.splitext(file)
            new = f"{base.removesuffix('_default')}_{edit.split}{suffix}"
            edit.file = existing.get(edit.split, new)
    move_between_folders(form, edits, must_move=False)
