"""How a cell spells several tags: joined, as a list, or as a 0 or 1 for each tag."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

# A few cells with several labels are slips in a set of classes. More make it a set of tags.
FEWEST_TAGGED, TAGGED_SHARE = 3, 0.02
_FEWEST_SPACED = 3  # "Orange Juice" may well stand beside "Orange" and "Juice"
_SEPARATORS = tuple(map(re.compile, (r"\s*\|\s*", r"\s*;\s*", r"\s*,\s*")))
_SPACE = re.compile(r"\s+")
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_LISTS = tuple(
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r'(\{\s*"choices"\s*:\s*\[)(.*)(\]\s*\})',  # Label Studio's
        r"(\[)(.*)(\])",
        r"""(\{)(\s*["'\d].*|)(\})""",
        r"""(\()(\s*["'].*|[\d\s]*,[\d\s,]*|)(\))""",
        r"(set\()()(\))",
    )
)
_DECIMAL = re.compile(r"\d+,\d+")


def is_enough(tagged: int, images: int) -> bool:
    """Whether this many images with several labels make a set of tags."""
    return tagged >= max(FEWEST_TAGGED, TAGGED_SHARE * images) or tagged > images / 2


@dataclass(frozen=True)
class Spelling:
    """It turns a cell into its words, and words back into a cell of the same style."""

    joiner: str
    separators: tuple[re.Pattern[str], ...] = ()  # of joined words, the usual one first
    known: frozenset[str] = frozenset()  # words that a rarer separator may join
    brackets: tuple[str, str] | None = None  # of a list
    quote: str = ""
    is_ascii: bool = False  # whether a JSON list escapes other letters
    has_bare_words: bool = False  # whether a lone word stands without brackets

    @property
    def description(self) -> str:
        return "as lists" if self.brackets else f"joined by {self.joiner.strip() or ' '!r}"

    def words(self, cell: str) -> list[str] | None:
        """None for a blank where the others are lists, since no tags would be an empty list."""
        cell = cell.strip()
        if self.brackets:
            if (listed := _as_list(cell)) is not None:
                return [word for word in map(_unquoted, listed[1]) if word]
            return [cell] if cell else [] if self.has_bare_words else None
        words = self.separators[0].split(cell) if self.separators else [cell]
        for other in self.separators[1:]:
            pieces = ((word, other.split(word)) for word in words)
            words = [x for w, its in pieces for x in (its if self.known >= {*its} else [w])]
        return [word for word in words if word]

    def cell(self, words: list[str]) -> str:
        if not self.brackets or (self.has_bare_words and len(words) < 2):
            return self.joiner.join(words)
        start, end = self.brackets
        if not words and start == "{" and self.quote == "'":
            return "set()"
        lone = "," * (start == "(" and len(words) == 1)
        return f"{start}{self.joiner.join(map(self._quoted, words))}{lone}{end}"

    def _quoted(self, word: str) -> str:
        if self.quote == '"':
            return json.dumps(word, ensure_ascii=self.is_ascii)
        return repr(word) if self.quote else word


def spelling_of(cells: Iterable[str], is_sure: bool = False) -> Spelling | None:
    """None if the cells are classes. `is_sure` says that they are known to be tags."""
    counts = Counter(filter(None, map(str.strip, cells)))
    total = counts.total()
    lists = {cell: found for cell in counts if (found := _as_list(cell)) is not None}
    sizes = Counter(len(lists[cell][1]) == 1 for cell in counts.elements() if cell in lists)
    are_lists = len(lists) == len(counts) and (is_sure or sizes[False])
    if lists and (are_lists or (is_sure and sizes[False]) or is_enough(sizes[False], total)):
        return _list_spelling(lists, counts)
    joined = {separator: _joined_labels(counts, separator) for separator in (*_SEPARATORS, _SPACE)}
    rows = {separator: sum(counts[cell] for cell in found) for separator, found in joined.items()}
    usual = max(_SEPARATORS, key=rows.__getitem__)
    if is_sure and not rows[usual]:
        usual = next((s for s in _SEPARATORS if any(map(s.search, counts))), usual)
    if is_enough(sum(rows[s] for s in _SEPARATORS), total) or (
        is_sure and any(map(usual.search, counts))
    ):
        return _joined_spelling(counts, usual)
    if is_enough(rows[_SPACE], total) or (is_sure and _recurring(counts, _SPACE)):
        return Spelling(" ", (_SPACE,))
    return Spelling("|", _SEPARATORS[:1]) if is_sure else None


def _joined_labels(counts: Mapping[str, int], separator: re.Pattern[str]) -> set[str]:
    """The labels whose parts stand alone as well, or come again in other company."""
    parts = _parts(counts, separator)
    joined = {label for label, words in parts.items() if len(words) > 1}
    alone = {words[0] for words in parts.values() if len(words) == 1}
    found = {label for label in joined if alone.issuperset(parts[label])}
    recurring = _recurring(counts, separator)
    is_usual = 2 * sum(counts[x] for x in recurring) > sum(counts[x] for x in joined)
    if separator is _SPACE:
        if is_usual and _are_spaced_tags(list(parts.values())):
            return joined
        return found if len(found) >= _FEWEST_SPACED else set()
    if "|" in separator.pattern and (found or recurring or alone & _all(parts, joined)):
        return joined
    return joined if is_usual and not all(map(_DECIMAL.fullmatch, joined)) else found


def _are_spaced_tags(labels: list[list[str]]) -> bool:
    """Names such as "ace of spades" share words too, but are seldom another name and one word."""
    sets = set(map(frozenset, labels))
    words = frozenset().union(*sets)
    are_marks = len(set(map(len, labels))) == 1 and {"0", "1"} <= words <= {"0", "1", "-1"}
    grown = sum(any(its - {word} in sets for word in its) for its in sets)
    return are_marks or (len(sets) > len(words) and grown >= max(len(sets) / 3, _FEWEST_SPACED))


def _all(parts: dict[str, list[str]], labels: set[str]) -> set[str]:
    return {word for label in labels for word in parts[label]}


def _parts(labels: Iterable[str], separator: re.Pattern[str]) -> dict[str, list[str]]:
    return {label: [*filter(None, separator.split(label.strip()))] for label in labels}


def _recurring(labels: Iterable[str], separator: re.Pattern[str]) -> set[str]:
    """The joined labels of which every part is in another label too."""
    parts = _parts(labels, separator)
    uses = Counter(word for words in {*map(tuple, parts.values())} for word in set(words))
    return {
        x for x, words in parts.items() if len(words) > 1 and min(map(uses.__getitem__, words)) > 1
    }


def _joined_spelling(counts: Counter[str], usual: re.Pattern[str]) -> Spelling:
    joiners = Counter(joiner for cell in counts.elements() for joiner in usual.findall(cell))
    known = frozenset(word for words in _parts(counts, usual).values() for word in words)
    others = [separator for separator in _SEPARATORS if separator is not usual]
    return Spelling(joiners.most_common(1)[0][0], (usual, *others), known)


def _as_list(cell: str) -> tuple[tuple[str, str], list[str], str | None] | None:
    """Its brackets, its items as they are written, and what joins them."""
    if not cell.endswith(("]", "}", ")")):
        return None
    if not (match := next(filter(None, (pattern.fullmatch(cell) for pattern in _LISTS)), None)):
        return None
    start, inside, end = match.groups()
    bare = re.sub(_QUOTED, "x", inside)
    if start == "{" and ":" in bare:
        return None
    item = (
        r"[^,\s][^,]*" if "," in bare or not re.search(r"""["']|^[-\d.\s]*$""", inside) else r"\S+"
    )
    items = [text.strip() for text in re.findall(f"{_QUOTED}|{item}", inside)]
    joiner = re.search(r", ?(?=\s*\S)", bare)
    return (start, end), items, (joiner[0] if joiner else " ") if len(items) > 1 else None


def _unquoted(item: str) -> str:
    if len(item) < 2 or item[0] != item[-1] or item[0] not in "\"'":
        return item
    try:
        return (json.loads if item[0] == '"' else ast.literal_eval)(item).strip()
    except (ValueError, SyntaxError):
        return item[1:-1].strip()


def _list_spelling(
    lists: dict[str, tuple[tuple[str, str], list[str], str | None]], counts: Counter[str]
) -> Spelling:
    def commonest(values: Iterable[Any], otherwise: Any) -> Any:
        return next(iter(Counter(values).most_common(1)), (otherwise,))[0]

    filled = [found for found in lists.values() if found[1]]
    items = [item for _, its, _ in filled for item in its]
    return Spelling(
        commonest((joiner for *_, joiner in filled if joiner), ", "),
        brackets=commonest((brackets for brackets, *_ in filled), ("[", "]")),
        quote=commonest((item[0] if item[0] in "\"'" else "" for item in items), '"'),
        is_ascii=all(map(str.isascii, items)),
        has_bare_words=len(lists) < len(counts),
    )
