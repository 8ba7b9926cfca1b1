"""Pascal VOC's ImageSets: a list for each split, and one for each class in each split."""

import posixpath
import re
from collections import defaultdict
from functools import partial

from ghost.dataset.columns import SPLITS, split_named
from ghost.formats.boxes.base import Form, Scene, SceneEdits
from ghost.formats.boxes.pairing import stem, without_suffix
from ghost.formats.boxes.split_lists import Line, assign_splits, lines_of, rewritten
from ghost.formats.tree import Plan
from ghost.formats.walk import is_image_name

MAIN = "ImageSets/Main"
_IN_IMAGE_SETS = re.compile(r"(.*/|)imagesets/.*", re.IGNORECASE)
_IN_ANNOTATIONS = re.compile(r"(.*/|)annotations/(.*)", re.IGNORECASE)
_FLAGGED = re.compile(r"(.*\S)\s+(-1|0|1)\s*")


def _splits_of(name: str) -> tuple[str, ...]:
    """Those whose images a list of this name holds."""
    if name.lower() == "trainval":
        return "train", "val"
    return (split,) if (split := split_named(name)) else ()


def _root_of(file: str) -> str:
    """The folder of the set that a list belongs to, such as 'VOCdevkit/VOC2007/'."""
    if found := _IN_IMAGE_SETS.fullmatch(file):
        return found[1]
    return file[: -len(posixpath.basename(file))]


def _id_of(file: str) -> str:
    """How a list names the image of this annotation file."""
    found = _IN_ANNOTATIONS.fullmatch(file)
    return without_suffix(found[2]) if found else stem(file)


