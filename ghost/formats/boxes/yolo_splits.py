"""The splits of a YOLO set: by its YAML file, its lists or its folders."""

import os
import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from functools import partial

import yaml

from ghost.dataset.columns import SPLITS, split_named
from ghost.errors import GhostError
from ghost.formats.boxes.base import Form, Scene, SceneEdits
from ghost.formats.boxes.pairing import stem
from ghost.formats.boxes.split_lists import Line, assign_splits, lines_of, listed_images, rewritten
from ghost.formats.boxes.yolo_yaml import (
    SPLIT_KEYS,
    Description,
    descriptions_in,
    inside,
    label_path,
    with_entries,
)
from ghost.formats.split_names import SplitNames
from ghost.formats.tree import Plan
from ghost.formats.walk import is_image_name

Entries = dict[str, list[str]]  # by the YAML file's key: folders and lists, as names in the tree
_DARKNET_PATH = re.compile(rb"^(\s*(?:train|valid|test|names)\s*=\s*)(/.*?)(\s*)$", re.MULTILINE)


class YoloSplits:
    def __init__(self, form: Form, description: Description | None) -> None:
        self.form, self.tree, self.description = form, form.tree, description
        self.entries = self._entries_of(description) if description else {}
        self.is_described = bool(self.entries)
        self.labels = set(form.files)
        self.listed: dict[str, list[tuple[str, str]]] = {}
        self.scenes: dict[str, Scene] = {}
        if not self.is_described:
            for file in self.tree.files:
                name = stem(file).removeprefix("autosplit_")
                if (
                    file.endswith(".txt")
                    and file not in self.labels
                    and (split := split_named(name))
                ):
                    self.entries.setdefault(split, []).append(file)

    def _entries_of(self, description: Description) -> Entries:
        found = {
            k: [inside(self.tree, p) for p in split_paths]
            for k, split_paths in description.entries.items()
        }
        return {
            key: [name for name in split_paths if name is not None]
            for key, split_paths in found.items()
        }

    def _is_list(self, entry: str) -> bool:
        return bool(entry) and self.tree.has(entry)

    def images_by_split(self) -> dict[str, set[str]]:
        images = list(filter(is_image_name, self.form.images.files))
        found: dict[str, set[str]] = defaultdict(set)
        for key, split_paths in self.entries.items():
            for entry in split_paths if key in SPLIT_KEYS else ():
                if self._is_list(entry):
                    members = {image for _, image in self._listed(entry, images)}
                else:
                    members = {image for image in images if _holds(entry, image)}
                found[SPLIT_KEYS[key]] |= members.intersection(images)
        return found

    def _listed(self, entry: str, images: list[str]) -> list[tuple[str, str]]:
        """Each line of a list, and the image that it names."""
        if entry not in self.listed:
            lines, split = lines_of(self.tree.read(entry)), split_named(stem(entry)) or ""
            found = listed_images(self.form.images, images, entry, split, lines)
            self.listed[entry] = list(zip(lines, found, strict=True))
        return self.listed[entry]

    def assign(self, scenes: list[Scene], by_split: dict[str, set[str]]) -> None:
        self.scenes = {scene.image: scene for scene in scenes}
        members = {
            s: {self.scenes[x] for x in split_images if x in self.scenes}
            for s, split_images in by_split.items()
        }
        listed = set().union(*members.values())
        lister = "no list has it"
        if self.description and self.is_described:
            lister = f"{posixpath.basename(self.description.path)} does not list it"
        # A split folder that no entry speaks of keeps its split.
        unplaced = [s for s in scenes if s in listed or not s.split or members.get(s.split)]
        unplaced = [s for s in unplaced if s in listed or self.form.images.has(s.image)]
        why = f"{lister}; --split-column none trains on it"
        assign_splits(self.form, unplaced, members, why if members.get("train") else None)

    def write(self, edits: list[SceneEdits], plan: Plan, names: list[str] | None) -> None:
        """Put the lists and YAML files into the plan, so that none leads out of the copy.

        `names` are the classes, for a set that gets its first splits and has no YAML file.
        """
        by_scene = {edit.scene: edit for edit in edits}
        wanted: dict[str, list[SceneEdits]] = {}
        entries = self.entries
        if any(edit.changes_split for edit in edits):
            entries, wanted = self._resplit(edits, plan)
        others = [
            (other, self._entries_of(other))
            for other in descriptions_in(self.tree, self.tree.files, is_strict=False)
            if not self.description or other.path != self.description.path
        ]
        used = (
            e
            for listed in (self.entries, *(o for _, o in others))
            for v in listed.values()
            for e in v
        )
        spare = (f for f in self.tree.files if stem(f).endswith(("trainval", *SPLITS, "valid")))
        spare = (f for f in spare if f.endswith(".txt") and f not in self.labels)
        images = list(filter(is_image_name, self.form.images.files))
        needed = dict.fromkeys([*filter(self._is_list, used), *wanted])
        for entry in (entry for entry in needed if entry in plan or entry in wanted):
            self._write_list(entry, images, by_scene, wanted.get(entry), plan)
        for entry in [entry for entry in spare if entry in plan and entry not in needed]:
            with suppress(GhostError):  # nothing uses it, and it may be of another layout
                self._write_list(entry, images, by_scene, None, plan)
        for other, listed in others:
            if listed and inside(self.tree, other.path) in plan:
                is_twin = listed == self.entries
                self._write_yaml(other, entries if is_twin else listed, plan)
        if self.description:
            self._write_yaml(self.description, entries, plan)
        elif wanted and names and all(e.file == label_path(e.image) for e in edits):
            settings = {
                key: listed[0] if len(listed) == 1 else listed for key, listed in entries.items()
            }
            text = yaml.safe_dump(settings | {"names": names}, sort_keys=False, allow_unicode=True)
            plan.setdefault("data.yaml", text.encode())
        for file in [name for name in plan if name.endswith(".data") and self.tree.has(name)]:
            plan[file] = self._darknet_settings(file, entries)

    def _resplit(
        self, edits: list[SceneEdits], plan: Plan
    ) -> tuple[Entries, dict[str, list[SceneEdits]]]:
        """Entries that hold just each split's images, and the images of each list among them."""
        staying = [
            edit for edit in edits if not edit.is_dropped and self.form.images.has(edit.scene.image)
        ]
        if not self.entries and all(
            edit.image != edit.scene.image for edit in staying if edit.changes_split
        ):
            return {}, {}  # the folders say it all
        names, images = SplitNames(self.tree.files), list(filter(is_image_name, plan))
        folders = [
            e for split_paths in self.entries.values() for e in split_paths if not self._is_list(e)
        ]
        lists = [
            e for split_paths in self.entries.values() for e in split_paths if self._is_list(e)
        ]
        entries: Entries = {
            key: split_paths for key, split_paths in self.entries.items() if key not in SPLIT_KEYS
        }
        wanted: dict[str, list[SceneEdits]] = {}
        for split in SPLITS:
            keys = [key for key in self.entries if SPLIT_KEYS.get(key) == split]
            rest = {edit.image: edit for edit in staying if edit.split == split}
            entries |= {key: [] for key in keys}
            split_paths = entries.setdefault("validation" if "validation" in keys else split, [])
            for folder in dict.fromkeys(names.moved(folder, split) for folder in folders):
                held = [image for image in images if _holds(folder, image)]
                if held and all(image in rest for image in held):
                    split_paths.append(folder)
                    for image in held:
                        del rest[image]
            free = [e for key in keys for e in self.entries[key] if e in lists and e not in wanted]
            wanted |= {entry: [] for entry in free}
            if rest:
                name = free[0] if free else self._new_list(split, lists, names, plan)
                wanted[name] = list(rest.values())
                split_paths.append(name)
        return {
            k: split_paths for k, split_paths in entries.items() if split_paths or k in self.entries
        }, wanted

    def _new_list(self, split: str, lists: list[str], names: SplitNames, plan: Plan) -> str:
        home = posixpath.dirname(self._yaml_name(self.description)) if self.description else ""
        usual = [names.moved(name, split) for name in lists[:1]]
        usual += [posixpath.join(home, f"{split}{ending}.txt") for ending in ("", "_images")]
        return next((name for name in usual if name not in lists and name not in plan), usual[-1])

    def _write_list(
        self,
        entry: str,
        images: list[str],
        edits: dict[Scene, SceneEdits],
        wanted: list[SceneEdits] | None,
        plan: Plan,
    ) -> None:
        exists = self._is_list(entry)
        listed = self._listed(entry, images) if exists else []
        lines = [Line(text, self.scenes.get(image)) for text, image in listed]
        members = None if wanted is None else {edit.scene for edit in wanted}
        present, content = {line.scene for line in lines}, self.tree.read(entry) if exists else b""
        more = [self._line(entry, e.image) for e in wanted or () if e.scene not in present]
        new_text = partial(self._new_text, entry, edits, members)
        if (new := rewritten(content, lines, new_text, more)) != content:
            plan[entry] = new

    def _new_text(
        self, entry: str, edits: dict[Scene, SceneEdits], members: set[Scene] | None, line: Line
    ) -> str | None:
        is_absolute = line.text.startswith("/") or line.text[1:2] == ":"
        if line.scene is None or (edit := edits.get(line.scene)) is None:
            return None if line.text.startswith(f"{self.tree.path}/") else line.text
        if edit.is_dropped or (members is not None and line.scene not in members):
            return None
        if self.form.options.image_root:
            return line.text
        # Ultralytics looks for any other line in the working directory, where the source may be.
        if is_absolute or self.is_described or edit.image != line.scene.image:
            return self._line(entry, edit.image)
        return line.text

    def _line(self, entry: str, image: str) -> str:
        """Darknet's lines start where it is run, so they keep the start that the others have."""
        if self.form.options.image_root:
            return str(self.form.images.path / image)
        if not self.is_described:
            for text, old in (pairs[0] for pairs in self.listed.values() if pairs):
                if text.endswith(old) and not text.startswith(("/", ".")) and text[1:2] != ":":
                    return text.removesuffix(old) + image
        return "./" + _relative(image, posixpath.dirname(entry))

    def _yaml_name(self, description: Description) -> str:
        return inside(self.tree, description.path) or posixpath.basename(description.path)

    def _write_yaml(self, description: Description, entries: Entries, plan: Plan) -> None:
        name = self._yaml_name(description)
        home = posixpath.dirname(name)
        relative = {
            key: [_relative(e, home) for e in split_paths] for key, split_paths in entries.items()
        }
        plan[name] = with_entries(description, relative)

    def _darknet_settings(self, file: str, entries: Entries) -> bytes:
        def relative(line: re.Match[bytes]) -> bytes:
            name = inside(self.tree, os.fsdecode(line[2]))
            return line[1] + os.fsencode(name) + line[3] if name else line[0]

        content = _DARKNET_PATH.sub(relative, self.tree.read(file))
        training = re.search(rb"^\s*train\s*=\s*(.*?)[^/\\\s]*\s*$", content, re.MULTILINE)
        is_new = entries.get("val") and entries["val"] != self.entries.get("val")
        if training and is_new and entries["val"][0].endswith(".txt"):
            content = re.sub(rb"(?m)^\s*valid\s*=.*\n?", b"", content).rstrip(b"\n")
            name = os.fsencode(posixpath.basename(entries["val"][0]))
            content += b"\nvalid = " + training[1] + name + b"\n"
        return content


def _holds(folder: str, image: str) -> bool:
    return not folder or image.startswith(f"{folder}/")


def _relative(name: str, home: str) -> str:
    return posixpath.relpath(f"/{name}", f"/{home}")
