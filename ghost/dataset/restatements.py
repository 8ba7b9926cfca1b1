"""Columns that say an image's class or tags another way, and so must change with them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from ghost.dataset.columns import WORD, ReadOptions
from ghost.dataset.edits import RowEdits
from ghost.dataset.model import Dataset
from ghost.dataset.tags import Tagging, is_mark, label_of, tags_in, tags_in_cells, tags_in_columns
from ghost.errors import GhostError
from ghost.files.csv_in import column_key

Cells = Callable[[str], list[str]]  # of the column with this name
ImageTags = Sequence[list[str] | None]
Restate = Callable[[int, list[str]], dict[str, str]]  # from a row and its new tags to its cells

_LABEL_WORDS = ("label", "class", "category", "target", "cls", "wnid", "synset", "tag", "y")
_ENDINGS = "s?(id|idx|index|name|text|str|num|number|code|encoded|onehot|vector)?s?"
_FLAG_PREFIXES = f"((is|has|{'|'.join(_LABEL_WORDS)})s?)?"
_COUNT_WORDS = {"n", "nb", "num", "number", "count", "len", "length"}
# Such a column is a record of another time or opinion, even while it agrees with the labels.
_RECORD = re.compile(r"orig|old|prev|raw|initial|backup|pred|true$|truth|clean|annotator|rater")
_FEWEST_TO_MATCH = 10  # rows with and without a tag, for a 0/1 column of another name to be its


class Restatements:
    """In a set of classes: columns such as `label_id`, and 0/1 columns named for a class."""

    def __init__(
        self, labels: list[str], label_column: str | None, names: Iterable[str], cells: Cells
    ) -> None:
        self.codes: dict[str, dict[str, str]] = {}  # by column, the cell of each class
        self.flags: dict[str, tuple[str, str, str]] = {}  # by column, its class, and no and yes
        classes = {column_key(label): label for label in dict.fromkeys(labels) if label.strip()}
        for name in names:
            flagged = _flagged(name, classes)
            if flagged is None and not _is_named_for_labels(name, label_column):
                continue
            rows = zip(labels, cells(name), strict=True)
            pairs = {(label, cell) for label, cell in rows if label.strip() and cell.strip()}
            marks = {(label == flagged, cell) for label, cell in pairs}
            if len(marks) == 2 and _is_one_to_one(marks) and all(is_mark(c) for _, c in marks):
                self.flags[name] = str(flagged), dict(marks)[False], dict(marks)[True]
            elif flagged is None and _is_one_to_one(pairs):
                self.codes[name] = dict(pairs)

    def __call__(self, label: str) -> dict[str, str]:
        """The cells that an image of this class has, by column."""
        found = {name: cells[label] for name, cells in self.codes.items() if label in cells}
        meant = {label, *tags_in(label)}  # both classes may be right
        return found | {n: yes if x in meant else no for n, (x, no, yes) in self.flags.items()}


def restated_cells(
    data: Dataset, edits: RowEdits, names: Iterable[str], cells: Cells
) -> dict[int, dict[str, str]]:
    """The new cells of these columns, by the row of each image whose class or tags change."""
    if data.tagging is None:
        if not (labels := edits.image_labels(data)):
            return {}
        restated = Restatements(data.image_labels(), data.columns.label, names, cells)
        return {row: restated(label) for row, label in labels.items()}
    new_tags, old_tags = edits.image_tags(data), data.tagging.of_images
    changed: dict[int, dict[str, str]] = {row: {} for row in new_tags}
    for name in names if new_tags else ():
        if not any(map(_RECORD.match, _words(name))) and (
            restate := _restating(name, cells(name), old_tags, data.columns.label)
        ):
            for row, tags in new_tags.items():
                changed[row] |= restate(row, tags)
    return changed


def _restating(
    name: str, cells: list[str], tags: ImageTags, label_column: str | None
) -> Restate | None:
    """How this column follows the tags; None if it does not repeat them."""
    known = [(its, cell) for its, cell in zip(tags, cells, strict=True) if its is not None]
    filled = [(its, cell.strip()) for its, cell in known if cell.strip()]
    if not filled:
        return None
    if _COUNT_WORDS.intersection(_words(name)) and all(
        cell.removesuffix(".0") == str(len(its)) for its, cell in filled
    ):
        return lambda _, new: {name: str(len(new)) + ".0" * filled[0][1].endswith(".0")}
    if all(map(is_mark, set(cells))):
        return _flag(name, tags_in_columns({name: cells}), tags)
    listed = tags_in_cells(cells, name, ReadOptions(task="tags"))
    if listed and (restate := _listing(name, listed, tags)):
        return restate
    pairs = {(label_of(its), cell) for its, cell in filled}
    if _is_named_for_labels(name, label_column) and _is_one_to_one(pairs):
        return _code(name, dict(pairs))
    return None


def _flag(name: str, marked: Tagging, tags: ImageTags) -> Restate | None:
    """For a 0/1 column of one tag."""
    ours, theirs = _rows_by_tag(tags, marked.of_images)
    rows, respell = theirs.get(name), marked.respell
    same = {column_key(tag): tag for tag, its in ours.items() if its == rows}
    tag = _flagged(name, same)
    if tag is None and rows and len(same) == 1:
        is_proved = min(len(rows), len(tags) - len(rows)) >= _FEWEST_TO_MATCH
        tag = next(iter(same.values())) if is_proved else None
    if tag is None or respell is None:
        return None
    return lambda row, new: respell(row, [name] * (tag in new))


def _listing(name: str, listed: Tagging, tags: ImageTags) -> Restate | None:
    """For a column that lists the tags, by any names or numbers, or as a row of 0 and 1."""
    ours, theirs = _rows_by_tag(tags, listed.of_images)
    words = defaultdict(list)
    for word, rows in theirs.items():
        words[rows].append(word)
    spelled = {tag: tag for tag, rows in ours.items() if theirs.get(tag) == rows}
    for tag, rows in ours.items():  # tags that always go together are paired in their order
        if tag not in spelled and (free := [w for w in words[rows] if w not in spelled.values()]):
            spelled[tag] = free[0]
    if (respell := listed.respell) is None or not 0 < len(spelled) == len(ours) == len(theirs):
        return None
    has_our_words = all(tag == word for tag, word in spelled.items())

    def restate(row: int, new: list[str]) -> dict[str, str]:
        if not has_our_words and (strange := [tag for tag in new if tag not in spelled]):
            raise GhostError(f"column {name!r} repeats the tags, but has none for {strange[0]!r}")
        return respell(row, [spelled.get(tag, tag) for tag in new])

    return restate


def _code(name: str, codes: dict[str, str]) -> Restate:
    """For a column with a value for each combination of tags. A new one gets a new number."""
    are_numbers = all(map(str.isdecimal, codes.values()))

    def restate(_: int, new: list[str]) -> dict[str, str]:
        if (label := label_of(new)) not in codes:
            codes[label] = str(max(map(int, codes.values())) + 1) if are_numbers else ""
        return {name: codes[label]}

    return restate


def _rows_by_tag(ours: ImageTags, theirs: ImageTags) -> list[dict[str, tuple[int, ...]]]:
    """For each of the two, the rows that have each tag, among those where both are known."""
    found: list[dict[str, list[int]]] = [defaultdict(list), defaultdict(list)]
    for row, both in enumerate(zip(ours, theirs, strict=True)):
        for rows, tags in zip(found, both, strict=True) if None not in both else ():
            for tag in tags or ():
                rows[tag].append(row)
    return [{tag: tuple(its) for tag, its in rows.items()} for rows in found]


def _words(name: str) -> list[str]:
    return [word.lower() for word in WORD.findall(name)]


def _is_named_for_labels(name: str, label_column: str | None) -> bool:
    words = (*_LABEL_WORDS, re.escape(column_key(label_column or "label").removesuffix("s")))
    return bool(re.fullmatch(f"({'|'.join(words)}){_ENDINGS}", column_key(name)))


def _flagged(name: str, labels: dict[str, str]) -> str | None:
    """The label, out of these by their keys, that a column such as `is_cat` is named for."""
    key = column_key(name)
    ends = (key[at:] for at in range(len(key)) if re.fullmatch(_FLAG_PREFIXES, key[:at]))
    return next((labels[end] for end in ends if end in labels), None)


def _is_one_to_one(pairs: set[tuple[str, str]] | set[tuple[bool, str]]) -> bool:
    return bool(pairs) and all(len({*side}) == len(pairs) for side in zip(*pairs, strict=True))