class ImageSets:
    """It gives the scenes their splits, and keeps every list in step with the edits."""

    def __init__(self, form: Form, scenes: list[Scene]) -> None:
        self.tree = form.tree
        files = [
            file
            for file in form.tree.files
            if file.endswith(".txt") and (_IN_IMAGE_SETS.fullmatch(file) or _splits_of(stem(file)))
        ]
        self.named: dict[str, list[Scene]] = defaultdict(list)
        for scene in scenes:
            for name in {_id_of(scene.file), stem(scene.file)}:
                self.named[name].append(scene)
        self.lines = {
            file: [Line(text, self._scene(file, text)) for text in lines_of(content)]
            for file, content in zip(files, form.tree.contents(files), strict=True)
        }
        # The folder of each set's lists for its task. Other tasks split the images differently.
        self.homes: dict[str, str] = {}
        own = "imagesets/segmentation" if form.options.task == "masks" else "imagesets/main"
        for file in sorted(files, key=lambda file: f"{own}/" not in file.lower()):
            folder, root = posixpath.dirname(file), _root_of(file)
            is_for_boxes = folder[len(root) :].lower() in (own, "imagesets/main", "imagesets", "")
            if is_for_boxes and _splits_of(stem(file)) and any(x.scene for x in self.lines[file]):
                self.homes.setdefault(root, folder)
        for root, home in self.homes.items():
            self._assign(form, [s for s in scenes if self._root_for(s) == root], home)

    def _scene(self, file: str, text: str) -> Scene | None:
        """A line is an id, perhaps with flags after it, or the path of an image."""
        text, root = text.strip().replace("\\", "/"), _root_of(file)
        flagged = _FLAGGED.fullmatch(text)
        for name in (text, flagged[1] if flagged else text, text.split()[0]):
            name = without_suffix(name) if is_image_name(name) or name.endswith(".xml") else name
            found = self.named.get(name) or self.named.get(posixpath.basename(name), [])
            found = [scene for scene in found if scene.file.startswith(root)]
            if len(found) > 1:
                found = [s for s in found if f"/{name}".endswith(f"/{_id_of(s.file)}")]
            if len(found) > 1:
                found = [s for s in found if s.split in _splits_of(stem(file))]
            if len(found) == 1:
                return found[0]
        return None

    def _root_for(self, scene: Scene) -> str | None:
        roots = [root for root in self.homes if scene.file.startswith(root)]
        return max(roots, key=len, default=None)

    def _split_lists(self, home: str) -> dict[str, tuple[str, ...]]:
        files = (file for file in self.lines if posixpath.dirname(file) == home)
        return {file: splits for file in files if (splits := _splits_of(stem(file)))}

    def _assign(self, form: Form, scenes: list[Scene], home: str) -> None:
        members: dict[str, set[Scene]] = defaultdict(set)
        for file, splits in self._split_lists(home).items():
            members["+".join(splits)] |= {line.scene for line in self.lines[file] if line.scene}
        members["train"] |= members.pop("train+val", set()) - members["val"]
        listed = set().union(*members.values())
        why = f"no list in {home or '.'} has it; --split-column none trains on it"
        unplaced = [scene for scene in scenes if scene in listed or not scene.split]
        assign_splits(form, unplaced, members, why if members["train"] else None)

    def are_needed(self, edits: list[SceneEdits]) -> bool:
        """Whether lists, and not folders, are to say the splits."""
        return bool(self.homes) or not any(edit.scene.split for edit in edits)

    def write(self, edits: list[SceneEdits], plan: Plan) -> set[Scene]:
        """Put the edited lists into the plan. Returns the scenes that they are to hold."""
        by_scene = {edit.scene: edit for edit in edits}
        wanted: dict[str, list[SceneEdits]] = {}
        if self.are_needed(edits) and any(edit.changes_split for edit in edits):
            wanted = self._wanted(edits)
        for file in dict.fromkeys([*self.lines, *wanted]):
            lines, label = self.lines.get(file, []), self._class_of(file)
            members = {edit.scene for edit in wanted[file]} if file in wanted else None
            present = {line.scene for line in lines}
            more = [_line(e, label) for e in wanted.get(file, ()) if e.scene not in present]
            content = self.tree.read(file) if file in self.lines else b""
            new_text = partial(_new_text, by_scene, members, label)
            if (new := rewritten(content, lines, new_text, more)) != content:
                plan[file] = new
        return {edit.scene for list_edits in wanted.values() for edit in list_edits}

    def _class_of(self, file: str) -> str | None:
        """The class of a list such as cat_train.txt, whose lines end in flags."""
        label, _, name = stem(file).rpartition("_")
        lines = self.lines.get(file, [])
        is_flagged = all(_FLAGGED.fullmatch(line.text) for line in lines)
        is_for_boxes = not re.search(r"/(action|layout)/", file, re.IGNORECASE)
        return label if label and _splits_of(name) and is_flagged and is_for_boxes else None

    def _wanted(self, edits: list[SceneEdits]) -> dict[str, list[SceneEdits]]:
        """The images of each list for detection, once the splits have changed."""
        by_home = defaultdict(list)
        for edit in edits:
            if not edit.is_dropped and edit.split in SPLITS and not edit.scene.problem:
                found, root = _IN_ANNOTATIONS.fullmatch(edit.file), self._root_for(edit.scene)
                usual = (found[1] if found else "") + MAIN
                by_home[usual if root is None else self.homes[root]].append(edit)
        wanted = {}
        for home, home_edits in by_home.items():
            lists = {stem(file): splits for file, splits in self._split_lists(home).items()}
            names = [*dict.fromkeys(e.split for e in home_edits), *["trainval"] * (not lists)]
            lists |= {n: _splits_of(n) for n in names if _splits_of(n) not in lists.values()}
            files = (file for file in self.lines if posixpath.dirname(file) == home)
            prefixes = {"", *(f"{label}_" for label in map(self._class_of, files) if label)}
            for name, splits in lists.items():
                members = [edit for edit in home_edits if edit.split in splits]
                for prefix in sorted(prefixes):
                    wanted[posixpath.join(home, f"{prefix}{name}.txt")] = members
        return wanted


def _new_text(
    edits: dict[Scene, SceneEdits], members: set[Scene] | None, label: str | None, line: Line
) -> str | None:
    if line.scene is None or (edit := edits.get(line.scene)) is None:
        return line.text
    if edit.is_dropped or (members is not None and line.scene not in members):
        return None
    if label and edit.changes_boxes and (found := _FLAGGED.fullmatch(line.text)):
        flag = _flag(edit, label)
        return line.text if flag == int(found[2]) else f"{found[1]} {flag:2}"
    return line.text


def _line(edit: SceneEdits, label: str | None) -> str:
    return _id_of(edit.file) + (f" {_flag(edit, label):2}" if label else "")


def _flag(edit: SceneEdits, label: str) -> int:
    """1 if the image shows the class, 0 if only in difficult boxes, and else -1."""
    class_boxes = [
        box for box in edit.staying_boxes() if edit.labels.get(box.key, box.label) == label
    ]
    is_plain = any(not box.is_difficult for box in class_boxes) or any(
        n == label for n, _ in edit.added
    )
    return 1 if is_plain else 0 if class_boxes else -1
