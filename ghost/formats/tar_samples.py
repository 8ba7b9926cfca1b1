"""The samples of one WebDataset shard, and the fields that they hold."""

import json
import posixpath
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from ghost.dataset.columns import (
    Header,
)
from ghost.errors import GhostError
from ghost.formats.text_table import cell_of, value_like
from ghost.formats.tree import (
    Archive,
    Member,
)
from ghost.formats.walk import is_image_name

NUMBER_PARTS = ("cls", "cls2", "class", "label")
TEXT_PARTS = (*NUMBER_PARTS, "txt", "json")  # never a pickle


class Sample(NamedTuple):
    key: str
    members: dict[str, tuple[str, Member]]  # by what follows the first dot, in lower case

    @property
    def has_image(self) -> bool:
        return any(is_image_name(name) for name, _ in self.members.values())


def _key(name: str) -> str:
    return posixpath.join(posixpath.dirname(name), posixpath.basename(name).partition(".")[0])


def _groups(archive: Archive) -> list[Sample]:
    """A key that comes again starts another sample, unless it only brings the missing parts."""
    groups, latest = [], dict[str, Sample]()
    for key, run in groupby(archive.listed, lambda entry: _key(entry[0])):
        entries = [(name[len(key) + 1 :].lower(), (name, member)) for name, member in run]
        is_new = key not in latest or not latest[key].members.keys().isdisjoint(dict(entries))
        for part, entry in entries:
            if is_new or part in latest[key].members:
                latest[key], is_new = Sample(key, {}), False
                groups.append(latest[key])
            latest[key].members[part] = entry
    return groups


def samples_of(archive: Archive) -> list[Sample]:
    return [group for group in _groups(archive) if group.has_image]


def mostly_have(parts: tuple[str, ...], archive: Archive) -> bool:
    samples = samples_of(archive)
    return sum(not s.members.keys().isdisjoint(parts) for s in samples) > len(samples) / 2


class TarShard:
    def __init__(self, path: Path) -> None:
        self.archive = Archive(path)
        self.groups = _groups(self.archive)
        self.samples = [group for group in self.groups if group.has_image]
        wanted = {s.members[p][1] for s in self.samples for p in TEXT_PARTS if p in s.members}
        members = list(dict.fromkeys(m for _, m in self.archive.listed if m in wanted))
        self.texts: dict[Member, Any] = dict(zip(members, self.archive.items(members), strict=True))

    def value(self, sample: Sample, part: str) -> Any:
        name, member = sample.members[part]
        try:
            if not isinstance(content := self.texts[member], bytes):
                raise ValueError(content)
            return json.loads(content) if part == "json" else content.decode().strip()
        except (ValueError, RecursionError) as error:
            raise GhostError(f"cannot read {name} in {self.archive.path}: {error}") from error

    def fields(self, sample: Sample) -> dict[str, str]:
        """Its short texts by their parts' names, and its JSON object's values by their keys."""
        found: dict[str, str] = {}
        for part in [part for part in TEXT_PARTS if part in sample.members]:
            value = self.value(sample, part)
            values = value if isinstance(value, dict) else {part: value}
            found = {key: cell_of(cell) for key, cell in values.items()} | found
        return found

    def edited(
        self, sample: Sample, cells: dict[str, str], model: dict[str, Any]
    ) -> dict[str, bytes]:
        """The new content of parts. A field is changed wherever the sample holds it.

        `model` is the JSON of the set's other samples, for a field that this one lacks.
        """
        parts, old = {}, self.value(sample, "json") if "json" in sample.members else {}
        record = dict(old) if isinstance(old, dict) else old
        for field, cell in cells.items():
            is_key = isinstance(record, dict) and (field in record or field in model)
            if field != "json" and field in TEXT_PARTS and (field in sample.members or not is_key):
                text = self.texts[sample.members[field][1]] if field in sample.members else b""
                parts[field] = cell.encode() + text[len(text.rstrip()) :]
            if is_key:
                record[field] = value_like(model.get(field, ""), cell)
            elif field == "json":
                record = value_like(record, cell)
        return parts | ({"json": json.dumps(record).encode()} if record != old else {})


def header_of(path: Path, fields: list[dict[str, str]]) -> Header:
    names = list(dict.fromkeys(key for cells in fields for key in cells))
    return Header(path, names, lambda name: (cells.get(name, "") for cells in fields))
