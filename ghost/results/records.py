"""The record that each finished step leaves beside its files."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ghost.files.atomic import write_text
from ghost.results import layout


@dataclass(frozen=True)
class Record:
    key: str  # of the result, for the steps that build on it
    version: int
    settings: dict[str, Any]
    inputs: dict[str, str | None]  # the key of each step that it read from
    sizes: dict[str, int] | None  # of the files it wrote; None while they are being replaced

    @classmethod
    def read(cls, folder: Path, step: str) -> "Record | None":
        try:
            return cls(**json.loads(record_path(folder, step).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def write(self, folder: Path, step: str) -> None:
        write_text(record_path(folder, step), json.dumps(asdict(self), indent=1))

    def is_whole(self, folder: Path) -> bool:
        try:
            return self.sizes is not None and self.sizes == sizes_of(folder, self.sizes)
        except OSError:
            return False


def record_path(folder: Path, step: str) -> Path:
    return folder / layout.KEYS / f"{step}.json"


def sizes_of(folder: Path, files: Iterable[str]) -> dict[str, int]:
    return {file: (folder / file).stat().st_size for file in files}


def recorded_key(folder: Path, step: str) -> str | None:
    record = Record.read(folder, step)
    return record.key if record else None


def follows_its_inputs(folder: Path, step: str) -> bool:
    """Whether nothing that a step's result was made from has been replaced since."""
    record = Record.read(folder, step)
    return record is None or all(
        recorded_key(folder, name) == key and follows_its_inputs(folder, name)
        for name, key in record.inputs.items()
    )
