"""Sets in which an image has any number of tags: what their cells say, and how to change them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from ghost.dataset.columns import NO_LABEL, ReadOptions, named_like
from ghost.dataset.tag_spelling import Spelling, is_enough, spelling_of
from ghost.errors import GhostError
from ghost.files.csv_in import quoted

# In results and decisions, an image's label is all its tags in one text.
JOINER, NO_TAGS = "|", "(no tags)"
_WORDS = {
    "true": "1",
    "false": "0",
    **dict.fromkeys(("", "nan", "null", "none", "na", "n/a"), "-1"),
}
_NUMBERS = {1.0: True, 0.0: False, -1.0: None}
_ODD = "odd"
_MOST_ODD = 0.1  # of a column's cells, for it to be a tag's with slips and not something else
_NOT_TAGS = ("is_valid", "is_val", "is_train", "is_test", "fold", "split", "train", "test", "valid")


@dataclass(frozen=True)
class Tagging:
    """Each image's tags, and the way back to the source's own cells."""

    of_images: list[list[str] | None]  # None where the source does not say
    description: str
    # From an image's row and its new tags to the cells that change, by column. It is None for a
    # table with a row for each tag, whose writer adds and removes rows.
    respell: Callable[[int, list[str]], dict[str, str]] | None
    names: list[str] | None = None  # in the source's order, if it has one
    unknown: dict[int, list[str]] = field(default_factory=dict)  # by image, the tags left open


def label_of(tags: Iterable[str]) -> str:
    """The one text for these tags, whatever their order."""
    return JOINER.join(sorted(set(tags))) or NO_TAGS


def tags_in(label: str) -> list[str]:
    return [] if label in ("", NO_TAGS) else label.split(JOINER)


def refuse_tags_in_numbers(column: str, options: ReadOptions) -> None:
    if options.task == "tags":
        raise GhostError(f"--task tags does not fit {column!r}, which holds one number an image")


def tags_in_cells(
    cells: list[str],
    column: str | None,
    options: ReadOptions,
    numbered: list[str] | None = None,
    are_lists: bool = False,
) -> Tagging | None:
    """None for a column of classes. `numbered` has the tags that its numbers stand for."""
    if are_lists and options.task == "classes":
        raise GhostError(f"column {column!r} holds lists of tags, so --task classes does not fit")
    if column is None or options.task == "classes" or NO_LABEL in cells[:1]:
        return None
    if (spelling := spelling_of(cells, are_lists or options.task == "tags")) is None:
        return None
    words_of = {cell: spelling.words(cell) for cell in set(cells)}
    rows = [words_of[cell] for cell in cells]
    widths = {len(words) for words in words_of.values() if words}
    words = {word for its in words_of.values() for word in its or ()}
    width = widths.pop() if len(widths) == 1 and [] not in rows else 0
    if width > 1 and all(map(is_mark, words)) and (not numbered or len(numbered) == width):
        return _marks_in_cells(rows, column, spelling, numbered)
    meanings = {word: word for word in words}
    if numbered:
        meanings = {str(number): name for number, name in enumerate(numbered)}
        if unknown := sorted(words - meanings.keys()):
            raise GhostError(
                f"column {column!r} holds {quoted(unknown)}, but its metadata names only "
                f"{len(numbered)} tags"
            )
    spelled = {name: word for word, name in meanings.items()}

    def respell(row: int, tags: list[str]) -> dict[str, str]:
        if numbered and (strange := [tag for tag in tags if tag not in spelled]):
            raise GhostError(f"column {column!r} has no number for the tag {strange[0]!r}")
        return {column: spelling.cell([spelled.get(tag, tag) for tag in tags])}

    tags = [
        None if its is None else [*dict.fromkeys(map(meanings.__getitem__, its))] for its in rows
    ]
    return Tagging(tags, f"column {column!r}, {spelling.description}", respell, numbered)


def _marks_in_cells(
    rows: list[list[str] | None], column: str, spelling: Spelling, names: list[str] | None
) -> Tagging:
    """Each cell is a row of 0 and 1."""
    width = max(len(marks or ()) for marks in rows)
    names = names or [*map(str, range(width))]
    filled = [marks or [""] * width for marks in rows]
    by_name = tags_in_columns(dict(zip(names, zip(*filled, strict=True), strict=True)))

    def respell(row: int, tags: list[str]) -> dict[str, str]:
        assert by_name.respell is not None
        changed = by_name.respell(row, tags)
        marks = [changed.get(name, old) for name, old in zip(names, filled[row], strict=True)]
        return {column: spelling.cell([mark or "-1" for mark in marks])}

    tags = [its if marks else None for its, marks in zip(by_name.of_images, rows, strict=True)]
    return Tagging(tags, f"column {column!r}, as rows of 0 and 1", respell, names, by_name.unknown)


@lru_cache(maxsize=1024)
def _meaning(cell: str) -> bool | str | None:
    """Whether a mark says that its tag is there; None for unknown, and _ODD if it is no mark."""
    text = cell.strip().lower()
    try:
        return _NUMBERS.get(float(_WORDS.get(text, text).replace(",", ".")), _ODD)
    except ValueError:
        return _ODD


def is_mark(cell: str) -> bool:
    """Whether a cell says yes, no or unknown."""
    return _meaning(cell) != _ODD


def tag_columns(
    names: Sequence[str], cells: Callable[[str], Sequence[str]], options: ReadOptions
) -> list[str]:
    """Which of these columns hold a 0 or 1 for a tag each; none if they are not tags."""
    if options.task == "classes":
        return []
    taken = filter(None, (options.split, options.group, options.together))
    others = named_like(list(names), (*_NOT_TAGS, *taken))
    names, marked = [name for name in names if name and name not in others], {}
    for name in names:
        marks = [*map(_meaning, cells(name))]
        if marks.count(_ODD) <= _MOST_ODD * (marks.count(True) + marks.count(False)) > 0:
            marked[name] = marks
    counts = [marks.count(True) for marks in zip(*marked.values(), strict=True)]
    has_several = is_enough(sum(count > 1 for count in counts), sum(map(bool, counts)))
    has_gaps = any(None in marks for marks in marked.values())
    # A few flags beside other columns say nothing of which column holds the labels.
    is_most = len(marked) > max(len(names) - len(marked), 1)
    is_one_hot = not has_gaps and counts.count(1) >= len(counts) / 2
    if options.task != "tags" and not (is_most and any(counts) and (has_several or not is_one_hot)):
        return []
    for name, marks in marked.items():
        if _ODD in marks:
            cell = cells(name)[marks.index(_ODD)]
            raise GhostError(
                f"column {name!r} seems to be a tag's, but holds {cell!r}; "
                "a mark is 1, 0, or blank or -1 for unknown"
            )
    return list(marked)


def tags_in_columns(columns: Mapping[str, Sequence[str]]) -> Tagging:
    """From a column of marks for each tag.

    Blank and -1 are unknown, unless no cell is 0: then they are the source's word for absent.
    """
    spellings = Counter(cell for cells in columns.values() for cell in cells)
    meanings = {cell: _meaning(cell) for cell in spellings}
    if False not in meanings.values():
        signed = any(cell.strip().startswith("-") for cell in meanings)
        meanings = {
            c: m or (None if signed and "-" not in c else False) for c, m in meanings.items()
        }
    usual = {meanings[cell]: cell for cell, _ in reversed(spellings.most_common())}
    names, rows = list(columns), list(zip(*columns.values(), strict=True))

    def having(row: Sequence[str], meaning: bool | None) -> list[str]:
        return [name for name, cell in zip(names, row, strict=True) if meanings[cell] is meaning]

    def respell(row: int, tags: list[str]) -> dict[str, str]:
        if strange := [tag for tag in tags if tag not in columns]:
            raise GhostError(f"the source has no column for the tag {strange[0]!r}")
        changed = set(tags).symmetric_difference(having(rows[row], True))
        return {name: usual.get(name in tags, str(int(name in tags))) for name in changed}

    unknown = {at: its for at, row in enumerate(rows) if (its := having(row, None))}
    tags: list[list[str] | None] = [
        None if len(unknown.get(at, ())) == len(names) else having(row, True)
        for at, row in enumerate(rows)
    ]
    return Tagging(tags, f"the 0/1 columns {quoted(names, 4)}", respell, names, unknown)
