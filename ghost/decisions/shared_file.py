"""A decisions file that several reviewers change at once, and that may be edited by hand."""

import filecmp
import shutil
from itertools import count
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

import numpy as np

from ghost.decisions.history import (
    Change,
    Choice,
    Entry,
    ImageState,
    Ledger,
    append_history,
    history_beside,
    read_history,
)
from ghost.decisions.pixel_hashes import Finder, pixel_hashes_of
from ghost.decisions.reading import choices_of, read_decisions, write_decisions
from ghost.decisions.tag_labels import label_names, require_fitting_label
from ghost.errors import GhostError
from ghost.log import log
from ghost.results.readers import Outcomes
from ghost.results.store import Store


class SharedFile:
    """The file says what is decided, and its history says by whom. Callers hold a lock."""

    def __init__(self, store: Store, path: Path, earlier: Outcomes) -> None:
        self.store, self.path, self.history = store, path, history_beside(path)
        self._row_of, self._labels = Finder(store).row_of, store.index["label"].to_pylist()
        self.ledger = Ledger(choices_of(store, earlier))
        entries = [entry for entry in read_history(self.history) if entry.id in self._row_of]
        states = self._states([entry.id for entry in entries])
        self.ledger.enter(
            entry
            for entry, state in zip(entries, states, strict=True)
            if (entry.old_label, entry.picture) == state
        )
        self._seen: tuple[int, int] | None = None
        if not path.exists():
            self._take_from_file({})
        self.follow()

    def outcomes(self, pending: list[Entry] | None = None) -> Outcomes:
        """What is decided, by row."""
        outcomes: Outcomes = {}
        for image, (action, label) in self.ledger.choices(pending or ()).items():
            row = self._row_of[image]
            outcomes[row] = {"keep": self._labels[row], "relabel": label, "drop": None}[action]
        return outcomes

    def change(self, changes: list[Change], by: str) -> None:
        """Take or refuse each change. Both files have the result when this returns."""
        self.follow()
        for change in changes:
            self._check(change)
        if entries := self._judged(changes, by):
            write_decisions(self.path, self.store, self.outcomes(entries))
            written = self._file_state()
            self._record(entries)
            self._seen = written

    def follow(self) -> None:
        """Take in what somebody else wrote there, and keep a copy if ours would lose any of it."""
        if (state := self._file_state()) in (None, self._seen):
            return
        decided = read_decisions(self.store, [self.path])
        with TemporaryDirectory() as scratch:
            write_decisions(ours := Path(scratch, "ours.csv"), self.store, decided.outcomes)
            is_ours = filecmp.cmp(ours, self.path, shallow=False)
        if not is_ours:
            self._keep_a_copy()
        for remark in decided.remarks:
            log.info(remark)
        self._take_from_file(choices_of(self.store, decided.outcomes))
        self._seen = state

    def _take_from_file(self, found: dict[str, Choice]) -> None:
        changes, standing = [], self.ledger.standing
        for image in dict.fromkeys([*standing, *found]):
            if found.get(image, self.ledger.earlier.get(image)) != self.ledger.choice(image):
                action, label = found.get(image, (None, ""))
                replaces = standing[image].stamp if image in standing else ""
                cells = {"id": image, "action": action, "label": label, "replaces": replaces}
                changes.append(Change.model_validate(cells | {"stamp": f".{token_hex(8)}"}))
        if changes:
            self._record(self._judged(changes, self.path.name))

    def _check(self, change: Change) -> None:
        if change.id not in self._row_of:
            raise GhostError(f"this audit has no id {change.id!r}")
        label = self._labels[self._row_of[change.id]]
        if change.action == "relabel" and change.label not in self.store.classes:
            if label_names(self.store).candidates(change.label) != [change.label]:
                raise GhostError(f"this audit has no class {change.label!r}")
            require_fitting_label(self.store, change.label, label, change.id)
        if change.action == "relabel" and change.label == label:
            raise GhostError(f"{change.id!r} is labelled {label!r} already")

    def _judged(self, changes: list[Change], by: str) -> list[Entry]:
        states = self._states([change.id for change in changes])
        return self.ledger.judge(zip(changes, states, strict=True), by)

    def _record(self, entries: list[Entry]) -> None:
        append_history(self.history, entries)
        self.ledger.enter(entries)

    def _states(self, ids: list[str]) -> list[ImageState]:
        rows = [self._row_of[image] for image in ids]
        hashes = pixel_hashes_of(self.store, np.array(rows)) if rows else []
        return [*map(ImageState, (self._labels[row] for row in rows), hashes)]

    def _file_state(self) -> tuple[int, int] | None:
        found = self.path.stat() if self.path.exists() else None
        return (found.st_mtime_ns, found.st_size) if found else None

    def _keep_a_copy(self) -> None:
        for number in count(1):
            copy = self.path.with_stem(f"{self.path.stem}.before-{number}")
            if not copy.exists():
                shutil.copyfile(self.path, copy)
                log.info(f"{self.path} will be rewritten; {copy.name} has it as it is")
            if filecmp.cmp(copy, self.path, shallow=False):
                return
