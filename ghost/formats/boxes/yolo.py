"""YOLO, as Darknet and Ultralytics have it: a text file for each image, and a line for each box."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import yaml

from ghost.dataset.columns import split_in, split_named
from ghost.errors import GhostError
from ghost.files.csv_in import text_lines
from ghost.formats.boxes.base import (
    Box,
    FileEdits,
    Scene,
    around,
    find_images,
    listed_splits,
    malformed,
    rectangle,
    stem,
)
from ghost.formats.tree import Folder

NAME = "YOLO"
SETTINGS_SUFFIXES = (".yaml", ".yml", ".names", ".data")
_NAME_LISTS = (".names", "classes.txt", "_darknet.labels")
_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0)?([ \t]+[-+\d.eE]+){4}")
_MOST_SHARE = 10  # of an image's side; beyond it, the numbers are pixels


def annotation_files(tree: Folder, files: list[str]) -> list[str]:
    names = [
        file
        for file in files
        if file.endswith(".txt") and not file.endswith(_NAME_LISTS) and not split_named(stem(file))
        if not stem(file).lower().startswith(("readme", "license", "trainval"))
    ]
    return names if any(_LINE.match(tree.read(name)) for name in names[:50]) else []


@lru_cache(maxsize=1)
def _settings(tree: Folder) -> dict[str, Any]:
    """Every edited file asks, and the answer takes a pass over all the set's names."""
    for file in tree.files:
        if file.endswith((".yaml", ".yml")):
            try:
                settings = yaml.safe_load(tree.read(file))
            except yaml.YAMLError as error:
                raise GhostError(f"cannot read {tree.path / file}: {error}") from error
            if isinstance(settings, dict) and isinstance(settings.get("names"), list | dict):
                # As text, or a class called no or 007 would be renamed.
                return yaml.load(tree.read(file), yaml.BaseLoader)
    lists = [file for file in tree.files if file.endswith(_NAME_LISTS)]
    lines = text_lines(tree.path / lists[0], tree.read(lists[0])) if lists else []
    return {"names": "".join(lines).strip().splitlines()}


def _names(settings: dict[str, Any]) -> dict[str, str]:
    names = settings["names"]
    return {
        str(k): str(name).strip()
        for k, name in (names.items() if isinstance(names, dict) else enumerate(names))
    }


def _box(key: int, line: bytes, names: dict[str, str], is_pose: bool, file: str) -> Box:
    try:
        first, *values = map(float, line.decode("utf-8-sig").split())
        number = f"{first:g}"
        if not number.isdigit() or (names and number not in names):
            raise KeyError(f"class {number}")
        if len(values) > 5 and len(values) % 2 == 0 and not is_pose:
            found = around(values)
        elif len(values) in (4, 5) or is_pose:  # a fifth is a confidence or a track
            x, y, width, height = rectangle(*values[:4])
            found = x - width / 2, y - height / 2, width, height
        else:
            raise ValueError(f"{len(values)} numbers are neither a box nor a polygon")
        if max(map(abs, found)) > _MOST_SHARE:
            raise ValueError("its numbers are not shares of the image's sides")
    except (KeyError, ValueError) as error:
        return Box(key, problem=malformed(file, f", line {key + 1}", error))
    return Box(key, names.get(number, number), found)


def read(tree: Folder, images: Folder, files: list[str]) -> Iterator[Scene]:
    settings = _settings(tree)
    names, is_pose = _names(settings), "kpt_shape" in settings
    cells = [re.sub(r"(^|/)labels/(?!.*/labels/)", r"\1images/", file[:-4]) for file in files]
    listed = listed_splits(
        tree, [f for f in tree.files if f.endswith(".txt") and split_named(stem(f))]
    )
    folders = {
        f"/{re.sub(r'^[./]+', '', str(path)).strip('/')}/": split
        for split in ("test", "val", "train")
        for path in filter(None, np.atleast_1d(settings.get(split, "")))
    }
    for file, image, content in zip(
        files, find_images(images, cells, files), tree.contents(files), strict=True
    ):
        lines = enumerate(content.splitlines())
        boxes = [_box(key, line, names, is_pose, file) for key, line in lines if line.strip()]
        named = next((split for folder, split in folders.items() if folder in f"/{image}"), None)
        by_folder = split_in(posixpath.dirname(file))
        by_list = (
            listed.get(stem(file))
            if by_folder in (None, "train") and "/train/" not in f"/{file}"
            else None
        )
        yield Scene(image, named or by_list or by_folder or "", file, boxes)


def edit(tree: Folder, file: str, content: bytes, edits: FileEdits) -> bytes:
    numbers = {name: number for number, name in _names(_settings(tree)).items()}
    lines = content.splitlines(keepends=True)
    for key in {*edits.labels, *edits.removed}:
        label = edits.labels.get(key)
        number = numbers.get(label or "", label or "").encode()
        lines[key] = re.sub(rb"[\d.]+", number, lines[key], count=1) if label else b""
    return b"".join(lines)


def names_its_own_folder(tree: Folder) -> bool:
    """Then a copy of its data.yaml still leads to the original."""
    return bool(str(_settings(tree).get("path", "")).strip("./"))
