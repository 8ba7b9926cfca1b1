"""What a vision-language model is told of each class: its name, or the user's description."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ghost.errors import GhostError
from ghost.files.csv_in import quoted, read_sheet
from ghost.files.csv_out import unguard

CLASS, DESCRIPTION = "class", "description"


def as_words(name: str) -> str:
    """`Granny-Smith`, `granny_smith` and `GrannySmith` all become "granny smith"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name)
    return " ".join(re.split(r"[\W_]+", spaced)).strip().lower()


def are_words(classes: Sequence[str]) -> bool:
    """Whether most of these names could mean something, unlike `7`, `n0144` or `class_3`."""
    words = [" ".join(re.findall(r"\b[^\W\d]{3,}\b", as_words(name))) for name in classes]
    return len(set(words) - {""}) > len(classes) / 2


def class_phrases(classes: Sequence[str], descriptions: str | None) -> list[str]:
    """A phrase for each class: its row of the `descriptions` table, or else its name as words."""
    described = read_descriptions(Path(descriptions), classes) if descriptions else {}
    return [described.get(name) or as_words(name) or name for name in classes]


def read_descriptions(path: Path, classes: Sequence[str]) -> dict[str, str]:
    """Read a table with the columns `class` and `description`. It may leave classes out."""
    sheet = read_sheet(path, (CLASS, DESCRIPTION))
    by_key: dict[str, list[str]] = {}
    for name in classes:
        by_key.setdefault(_key(name), []).append(name)
    described: dict[str, str] = {}
    cells = zip(sheet.rows, sheet.column(CLASS), sheet.column(DESCRIPTION), strict=True)
    for row, cell, description in cells:
        typed, phrase = unguard(cell), " ".join(unguard(description).split()).rstrip(".")
        matches = by_key.get(_key(typed), [])
        if typed not in matches and len(matches) != 1:
            raise GhostError(
                f"{sheet.where(row)}: {typed!r} is not one of the classes {quoted(classes)}"
            )
        name = typed if typed in matches else matches[0]
        if described.setdefault(name, phrase) != phrase:
            raise GhostError(f"{sheet.where(row)}: the class {name!r} is described twice")
    if not any(described.values()):
        raise GhostError(f"{path} describes no class")
    return described


def _key(name: str) -> str:
    """What is left of a name once it is typed, or a spreadsheet has taken it for a number."""
    plain = unicodedata.normalize("NFKC", name).strip().casefold()
    return re.sub(r"^0*(\d+?)([.,]0+)?$", r"\1", plain)
