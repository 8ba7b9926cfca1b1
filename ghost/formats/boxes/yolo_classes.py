"""The class names of a YOLO set."""

import posixpath

from ghost.dataset.columns import split_in
from ghost.errors import GhostError
from ghost.files.csv_in import quoted, text_lines
from ghost.formats.boxes.yolo_yaml import Description
from ghost.formats.tree import Folder, Plan

CLASS_LISTS = (".names", "classes.txt", "_darknet.labels")


class ClassNames:
    """What the numbers in each label file stand for: by the YAML file, or the nearest list."""

    def __init__(self, tree: Folder, description: Description | None) -> None:
        self.tree, self.description = tree, description
        self.lists: dict[str, dict[str, str]] = {}
        self.extended: set[str] = set()
        self._nearest: dict[str, str] = {}
        if description and description.names:
            self.lists[description.path] = description.names
            return
        for file in tree.files:
            if file.endswith(CLASS_LISTS):
                lines = "".join(text_lines(tree.path / file, tree.read(file))).strip().splitlines()
                self.lists[file] = {str(n): name.strip() or str(n) for n, name in enumerate(lines)}

    def _list_for(self, file: str) -> str:
        folder = posixpath.dirname(file)
        if folder not in self._nearest:

            def nearness(name: str) -> tuple[int, bool, bool]:
                parts = name.split("/")[:-1]
                shared = len(posixpath.commonprefix([parts, folder.split("/")]))
                return shared, shared == len(parts), split_in(name) == split_in(folder)

            best = max(map(nearness, self.lists), default=None)
            nearest = [name for name in self.lists if nearness(name) == best]
            longest = max(nearest, key=lambda name: len(self.lists[name]), default="")
            if any(not self.lists[n].items() <= self.lists[longest].items() for n in nearest):
                raise GhostError(
                    f"the class numbers in {self.tree.path / folder} could go by any of "
                    f"{quoted(nearest, 4)}, which differ; keep one, or put theirs in that folder"
                )
            self._nearest[folder] = longest
        return self._nearest[folder]

    def of(self, file: str) -> dict[str, str]:
        return self.lists.get(self._list_for(file), {})

    def number(self, label: str, file: str) -> bytes:
        """A folder's own list gains a class that it lacks."""
        name, names = self._list_for(file), self.of(file)
        if not names and label.isdigit():
            return label.encode()
        if label not in names.values():
            if not names or not self.tree.has(name) or not name.endswith(CLASS_LISTS):
                raise GhostError(f"{file} has no number for the class {label!r}")
            names[str(len(names))] = label
            self.extended.add(name)
        return next(number for number in names if names[number] == label).encode()

    def write(self, plan: Plan) -> None:
        for name in self.extended:
            plan[name] = "".join(f"{label}\n" for label in self.lists[name].values()).encode()

    def shared_names(self) -> list[str] | None:
        used = [self.lists.get(name, {}) for name in self._nearest.values()]
        return (
            list(used[0].values())
            if used and all(class_list == used[0] for class_list in used)
            else None
        )
