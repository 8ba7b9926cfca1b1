"""XML whose elements know where they lie, so that an edit leaves every other byte alone."""

import re
from collections.abc import Mapping
from typing import NoReturn, cast
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat
from xml.sax.saxutils import escape

DEEPEST = 100
_START_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_ATTRIBUTE = re.compile(rb"""([^\s=<]+)\s*=\s*("[^"]*"|'[^']*')""")
_WIDE = {
    b"\xff\xfe": "utf-16-le",
    b"<\0": "utf-16-le",
    b"\xfe\xff": "utf-16-be",
    b"\0<": "utf-16-be",
}


class Located(Element):
    start: int  # of its start tag
    closing: int  # of its end tag


def escaped(text: object) -> str:
    return escape(str(text), {'"': "&quot;"})


class Document:
    """Raises a ValueError for XML that is malformed, declares entities or is nested too deeply."""

    def __init__(self, content: bytes) -> None:
        self.codec = _WIDE.get(content[:2])
        # Edits are made where ASCII is itself, and the file then gets its own encoding back.
        self.content = content.decode(self.codec).encode() if self.codec else content
        self.splices: list[tuple[int, int, bytes]] = []
        parser = expat.ParserCreate("utf-8" if self.codec else None)
        builder, opened = TreeBuilder(element_factory=Located), list[Located]()

        def start(tag: str, attributes: dict[str, str]) -> None:
            if len(opened) == DEEPEST:
                raise ValueError(f"its elements are nested over {DEEPEST} deep")
            opened.append(cast(Located, builder.start(tag, attributes)))
            opened[-1].start = parser.CurrentByteIndex

        def end(tag: str) -> None:
            opened.pop().closing = parser.CurrentByteIndex
            builder.end(tag)

        def refuse_entities(*_: object) -> NoReturn:
            raise ValueError("it declares entities")

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler, parser.buffer_text = builder.data, True
        parser.EntityDeclHandler = refuse_entities
        try:
            parser.Parse(self.content, True)
        except (expat.ExpatError, LookupError) as error:
            raise ValueError(str(error)) from error
        self.root = builder.close()

    def _bounds(self, element: Element) -> tuple[int, int, int]:
        """Where it starts, where its start tag ends, and where it ends."""
        start, closing = cast(Located, element).start, cast(Located, element).closing
        opened = _START_TAG.match(self.content, start).end()  # type: ignore[union-attr]
        is_empty = self.content[opened - 2 : opened] == b"/>"
        return start, opened, opened if is_empty else self.content.index(b">", closing) + 1

    def _splice(self, start: int, end: int, text: str) -> None:
        self.splices.append((start, end, text.encode("ascii", "xmlcharrefreplace")))

    def _after_last_text(self, at: int) -> int:
        while self.content[at - 1 : at].isspace():
            at -= 1
        return at

    def remove(self, element: Element) -> None:
        start, _, end = self._bounds(element)
        self._splice(self._after_last_text(start), end, "")

    def replace(self, element: Element, xml: str) -> None:
        start, _, end = self._bounds(element)
        self._splice(start, end, xml)

    def set_text(self, element: Element, text: object) -> None:
        _, opened, end = self._bounds(element)
        if opened == end:
            self._splice(opened - 2, end, f">{escaped(text)}</{element.tag}>")
        else:
            self._splice(opened, cast(Located, element).closing, escaped(text))

    def set_attributes(self, element: Element, values: Mapping[str, object]) -> None:
        start, opened, _ = self._bounds(element)
        spans = {m[1]: m.span(2) for m in _ATTRIBUTE.finditer(self.content, start, opened)}
        last = max((end for _, end in spans.values()), default=start + 1 + len(element.tag))
        for name, value in values.items():
            if span := spans.get(name.encode()):
                self._splice(*span, f'"{escaped(value)}"')
            else:
                self._splice(last, last, f' {name}="{escaped(value)}"')

    def append(self, element: Element, children: list[str]) -> None:
        """Add children, given as XML, and indented as its last one is."""
        if not children:
            return
        _, opened, end = self._bounds(element)
        if opened == end:
            self._splice(opened - 2, end, f">{''.join(children)}</{element.tag}>")
            return
        last = cast(Located, element[-1]).start if len(element) else opened
        indent = self.content[self._after_last_text(last) : last].decode()
        at = self._after_last_text(cast(Located, element).closing)
        self._splice(at, at, "".join(indent + child for child in children))

    def edited(self) -> bytes:
        parts, at = [], 0
        for start, end, text in sorted(self.splices, key=lambda splice: splice[:2]):
            parts += [self.content[at:start], text]
            at = end
        content = b"".join([*parts, self.content[at:]])
        return content.decode().encode(self.codec) if self.codec else content
