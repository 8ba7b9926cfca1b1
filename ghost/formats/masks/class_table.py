"""The table that names the values or the colours of a set's masks."""

import json
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ghost.errors import GhostError
from ghost.files.csv_in import column_key, parse_sheet, text_lines
from ghost.files.yaml_in import read_yaml
from ghost.formats.tree import Folder

_FILE = re.compile(
    r"[_.]?(\w*[_-])?(class(es)?|labels?|colou?rs?|codes|palette|id2label|categories|dataset_meta)"
    r"([_ -]?(dict|map|names?|list|colou?rs?|colou?rmap|ids?|rgb|defs?|seg|classes|\d+))*"
    r"\.(csv|tsv|txt|json|names|ya?ml)|(data(set)?|config)\.ya?ml",
    re.IGNORECASE,
)
_NAME = ("name", "class", "classname", "classnames", "label", "labelname", "title", "category")
_VALUE = ("pixelvalue", "value", "id", "index", "idx", "classid", "labelid", "classindex", "pixel")
_COLOUR = ("color", "colour", "rgb", "hex", "rgbvalues", "colorrgb", "hexcode")
_CHANNELS = (("r", "red"), ("g", "green"), ("b", "blue"))
_NUMBERS = r"(?:(?:-?\d+|#[0-9a-fA-F]{6})(?:[\s,;:()\[\]]+|$))+"
_NUMBERS_FIRST = re.compile(rf"[(\[]?(?P<numbers>{_NUMBERS})(?P<name>.+)")
_NAME_FIRST = re.compile(rf"(?P<name>.+?)[\s,;:=(\[]+(?P<numbers>{_NUMBERS})(?:(?<=:).*)?")
_KEYS = ("label_map", "id2label", "names", "classes", "labels", "categories")
_MOST_CLASSES = 5000


class Entry(NamedTuple):
    name: str
    value: int | None = None
    colour: int | None = None  # 0xRRGGBB


class ClassTable(NamedTuple):
    file: str
    entries: list[Entry]


def is_table_name(file: str) -> bool:
    return bool(_FILE.fullmatch(posixpath.basename(file)))


def table_files(tree: Folder) -> list[str]:
    """Return the files that are named as tables of classes are, the outermost first."""
    found = [file for file in tree.files if is_table_name(file)]
    return sorted(found, key=lambda file: file.count("/"))


def class_tables(tree: Folder, files: list[str]) -> list[ClassTable]:
    """Read the different tables among these files. Namesakes in several folders must agree."""
    tables: dict[str, ClassTable] = {}
    for file, content in zip(files, tree.contents(files), strict=True):
        path = tree.path / file
        entries = _entries(path, text_lines(path, content))
        if not 0 < len(entries) <= _MOST_CLASSES:
            continue
        first = tables.setdefault(posixpath.basename(file), ClassTable(file, entries))
        if first.entries != entries and first.file.count("/") == file.count("/"):
            raise GhostError(
                f"{tree.path} has {first.file!r} and {file!r}, which name the classes of the "
                "masks differently; make them agree, or pass --subset with one's folder"
            )
    return list(tables.values())


def _entries(path: Path, lines: list[str]) -> list[Entry]:
    if path.suffix.lower() in (".json", ".yaml", ".yml"):
        try:
            if path.suffix.lower() == ".json":
                return _from_json(json.loads("".join(lines)), path)
            settings = read_yaml("".join(lines), path, as_text=True) or {}
            return _from_json(next((settings[key] for key in _KEYS if key in settings), []), path)
        except (ValueError, TypeError, AttributeError) as error:
            raise GhostError(f"{path} is not a table of classes: {error}") from None
    known = {*_NAME, *_VALUE, *_COLOUR, *(name for names in _CHANNELS for name in names)}
    for line in lines[:10]:
        cells = {column_key(cell.strip('"')) for cell in re.split(r"[,;\t]", line.strip())}
        if cells & {*_NAME} and (len(cells & known) > 1 or path.suffix.lower() == ".csv"):
            sheet = parse_sheet(path, lines, known)
            for column in known:
                sheet.find(column)  # which refuses a name that two columns have
            return [
                _from_record(dict(zip(sheet.header, row.cells, strict=True)), sheet.where(row))
                for row in sheet.rows
                if not row.cells[0].startswith("# ")
            ]
    texts = {n: line.strip().replace('"', "") for n, line in enumerate(lines, 1)}
    texts = {n: x for n, x in texts.items() if x and not re.match(r"#(?![0-9a-fA-F]{6}\b)", x)}
    entries = [_from_line(text, f"{path}, line {n}") for n, text in texts.items()]
    is_numbered = [entry[1:] != (None, None) for entry in entries]
    if any(is_numbered) and (
        not all(is_numbered) or len({x.name for x in entries}) == 1 < len(entries)
    ):
        if 2 * sum(entry.colour is not None for entry in entries) > len(entries) > 1:
            number = [*texts][is_numbered.index(False)] if not all(is_numbered) else 1
            raise GhostError(f"{path}, line {number}: a class needs a name and a colour")
        return [Entry(text) for text in texts.values()]  # the numbers are part of the names
    return entries


