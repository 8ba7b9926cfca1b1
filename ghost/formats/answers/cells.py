"""From the cells of a table to the answers that they hold."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ghost.dataset.classes import natural_key
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.answers.columns import AnswerColumns

# What R, pandas and people leave in the column of an annotator who did not see the image.
NO_ANSWER = ("", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "-", "-1")
MOST_VOTES = 10**9

Cells = Callable[[str], list[str]]


class Answer(NamedTuple):
    row: int
    annotator: str  # '' if it is not known
    label: str
    votes: int = 1


def read_answers(
    path: Path, columns: AnswerColumns, cells: Cells, numbered_classes: list[str] | None
) -> list[Answer]:
    """`numbered_classes` are what the source says that its label numbers stand for."""
    if columns.annotator:
        pairs = enumerate(zip(cells(columns.annotator), cells(str(columns.answer)), strict=True))
        return [Answer(row, who.strip(), a.strip()) for row, (who, a) in pairs if a.strip()]
    if columns.people:
        found = [
            Answer(row, name, cell.strip())
            for name in columns.people
            for row, cell in enumerate(cells(name))
            if cell.strip() not in NO_ANSWER
        ]
        # pandas saves a column of whole numbers as 3.0 if it has a gap.
        if all(a.label.removesuffix(".0").isdecimal() for a in found):
            return [a._replace(label=a.label.removesuffix(".0")) for a in found]
        return found
    assert columns.votes
    if len(columns.votes) == 1:
        labels = cells(columns.label) if columns.label else []
        [name] = columns.votes
        return list(
            _listed_votes(f"{path}: column {name!r}", cells(name), labels, numbered_classes)
        )
    return [
        Answer(row, "", label, votes)
        for name, label in columns.votes.items()
        for row, cell in enumerate(cells(name))
        if (votes := _count(cell, f"{path}: column {name!r}"))
    ]


def _count(cell: Any, where: str) -> int:
    text = "" if cell is None else str(cell).strip()
    if text in NO_ANSWER:
        return 0
    whole = text.removesuffix(".0")
    if not whole.isdecimal() or int(whole) > MOST_VOTES:
        raise GhostError(
            f"{where} holds {text!r}, but a count of votes is a whole number; multiply shares by "
            "the number of people"
        )
    return int(whole)


def _listed_votes(
    where: str, cells: list[str], labels: list[str], classes: list[str] | None
) -> Iterator[Answer]:
    """Of cells such as [0, 3, 1] or {"cat": 3, "dog": 1}."""
    rows = {row: _parsed(cell, where) for row, cell in enumerate(cells) if cell.strip()}
    lists = {row: votes for row, votes in rows.items() if isinstance(votes, list) and votes}
    names = _classes_of(where, lists, labels, classes) if lists else []
    for row, votes in rows.items():
        for label, cell in votes.items() if isinstance(votes, dict) else zip(names, votes):  # noqa: B905
            if count := _count(cell, where):
                yield Answer(row, "", label, count)


def _parsed(cell: str, where: str) -> list | dict:
    try:
        votes = json.loads(cell)
    except (ValueError, RecursionError):
        votes = None
    if not isinstance(votes, list | dict):
        raise GhostError(
            f"{where} holds {cell[:40]!r}, but one column of votes holds cells such as [0, 3, 1] "
            'or {"cat": 3}; else give --vote-columns a column for each class'
        )
    return votes


def _classes_of(
    where: str, lists: dict[int, list], labels: list[str], classes: list[str] | None
) -> list[str]:
    """What the places of a list stand for. The labels must bear it out."""
    if len(sizes := set(map(len, lists.values()))) > 1:
        raise GhostError(f"{where} has lists of {min(sizes)} and of {max(sizes)} counts")
    [size], answered = sizes, {label for label in labels if label.strip()}
    numbers = [*map(str, range(size))]
    classes = classes or (numbers if answered <= {*numbers} else sorted(answered, key=natural_key))
    leaders = {row: max(range(size), key=lambda k: _count(v[k], where)) for row, v in lists.items()}
    if len(classes) == size:
        fits = [
            labels[r] == classes[k] for r, k in leaders.items() if answered and labels[r].strip()
        ]
        if sum(fits) >= len(fits) / 2:
            return classes
    raise GhostError(
        f"{where} has {size} counts a row, which do not follow the classes {quoted(classes, 5)}; "
        'save them as {"cat": 3}, or in a column for each class'
    )
