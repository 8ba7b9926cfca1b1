"""The splits that a table gives without a column of their names: by flags, or by its own name."""

import posixpath
import re
from dataclasses import dataclass

from ghost.dataset.columns import NO_SPLIT, WORD, split_in_cell, split_named
from ghost.files.csv_in import Sheet, column_key

_LIST_WORDS = re.compile("(list|image|img|file|id|name|path|set|split|label)s?")
_MEANINGS = {
    **dict.fromkeys(("0", "0.0", "false", "no"), False),
    **dict.fromkeys(("1", "1.0", "true", "yes"), True),
}


@dataclass(frozen=True)
class SplitFlags:
    """Columns such as fastai's `is_valid`, which mark the rows of one split each."""

    columns: dict[str, str]  # by split
    spellings: dict[bool, str]
    splits: list[str]  # of each row

    @classmethod
    def of(cls, sheet: Sheet) -> "SplitFlags | None":
        """None if the sheet has no such column."""
        columns, marks, spellings = {}, {}, dict[bool, str]()
        for name in sheet.header:
            key = column_key(name)
            split = split_named(key[2:].removesuffix("image")) if key.startswith("is") else None
            if split is None or sheet.header.count(name) > 1:
                continue
            cells = sheet.column(name)
            meanings = {cell: _MEANINGS.get(cell.strip().lower()) for cell in set(cells)}
            is_marked = [bool(meanings[cell]) for cell in cells]
            # A flag `is_valid` that most rows have says that they are sound.
            is_quality = key == "isvalid" and 2 * sum(is_marked) > len(cells)
            if set(meanings.values()) == {False, True} and not is_quality:
                columns[split], marks[split] = name, is_marked
                spellings |= {bool(meaning): cell for cell, meaning in meanings.items()}
        if not columns:
            return None
        rest = next((split for split in ("train", "test", "val") if split not in marks), NO_SPLIT)
        splits = [
            next((s for s in ("test", "val", "train") if s in marks and marks[s][row]), rest)
            for row in range(len(sheet.rows))
        ]
        return cls(columns, spellings, splits)

    def cells(self, split: str) -> dict[str, str]:
        """The flags of a row in this split. A lone flag for held-out rows stands for all such."""
        if split != "train" and split not in self.columns:
            split = "val" if split == "test" else "test"
        return {name: self.spellings[own == split] for own, name in self.columns.items()}


def split_of_list(file: str) -> str | None:
    """The split that a list such as `meta/test.txt` holds; None for `train_val.txt`."""
    return split_in_cell(posixpath.splitext(posixpath.basename(file))[0])


def is_plain_list(file: str) -> bool:
    """Whether its name says no more than a split: `test_list.txt`, but not `test_errors.txt`."""
    words = WORD.findall(posixpath.splitext(posixpath.basename(file))[0])
    return all(split_named(word) or _LIST_WORDS.fullmatch(word.lower()) for word in words)