def _from_line(text: str, where: str) -> Entry:
    """Of `64 128 64 Animal`, `cat:128,0,0::`, `3,cat`, or a name alone."""
    if found := re.match(r"(\d+ +\d+ +\d+) *\t+([^\t]+)", text):  # CamVid's
        return Entry(found[2].strip(), None, _colour(found[1].split(), where))
    found = _NUMBERS_FIRST.fullmatch(text)
    if not found or not re.search(r"[^\W\d]", found["name"]):
        found = _NAME_FIRST.fullmatch(text)
    if not found:
        return Entry(text.rstrip(":,;"))
    name, numbers = found["name"].strip(), re.findall(r"#\w{6}|-?\d+", found["numbers"])
    if (inner := _NAME_FIRST.fullmatch(name)) and len(numbers) == 1:  # as in `3,cat,128,0,0`
        more = re.findall(r"#\w{6}|-?\d+", inner["numbers"])
        if len(more) == 3 or more[0].startswith("#"):
            name, numbers = inner["name"], numbers + more
    if ":" in text and len(numbers) == 4 and found.re is _NAME_FIRST:  # as in `class 1:0,0,0::`
        name, numbers = text.partition(":")[0], numbers[1:]
    value = int(numbers.pop(0)) if len(numbers) in (1, 2, 4) and numbers[0][0] != "#" else None
    return Entry(name, value, _colour(numbers, where) if numbers else None)


def _from_record(record: dict[str, Any], where: str) -> Entry:
    cells = {column_key(key): cell for key, cell in record.items()}

    def cell(names: Sequence[str]) -> Any:
        return next((cells[name] for name in names if name in cells), None)

    name, value, colour = cell(_NAME), cell(_VALUE), cell(_COLOUR)
    if not (name := str("" if name is None else name).strip()):
        raise GhostError(f"{where}: a class has no name")
    if any(cell(names) is not None for names in _CHANNELS):
        colour = [cell(names) for names in _CHANNELS]
    if isinstance(colour, str):
        is_hex = re.fullmatch(r"\s*#?([0-9a-fA-F]{6})\s*", colour)
        colour = [f"#{is_hex[1]}"] if is_hex else re.findall(r"[\d.]+", colour)
    return Entry(
        name,
        None if value is None else _whole(value, where),
        None if colour is None else _colour(colour, where),
    )


def _from_json(content: Any, path: Path) -> list[Entry]:
    colours = None
    if isinstance(content, dict):
        colours = content.get("segmentation_colors")
        content = next((content[key] for key in _KEYS if content.get(key)), content)
    if isinstance(content, dict):
        content = [
            {"id": key, "name": x}
            if key.isdigit() and isinstance(x, str)
            else {"name": key} | (x if isinstance(x, dict) else {_kind(x): x})
            for key, x in content.items()
        ]
    if not isinstance(content, list):  # such as a count of the classes
        return []
    records = [x if isinstance(x, dict) else {"name": x} for x in content]
    if colours and len(colours) == len(records):
        records = [x | {"color": colour} for x, colour in zip(records, colours, strict=True)]
    return [_from_record(record, str(path)) for record in records]


def _kind(cell: Any) -> str:
    return "id" if str(cell).isdigit() else "color"


def _whole(cell: Any, where: str) -> int:
    with suppress(ValueError):
        if (number := float(re.sub(r",0{1,2}$", "", str(cell).strip()))).is_integer():
            return int(number)
    raise GhostError(f"{where}: {cell!r} is not a whole number")


def _colour(cells: Sequence[Any], where: str) -> int:
    if len(cells) == 1 and str(cells[0]).startswith("#"):
        return int(cells[0][1:], 16)
    rgb = [_whole(cell, where) for cell in cells[:3]]
    if len(rgb) != 3 or not all(0 <= channel <= 255 for channel in rgb):
        raise GhostError(f"{where}: a colour is three numbers from 0 to 255, or such as #ff8000")
    return rgb[0] << 16 | rgb[1] << 8 | rgb[2]
