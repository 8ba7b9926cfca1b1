"""A review in progress: its decisions file, and the ranking that the page shows."""

import filecmp
import shutil
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import numpy as np

from ghost.decisions.pixel_hashes import Finder
from ghost.decisions.reading import read_decisions, write_decisions
from ghost.errors import GhostError
from ghost.log import log
from ghost.presentation.html import decision_rows, render
from ghost.presentation.overview import overview
from ghost.presentation.pictures import typical_count
from ghost.presentation.table import PageTable
from ghost.results import layout
from ghost.results.extended import extended
from ghost.results.judged import judge_with
from ghost.results.readers import Outcomes, beside_store, read_audit, read_result, taken_decisions
from ghost.results.store import Store

Change = tuple[str, str | None, str]  # an id, an action or None to undecide, and a label
GHOST_COLUMNS = 10  # the audit table's first, which no decision changes


class ReviewSession:
    def __init__(self, folder: Path, file: Path) -> None:
        self.labelled, self.file, self.lock = Store.open(folder), file, Lock()
        self.store, (self.audit, self.notes) = extended(self.labelled), read_audit(self.labelled)
        self.twins = read_result(self.labelled, layout.TWINS)[0]
        self.earlier, self.row_of = taken_decisions(self.labelled), Finder(self.store).row_of
        self.outcomes, self.version, self.ranked_from = dict(self.earlier), 0, 0
        self.file_state: tuple[int, int] | None = None
        self._follow_file()
        self._show(PageTable.of(self.labelled, self.audit, self.twins))

    def _show(self, page: PageTable) -> None:
        data = page.packed(np.arange(len(self.store)))
        data |= {"pictures": {}, "scenes": {}, "typical": page.typical(typical_count(0))}
        self.shown = (
            page,
            data | {"earlier": decision_rows(self.store, self.earlier)},
            overview(page),
        )

    def html(self) -> str:
        with self.lock:
            self._follow_file()
            served = self._state() | {"file": str(self.file), "rankedFrom": self.ranked_from}
        page, data, facts = self.shown
        return render(
            page, self.notes, data | {"served": served}, facts | {"carried": facts["totals"]}
        )

    def decide(self, changes: list[Change], version: int) -> dict[str, Any]:
        """On disk when this returns. A page that missed others' decisions gets them all."""
        with self.lock:
            self._follow_file()
            outcomes = dict(self.outcomes)
            for change in changes:
                self._take(outcomes, *change)
            write_decisions(self.file, self.store, outcomes)
            is_behind, self.version = version != self.version, self.version + 1
            self.outcomes, self.file_state = outcomes, self._file_state()
            return self._state() if is_behind else {"version": self.version}

    def rank_again(self) -> None:
        """The result folder stays as the audit left it."""
        with self.lock:
            outcomes = dict(self.outcomes)
        ghosts = self.audit.select(range(GHOST_COLUMNS))
        table = judge_with(self.labelled, ghosts, self.audit["flaws"], outcomes).table
        self._show(PageTable.of(self.labelled, beside_store(table, self.labelled), self.twins))
        self.ranked_from = len(outcomes)

    def _take(self, outcomes: Outcomes, image: str, action: str | None, label: str) -> None:
        if (row := self.row_of.get(image)) is None:
            raise GhostError(f"this audit has no id {image!r}")
        if action == "relabel" and label not in self.store.classes:
            raise GhostError(f"this audit has no class {label!r}")
        outcomes.pop(row, None)
        if action:
            given = self.store.index["label"][row].as_py()
            outcomes[row] = {"keep": given, "relabel": label, "drop": None}[action]
        elif row in self.earlier:
            outcomes[row] = self.earlier[row]

    def _state(self) -> dict[str, Any]:
        return {"version": self.version, "decisions": decision_rows(self.store, self.outcomes)}

    def _file_state(self) -> tuple[int, int] | None:
        found = self.file.stat() if self.file.exists() else None
        return (found.st_mtime_ns, found.st_size) if found else None

    def _follow_file(self) -> None:
        """Take in what somebody else wrote there, and keep a copy if ours would lose any of it."""
        if (state := self._file_state()) in (None, self.file_state):
            return
        decided = read_decisions(self.store, [self.file])
        with TemporaryDirectory() as scratch:
            write_decisions(ours := Path(scratch, "ours.csv"), self.store, decided.outcomes)
            is_ours = filecmp.cmp(ours, self.file, shallow=False)
        if not is_ours:
            self._keep_a_copy()
        for remark in decided.remarks:
            log.info(remark)
        self.outcomes, self.file_state = self.earlier | decided.outcomes, state
        self.version += 1

    def _keep_a_copy(self) -> None:
        for number in count(1):
            copy = self.file.with_stem(f"{self.file.stem}.before-{number}")
            if not copy.exists():
                shutil.copyfile(self.file, copy)
                log.info(f"{self.file} will be rewritten; {copy.name} has it as it is")
            if filecmp.cmp(copy, self.file, shallow=False):
                return
