"""Columns such as `label_id` or `class_name`, which say an image's label another way."""

import re
from collections.abc import Callable, Iterable

from ghost.files.csv_in import column_key

_WORDS = ("label", "class", "category", "target", "cls", "wnid", "synset")
_ENDINGS = "s?(id|idx|index|name|text|str|num|number|code)?"


class Restatements:
    """They are known by their names, and by having one value for each class."""

    def __init__(
        self,
        labels: list[str],
        label_column: str | None,
        names: Iterable[str],
        cells: Callable[[str], list[str]],
    ) -> None:
        words = (*_WORDS, re.escape(column_key(label_column or "label")))
        self.columns: dict[str, dict[str, str]] = {}
        for name in names:
            if re.fullmatch(f"({'|'.join(words)}){_ENDINGS}", column_key(name)):
                rows = zip(labels, cells(name), strict=True)
                pairs = {(label, cell) for label, cell in rows if label.strip() and cell.strip()}
                if pairs and all(len({*side}) == len(pairs) for side in zip(*pairs, strict=True)):
                    self.columns[name] = dict(pairs)

    def __call__(self, label: str) -> dict[str, str]:
        """The cells that an image of this class has, by column."""
        return {name: cells[label] for name, cells in self.columns.items() if label in cells}
