"""Who decided what and when: a file that is only appended to, and the state that follows from it.

Each change has a stamp, `<reviewer>.<random>`, and names the stamp of the decision that it
replaces. It is refused if another decision stands. Either way it remains its reviewer's opinion,
and a clash is an opinion that differs from what stands.
"""

import os
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, FiniteFloat, ValidationError

from ghost.errors import GhostError
from ghost.images.crops import Rectangle

Action = Literal["keep", "relabel", "drop", "accept", "reject"]
# An action, and the new class if there is one. A proposal's box follows if it was moved.
Choice = tuple[str, str] | tuple[str, str, Rectangle]


class Change(BaseModel):
    """With no action, it makes the image undecided, or withdraws the reviewer's opinion."""

    id: str
    action: Action | None
    label: str
    stamp: str
    replaces: str
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None

    @property
    def choice(self) -> Choice | None:
        if self.action is None:
            return None
        return (self.action, self.label, self.box) if self.box else (self.action, self.label)

    @property
    def reviewer(self) -> str:
        """Empty for a change that was found in the decisions file."""
        return self.stamp.partition(".")[0]


class Entry(Change):
    """A line of the history."""

    time: str
    by: str
    taken: bool
    old_label: str
    picture: str
    fault: dict[str, str] | None = None


class ImageState(NamedTuple):
    """What a change was about, since an id may name another image after a later audit."""

    old_label: str
    picture: str
    fault: dict[str, str] | None = None  # of a proposal: the cells that say what and where it is


def history_beside(decisions: Path) -> Path:
    return decisions.with_suffix(".history.jsonl")


def read_history(path: Path) -> Iterator[Entry]:
    """Each whole line. A kill may have cut one short, and that change was never confirmed."""
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValidationError):
            yield Entry.model_validate_json(line)


def append_history(path: Path, entries: list[Entry]) -> None:
    """The entries are on disk when this returns."""
    try:
        with path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            if file.read() not in (b"", b"\n"):
                file.write(b"\n")
            lines = (entry.model_dump_json(exclude_defaults=True) for entry in entries)
            file.writelines(f"{line}\n".encode() for line in lines)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise GhostError(f"cannot write {path}: {error.strerror}") from error


class Ledger:
    """The decisions that stand, by id, over the `earlier` ones that the audit was run with."""

    def __init__(self, earlier: Mapping[str, Choice]) -> None:
        self.earlier = earlier
        self.standing: dict[str, Entry] = {}
        self.clashes: dict[str, dict[str, Choice]] = defaultdict(dict)  # by reviewer, then by id
        self.changed: list[str] = []  # the id of each entry that was taken
        self._opinions: dict[str, dict[str, Choice]] = defaultdict(dict)  # by id, then by reviewer
        self._stamps: set[str] = set()

    def choice(self, image: str) -> Choice | None:
        return self.standing[image].choice if image in self.standing else self.earlier.get(image)

    def choices(self, pending: Iterable[Entry] = ()) -> dict[str, Choice]:
        """All that stands, oldest first, once the `pending` entries are entered."""
        standing = dict(self.standing)
        for entry in pending:
            _stand(standing, entry)
        return {**self.earlier, **{i: e.choice for i, e in standing.items() if e.choice}}

    def judge(self, changes: Iterable[tuple[Change, ImageState]], by: str) -> list[Entry]:
        """An entry for each change that is new. Nothing is entered yet."""
        time, entries = datetime.now(UTC).isoformat(timespec="seconds"), []
        standing = ChainMap({}, self.standing)
        for change, state in changes:
            if change.stamp in self._stamps:
                continue  # sent again, since its answer was lost
            held = standing.get(change.id)
            taken = (
                held is None
                or held.action is None
                or held.stamp == change.replaces
                # A kill came between the decisions file and the history.
                or (not held.reviewer and held.choice == change.choice)
            )
            entries.append(Entry(**dict(change), **state._asdict(), time=time, by=by, taken=taken))
            if taken:
                standing[change.id] = entries[-1]
        return entries

    def enter(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self._stamps.add(entry.stamp)
            _stand(self.standing, entry)
            if entry.taken:
                self.changed.append(entry.id)
            opinions = self._opinions[entry.id]
            opinions.pop(entry.reviewer, None)
            if entry.reviewer and entry.choice:
                opinions[entry.reviewer] = entry.choice
            for reviewer in (entry.reviewer, *opinions):
                self.clashes[reviewer].pop(entry.id, None)
                if opinions.get(reviewer) not in (None, self.choice(entry.id)):
                    self.clashes[reviewer][entry.id] = opinions[reviewer]


def _stand(standing: dict[str, Entry], entry: Entry) -> None:
    if entry.taken:
        standing.pop(entry.id, None)
        if entry.action:
            standing[entry.id] = entry
