"""A labelling tool's export, as the lines of a decisions file."""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from defusedxml import ElementTree

from ghost.decisions.tools import cvat, fiftyone, label_studio
from ghost.decisions.tools.items import DROP, KEEP, Answer
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.results.store import Store

# An exported image is called <rank>_<row>_<class number>_<mark>. Tools may add to both ends.
_NAME = re.compile(r"[0-9]+_([0-9]{1,12})_([0-9]{1,5})_(p[0-9a-f]{16}(?:x[0-9]+)?|none)[^/]*$")


class Line(NamedTuple):
    where: str
    id: str
    action: str
    label: str
    old_label: str
    picture: str
    by: int = 0  # which of an image's annotators it is from


def exported_stem(rank: int, row: int, label: int, mark: str) -> str:
    return f"{rank:06}_{row}_{label}_{mark or 'none'}"


def is_from_a_tool(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".json", ".xml", ".zip")


def tool_lines(path: Path, store: Store) -> Iterator[Line]:
    """An image that has only the label that it went with is undecided."""
    heard: dict[str, int] = {}
    for file, tags in _answers(path):
        where = f"{path}, image {file}"
        if not (name := _NAME.search(file)):
            raise GhostError(f"{where}: `ghost export` did not write this image, or it was renamed")
        row, number, mark = int(name[1]), int(name[2]), name[3].removeprefix("none")
        image = store.index["id"][row].as_py() if row < len(store) else file
        given = store.classes[number] if number < len(store.classes) else ""
        others = sorted(tags - {given, KEEP, DROP})
        if len(others) > 1 and DROP not in tags:
            raise GhostError(f"{where} has several new labels, {quoted(others)}; leave one")
        if DROP in tags or others or KEEP in tags:
            action = "drop" if DROP in tags else "relabel" if others else "keep"
            heard[file] = heard.get(file, -1) + 1
            yield Line(where, image, action, "".join(others[:1]), given, mark, heard[file])


def _answers(path: Path) -> list[Answer]:
    if path.is_dir():
        inside = [path / name for name in (fiftyone.SAMPLES, cvat.ANNOTATIONS)]
        path = next((file for file in inside if file.exists()), path)
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(cvat.ANNOTATIONS) as file:
                return list(cvat.read(ElementTree.parse(file).getroot()))
        if path.suffix.lower() == ".xml":
            return list(cvat.read(ElementTree.parse(path).getroot()))
        content = json.loads(path.read_bytes())
        return list(
            label_studio.read(content) if isinstance(content, list) else fiftyone.read(content)
        )
    except OSError as error:
        raise GhostError(f"cannot read {path}: {error.strerror}") from error
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        SyntaxError,
        zipfile.BadZipFile,
    ) as error:
        raise GhostError(
            f"{path} is not Label Studio's JSON, CVAT for images 1.1 or FiftyOne's samples.json "
            f"({type(error).__name__}: {error})"
        ) from error
