"""Ultralytics' YAML file: the class names, and where each split's images lie."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import yaml

from ghost.dataset.columns import split_in
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.files.yaml_in import read_yaml
from ghost.formats.boxes.split_lists import lines_of
from ghost.formats.tree import Folder
from ghost.formats.walk import walk

SUFFIXES = (".yaml", ".yml")
SPLIT_KEYS = {"train": "train", "val": "val", "validation": "val", "valid": "val", "test": "test"}
_PATH_KEYS = (*SPLIT_KEYS, "minival")
_HAS_CLASSES = re.compile(rb"""(^|[\s{,]|\xbf)["']?(names|nc)["']?\s*:""")
_AT_THE_TOP = re.compile(rb"^(\xef\xbb\xbf)?(names|nc|train)\b", re.MULTILINE)
_PLAIN = re.compile(r"[A-Za-z][\w.-]*[/.][\w./-]+|train|val|valid|test|images")
_LEVELS_UP = 3  # a relative `path` starts where its author ran the trainer, often above the file


@dataclass(frozen=True)
class Description:
    path: str  # absolute, as those of the entries
    content: bytes
    settings: dict[str, Any]  # every scalar as text, or a class called no or 007 would be renamed
    entries: dict[str, list[str]]  # by key: the folders and lists that exist
    root: str | None  # the folder that `path` names, if it exists

    @property
    def names(self) -> dict[str, str]:
        names = self.settings.get("names")
        if not isinstance(names, list | dict):
            return {}
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {str(number): str(name).strip() or str(number) for number, name in pairs}


def label_path(image: str) -> str:
    """Ultralytics' rule: the last folder called images becomes labels."""
    path = "/labels/".join(f"/{image}".rsplit("/images/", 1))[1:]
    return posixpath.splitext(path)[0] + ".txt"


def _listed(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [v.strip().replace("\\", "/") for v in values if isinstance(v, str) and v.strip()]


def _describe(path: str, content: bytes, exists: Callable[[str], bool]) -> Description | None:
    """None unless the file is about a detection set."""
    settings = read_yaml(content, path, as_text=True)
    if not isinstance(settings, dict):
        return None
    has_splits = any(key in settings for key in SPLIT_KEYS)
    if not isinstance(settings.get("names"), list | dict) and not (has_splits and "nc" in settings):
        return None
    home, stated = posixpath.dirname(path), "".join(_listed(settings.get("path"))[:1])
    above = [posixpath.normpath(home + "/.." * up) for up in range(1, _LEVELS_UP + 1)]
    starts = [*(f"{folder}/datasets" for folder in (home, *above)), *above]
    roots = [posixpath.join(home, stated), home, *(f"{home}/{tail}" for tail in _tails(stated))]
    roots += [posixpath.join(start, stated) for start in starts] if stated else []
    roots = [root for root in dict.fromkeys(map(posixpath.normpath, roots)) if exists(root)]
    written = {key: _listed(settings.get(key)) for key in _PATH_KEYS}
    first = next(filter(None, written.values()), [])
    root = next((r for r in roots if any(exists(_joined(r, entry)) for entry in first)), None)

    def find(entry: str) -> str | None:
        tails = [tail for tail in _tails(entry) if split_in(tail) == split_in(entry)]
        places = (_joined(r, tail) for tail in (entry, *tails) for r in ([root] if root else roots))
        return next(filter(exists, places), None)

    entries = {key: [*filter(None, map(find, split_paths))] for key, split_paths in written.items()}
    return Description(path, content, settings, {k: v for k, v in entries.items() if v}, root)


def _joined(root: str, entry: str) -> str:
    return posixpath.normpath(posixpath.join(root, entry))


def _tails(path: str) -> Iterator[str]:
    """Ever shorter ends of a path, which may be another machine's, or Roboflow's ../train."""
    parts = path.strip("/").split("/")
    starts = range(len(parts) - parts[::-1].index("images") if "images" in parts else len(parts))
    return ("/".join(parts[at:]) for at in starts if parts[at] not in ("..", ""))


def inside(tree: Folder, path: str) -> str | None:
    """An absolute path as a name in the tree, with '' for the tree itself."""
    root = f"{tree.path}/".replace("//", "/")
    for spelling in (path, os.path.realpath(path.replace("\0", ""))):
        if f"{spelling}/".startswith(root):
            return spelling[len(root) :]
    return None


def named_description(path: Path) -> Description:
    """That of a YAML file that the user gave, which may lead anywhere."""
    found = _describe(str(path), Folder(path.parent).read(path.name), os.path.exists)
    if found is None:
        raise GhostError(f"{path} does not describe a YOLO set: it has no list of class `names`")
    return found


def descriptions_in(tree: Folder, files: list[str], is_strict: bool = True) -> list[Description]:
    """Those of a folder or an archive. They are followed only as far as they stay inside it.

    With `is_strict`, one that is not valid YAML is refused, and not passed over.
    """
    names = [file for file in files if file.lower().endswith(SUFFIXES)]
    known = {"", *tree.files} if names else set()
    for folder in set(map(posixpath.dirname, known)):
        known |= {folder[:end] for end, sign in enumerate(f"{folder}/") if sign == "/"}
    found = []
    for name, content in zip(names, tree.contents(names), strict=True):
        try:
            if _HAS_CLASSES.search(content):
                path = f"{tree.path}/{name}"
                found.append(_describe(path, content, lambda place: inside(tree, place) in known))
        except GhostError:
            if is_strict and _AT_THE_TOP.search(content):  # else it is some other program's
                raise
    return list(filter(None, found))


def chosen_description(tree: Folder, found: list[Description]) -> Description | None:
    """The one that describes a folder. Where several do, and differ, the user must say which."""
    found = [one for one in found if one.entries] or found
    top = min((one.path.count("/") for one in found), default=0)
    found = [one for one in found if one.path.count("/") == top]
    found = [one for one in found if Path(one.path).stem == tree.path.stem] or found
    if any((one.names, one.entries) != (found[0].names, found[0].entries) for one in found):
        names = [str(inside(tree, one.path)) for one in found]
        raise GhostError(
            f"{tree.path} is described differently by {quoted(names, 5)}; give the path of the "
            "YAML file that you train with"
        )
    return found[0] if found else None


def tree_described_by(path: Path) -> Folder:
    """The folder that holds all the images and labels that a YAML file leads to."""
    found, home = named_description(path), Folder(path.parent)
    folders, lists = set(), set()
    for entry in (entry for split_paths in found.entries.values() for entry in split_paths):
        if not Path(entry).is_file():
            folders.add(entry)
            continue
        lists.add(entry)
        lines = lines_of(Folder(Path(entry).parent).read(Path(entry).name))
        written = {
            posixpath.dirname(line.strip()) for line in lines if line.startswith(("/", "./"))
        }
        folders |= {_joined(posixpath.dirname(entry), folder) for folder in written}
    folders |= {posixpath.dirname(label_path(f"{folder}/x.jpg")) for folder in folders}
    needed = {place for place in folders | lists if os.path.exists(place)}  # noqa: PTH110 (Path's raises on a long name)
    for tree in (home, Folder(Path(found.root or home.path).resolve())):
        if all(inside(tree, place) is not None for place in needed):
            return tree
    # Their common folder may hold much else, so only they are taken from it.
    real = {Path(place).resolve() for place in needed}
    root = Path(os.path.commonpath([p.parent if p.is_file() else p for p in real]))
    files = {p / file for p in real for file in (walk(p) if p.is_dir() else [""])}
    return Folder(root, [file.relative_to(root).as_posix() for file in sorted(files)])


def with_entries(description: Description, entries: dict[str, list[str]]) -> bytes:
    """The file with these paths, which start at its own folder, and nothing that leads away."""
    settings = description.settings
    changed = {
        key: split_paths
        for key, split_paths in entries.items()
        if _listed(settings.get(key)) != split_paths
    }
    # An entry that does not exist here would still be looked for wherever it points.
    stray = [
        key
        for key in _PATH_KEYS
        if key not in entries and any(e.startswith(("/", "..")) for e in _listed(settings.get(key)))
    ]
    if not (gone := {"path", *stray} & settings.keys()) and not changed:
        return description.content
    gone |= {"download"}  # it would fetch the old labels
    text = description.content.decode("utf-16" if b"\0" in description.content else "utf-8-sig")
    root = cast(yaml.MappingNode, yaml.compose(text, yaml.BaseLoader))
    end = "\r\n" if "\r\n" in text else "\n"
    if root.flow_style or re.search(r"[:-] +[&*]\w", text):  # its lines do not stand alone
        values = {k: v for k, v in read_yaml(text, description.path).items() if k not in gone}
        values |= {
            key: split_paths[0] if len(split_paths) == 1 else split_paths
            for key, split_paths in changed.items()
        }
        return yaml.safe_dump(values, sort_keys=False, allow_unicode=True).encode()
    lines = text.removesuffix("\n").removesuffix("\r").split(end)
    indent = " " * root.value[0][0].start_mark.column
    new = {
        key: f"{indent}{key}: {_as_yaml(split_paths)}"
        for key, split_paths in changed.items()
        if split_paths
    }
    if changed.get("val") == []:  # Ultralytics demands the key
        new["val"] = f"{indent}val:"
    last = root.value[0][0].start_mark.line
    for key, value in reversed(root.value):
        if key.value in gone or key.value in changed:
            first, stop = key.start_mark.line, _last_line(value) + 1
            lines[first:stop] = [new[key.value]] if key.value in new else []
    lines[last:last] = [line for key, line in new.items() if key not in settings]
    return "".join(line + end for line in lines).encode()


def _last_line(node: yaml.Node) -> int:
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        return _last_line(node.value[-1])
    return node.end_mark.line - (node.end_mark.column == 0)


def _as_yaml(paths: list[str]) -> str:
    if len(paths) == 1 and _PLAIN.fullmatch(paths[0]):
        return paths[0]
    return json.dumps(paths[0] if len(paths) == 1 else paths, ensure_ascii=False)
