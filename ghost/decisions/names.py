"""Recognises ids and class names after a spreadsheet has saved them again."""

import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property
from pathlib import PurePosixPath

from ghost.dataset.classes import loose_name
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.files.csv_out import unguard

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]{1,3})?")


def _key(text: str) -> str | Decimal:
    """The same for '007' and '7', '1.50' and '1,5', 'true' and 'TRUE'."""
    name = loose_name(text).lstrip("'").replace("\\", "/")
    return Decimal(name.replace(",", ".")) if _NUMBER.fullmatch(name) else name


class Names:
    """The ids or the classes of an audit."""

    def __init__(self, kind: str, names: Iterable[str]) -> None:
        self.kind = kind
        self.names = dict.fromkeys(names)

    @cached_property
    def _by_key(self) -> dict[str | Decimal, list[str]]:
        groups = defaultdict(list)
        for name in self.names:
            groups[_key(name)].append(name)
        return dict(groups)

    def candidates(self, cell: str) -> list[str]:
        for spelling in (unguard(cell), cell):
            if spelling in self.names:
                return [spelling]
        return self._by_key.get(_key(cell), [])

    def same_number(self, name: str) -> list[str]:
        """The other names that a spreadsheet would turn into this one."""
        key = _key(name)
        if not isinstance(key, Decimal) or name != f"{key.normalize():f}":
            return []
        return [other for other in self._by_key[key] if other != name]

    def find(self, cell: str, where: str) -> str:
        found = self.candidates(cell)
        if len(found) == 1:
            return found[0]
        if found:
            raise GhostError(
                f"{where}: the {self.kind} {cell!r} could be any of {quoted(found)}; write it "
                "exactly, in a column formatted as text"
            )
        close = (
            self._same_file(cell) if self.kind == "id" else get_close_matches(cell, self.names, 1)
        )
        hint = f"did you mean {quoted(close, 5)}?" if close else f"it has {quoted(self.names, 5)}"
        raise GhostError(f"{where}: this audit has no {self.kind} {cell!r}; {hint}")

    def _same_file(self, cell: str) -> list[str]:
        """Never a name that is merely close, which is another image's."""

        def stem(name: str) -> str:
            return PurePosixPath(loose_name(name).replace("\\", "/")).stem

        wanted = stem(cell)
        return [name for name in self.names if wanted in name.casefold() and stem(name) == wanted]
