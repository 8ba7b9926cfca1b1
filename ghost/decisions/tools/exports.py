"""Opening what a labelling tool has exported."""

import json
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from ghost.decisions.tools import cvat, fiftyone, label_studio
from ghost.errors import GhostError
from ghost.formats.boxes.base import FAULTS
from ghost.formats.boxes.xml_text import Document

Item = TypeVar("Item")


def is_from_a_tool(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".json", ".xml", ".zip")


def read_export(path: Path, read: Callable[[ModuleType, Any], Iterable[Item]]) -> list[Item]:
    """What `read` makes of the tool's module and the parsed file."""
    if path.is_dir():
        inside = [path / name for name in (fiftyone.SAMPLES, cvat.ANNOTATIONS)]
        path = next((file for file in inside if file.exists()), path)
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                return list(read(cvat, Document(archive.read(cvat.ANNOTATIONS)).root))
        if path.suffix.lower() == ".xml":
            return list(read(cvat, Document(path.read_bytes()).root))
        content = json.loads(path.read_bytes())
        return list(read(label_studio if isinstance(content, list) else fiftyone, content))
    except OSError as error:
        raise GhostError(f"cannot read {path}: {error.strerror}") from error
    except (*FAULTS, zipfile.BadZipFile) as error:
        raise GhostError(
            f"{path} is not Label Studio's JSON, CVAT for images 1.1 or FiftyOne's samples.json "
            f"({type(error).__name__}: {error})"
        ) from error
