"""What a file or a folder is called in another split, in the style of the set's own names."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from ghost.dataset.columns import SPLITS, WORD, split_in, split_named

_SHARD_NUMBER = re.compile(r"\d{5}-of-\d{5}")


class SplitNames:
    """It learns from existing paths, so that `valid/` or `seg_test/` is used where there is one."""

    def __init__(self, paths: Iterable[str], word_for_val: str = "val") -> None:
        self.word_for_val = word_for_val
        self.children: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for parts in (path.split("/") for path in paths):
            for depth, part in enumerate(parts):
                if split := split_in(part):
                    self.children["/".join(parts[:depth]), split][part] = None

    def moved(self, path: str, split: str) -> str:
        """`path`, with each part that names a split naming this one."""
        parts: list[str] = []
        old = path.split("/")
        for at, part in enumerate(old):
            # A folder such as cones_test_1/, which holds all the splits, is not one of them.
            parent, path_so_far = "/".join(parts), "/".join(old[: at + 1])
            holds_splits = sum((path_so_far, s) in self.children for s in SPLITS) > 1 and not any(
                self.children.get((parent, s)) for s in SPLITS if s != split_in(part)
            )
            parts.append(part if holds_splits else self._part(parent, part, split))
        return "/".join(parts)

    def placed(self, path: str, split: str) -> str:
        """The same, but a file whose path names no split goes into a folder that does."""
        if split_in(path):
            return self.moved(path, split)
        folder, name = posixpath.split(path)
        return posixpath.join(folder, self._word(split), name)

    def _part(self, parent: str, part: str, split: str) -> str:
        if split_in(part) in (None, split):
            return part
        suffix = _suffix(part)
        known = [name for name in self.children.get((parent, split), ()) if _suffix(name) == suffix]
        alike = [name for name in known if _reworded(name, "") == _reworded(part, "")]
        return (alike or known or [_reworded(part, self._word(split))])[-1]

    def _word(self, split: str) -> str:
        return self.word_for_val if split == "val" else split


def only_shard(path: str) -> str:
    """The name of a new split's one shard, from that of any shard."""
    return _SHARD_NUMBER.sub("00000-of-00001", path)


def _suffix(name: str) -> str:
    return posixpath.splitext(name)[1]


def _reworded(name: str, word: str) -> str:
    found = [match for match in WORD.finditer(name) if split_named(match[0])]
    if not found:  # the whole name is the word, as in held_out
        return word
    old = found[-1]
    word = word.upper() if old[0].isupper() else word.title() if old[0].istitle() else word
    return name[: old.start()] + word + name[old.end() :]
