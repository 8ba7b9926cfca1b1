"""JSON as text: an edit leaves every other byte alone, and a huge file is never parsed whole.

The text is the file's bytes taken as Latin-1. It then costs one byte a character whatever the
file holds, and encodes back to the same bytes. `value_of` gives a part's true value.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

Span = tuple[int, int]
_GAP = re.compile(r"(?:\xef\xbb\xbf)?[ \t\r\n]*")
_COMMA = re.compile(r"[ \t\r\n]*,[ \t\r\n]*")
value_at = json.JSONDecoder().raw_decode


def text_of(content: bytes) -> str:
    if b"\0" in content[:4]:
        raise ValueError("it is not UTF-8 text")
    return content.decode("latin-1")


def bytes_of(text: str) -> bytes:
    return text.encode("latin-1")


def value_of(text: str) -> Any:
    return json.loads(bytes_of(text))


def _skip(text: str, at: int, signs: str) -> tuple[str, int]:
    """The next sign, which must be one of these, and where the text goes on after it."""
    at = _GAP.match(text, at).end()  # type: ignore[union-attr]
    if not text[at : at + 1] or text[at] not in signs:
        raise ValueError(f"expected one of {signs} at character {at:,}")
    return text[at], _GAP.match(text, at + 1).end()  # type: ignore[union-attr]


def walk(text: str, at: int, brackets: str, visit: Callable[[Any, int], int]) -> int:
    """Visit an object or an array, and return where it ends.

    `visit` gets each key or position, and where its value starts; it says where that ends.
    """
    at, place = _skip(text, at, brackets[0])[1], 0
    if text[at : at + 1] == brackets[1]:
        return at + 1
    while True:
        key = place
        if brackets == "{}":
            key, at = value_at(text, at)
            at = _skip(text, at, ":")[1]
        end = visit(key, at)
        if not (comma := _COMMA.match(text, end)):
            return text.index(_skip(text, end, f",{brackets[1]}")[0], end) + 1
        at, place = comma.end(), place + 1


class Array:
    """Where an array and each of its items lie in a text."""

    def __init__(self, text: str, start: int) -> None:
        self.text, self.items = text, list[Span]()
        self.span = start, walk(text, start, "[]", self._note)

    def _note(self, _: int, start: int) -> int:
        self.items.append((start, end := value_at(self.text, start)[1]))
        return end

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, place: int) -> str:
        return self.text[slice(*self.items[place])]

    def __iter__(self) -> Iterator[str]:
        return (self.text[start:end] for start, end in self.items)

    def holding(self, items: Sequence[str]) -> str:
        """The array with these items, laid out as it was."""
        if not self.items or not items:
            return f"[{', '.join(items)}]"
        opening = self.text[self.span[0] : self.items[0][0]]
        gap = self.text[self.items[0][1] : self.items[1][0]] if len(self) > 1 else f",{opening[1:]}"
        return opening + gap.join(items) + self.text[self.items[-1][1] : self.span[1]]


class Members:
    """Where the values of an object lie. The arrays among them are gone through item by item."""

    def __init__(self, text: str) -> None:
        self.text, self.spans, self.arrays = text, dict[str, Span](), dict[str, Array]()
        self.end = walk(text, 0, "{}", self._note)

    def _note(self, key: str, start: int) -> int:
        if self.text.startswith("[", start):
            self.arrays[key] = Array(self.text, start)
            self.spans[key] = self.arrays[key].span
        else:
            self.spans[key] = start, value_at(self.text, start)[1]
        return self.spans[key][1]

    def replaced(self, texts: Mapping[str, str]) -> str:
        """The object with these values, as JSON text. New keys come last."""
        last = max((end for _, end in self.spans.values()), default=self.end - 1)
        parts, at = [], 0
        for key in sorted(texts.keys() & self.spans.keys(), key=self.spans.__getitem__):
            parts += [self.text[at : self.spans[key][0]], texts[key]]
            at = self.spans[key][1]
        more = [f", {json.dumps(key)}: {texts[key]}" for key in texts if key not in self.spans]
        return "".join([*parts, self.text[at:last], *more, self.text[last:]])


def with_values(text: str, values: Mapping[str, Any]) -> str:
    """An object's text, with these values in place of its own."""
    if not values:
        return text
    return Members(text).replaced({key: json.dumps(value) for key, value in values.items()})
