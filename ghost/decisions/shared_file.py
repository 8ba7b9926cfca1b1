"""A decisions file that several reviewers change at once, and that may be edited by hand."""

import filecmp
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import Any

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
from ghost.decisions.lines import COLUMNS
from ghost.decisions.pixel_hashes import Finder, pixel_hashes_of
from ghost.decisions.proposal_lines import choice_of, chosen, proposal_cells, proposal_choices
from ghost.decisions.proposal_reading import ProposalReader
from ghost.decisions.reading import choices_of, read_decisions, write_decisions
from ghost.decisions.tag_labels import label_names, require_fitting_label
from ghost.errors import GhostError
from ghost.log import log
from ghost.results.proposal_decisions import MOVABLE, OnProposals, ProposalDecision
from ghost.results.readers import Outcomes
from ghost.results.store import Store


class SharedFile:
    """The file says what is decided, and its history says by whom. Callers hold a lock."""

    def __init__(
        self,
        store: Store,
        path: Path,
        earlier: Outcomes,
        earlier_on_proposals: OnProposals | None = None,
    ) -> None:
        self.store, self.path, self.history = store, path, history_beside(path)
        self._row_of, self._labels = Finder(store).row_of, store.index["label"].to_pylist()
        self._proposals, self._earlier = ProposalReader(store), earlier_on_proposals or {}
        # The ledger has only the choices. These are the whole decisions, as last made.
        self._decisions: OnProposals = dict(self._earlier)
        self.ledger = Ledger(self._choices(earlier, self._earlier))
        history = list(read_history(self.history))
        rows = [entry for entry in history if entry.id in self._row_of]
        states = dict(zip((e.id for e in rows), self._row_states(rows), strict=True))
        self.ledger.enter(
            entry
            for entry in history
            if entry.fault is not None
            or states.get(entry.id) == ImageState(entry.old_label, entry.picture)
        )
        self._seen: tuple[int, int] | None = None
        if not path.exists():
            self._take_from_file({})
        self.follow()

    def outcomes(self, pending: list[Entry] | None = None) -> Outcomes:
        """Return what is decided, by row."""
        outcomes: Outcomes = {}
        for name, (action, label, *_) in self.ledger.choices(pending or ()).items():
            if (row := self._row_of.get(name)) is not None:
                outcomes[row] = {"keep": self._labels[row], "relabel": label, "drop": None}[action]
        return outcomes

    def on_proposals(self) -> OnProposals:
        """Return what is decided on proposals, by id."""
        return {n: self._decisions[n] for n in self.ledger.choices() if n not in self._row_of}

    def change(self, changes: list[Change], by: str) -> None:
        """Take or refuse each change. Both files have the result when this returns."""
        self.follow()
        checked = [self._checked(change) for change in changes]
        if not (entries := self._judged(checked, by)):
            return
        made = {change.stamp: decision for change, decision in checked}
        decisions = dict(self._decisions)
        for entry in entries:
            if entry.taken and (decision := made[entry.stamp] or self._earlier.get(entry.id)):
                decisions[entry.id] = decision
        standing = {n: decisions[n] for n in self.ledger.choices(entries) if n not in self._row_of}
        write_decisions(self.path, self.store, self.outcomes(entries), standing)
        written, self._decisions = self._file_state(), decisions
        self._record(entries)
        self._seen = written

    def follow(self) -> None:
        """Take in what somebody else wrote there, and keep a copy if ours would lose any of it."""
        if (state := self._file_state()) in (None, self._seen):
            return
        decided = read_decisions(self.store, [self.path], earlier=self._earlier.values())
        with TemporaryDirectory() as scratch:
            ours = Path(scratch, "ours.csv")
            write_decisions(ours, self.store, decided.outcomes, decided.on_proposals)
            is_ours = filecmp.cmp(ours, self.path, shallow=False)
        if not is_ours:
            self._keep_a_copy()
        for remark in decided.remarks:
            log.info(remark)
        self._decisions |= self._earlier | decided.on_proposals
        self._take_from_file(self._choices(decided.outcomes, decided.on_proposals))
        self._seen = state

    def know(self, decisions: OnProposals) -> None:
        """Let changes name these decisions of a loaded file, which may be on no proposal."""
        self._decisions = decisions | self._decisions

    def _choices(self, outcomes: Outcomes, on_proposals: OnProposals) -> dict[str, Choice]:
        return {**choices_of(self.store, outcomes), **proposal_choices(self.store, on_proposals)}

    def _take_from_file(self, found: dict[str, Choice]) -> None:
        changes, standing = [], self.ledger.standing
        for name in dict.fromkeys([*standing, *found]):
            if found.get(name, self.ledger.earlier.get(name)) != self.ledger.choice(name):
                replaces = standing[name].stamp if name in standing else ""
                cells = {"id": name, "stamp": f".{token_hex(8)}", "replaces": replaces}
                change = Change.model_validate(cells | _fields(found.get(name)))
                changes.append((change, self._decisions.get(name) if name in found else None))
        if changes:
            self._record(self._judged(changes, self.path.name))

    def _checked(self, change: Change) -> tuple[Change, ProposalDecision | None]:
        """The change as the file would give it back, and its whole decision on a proposal."""
        if change.id in self._row_of:
            self._check_row(change)
            return change, None
        proposed = self._proposals.places.proposed(change.id)
        if (fault := proposed or self._decisions.get(change.id)) is None:
            raise GhostError(f"this audit has no id {change.id!r}")
        if change.action is None:
            return change, None
        if change.action not in ("accept", "reject"):
            raise GhostError(f"{change.id!r} is a proposal, which is accepted or rejected")
        if change.box and fault.kind not in MOVABLE:
            raise GhostError(f"{change.id!r} has no box that could be moved")
        decision = chosen(fault, change.action, change.label, change.box)
        self._proposals.check(decision, change.id)
        return change.model_copy(update=_fields(choice_of(decision, proposed))), decision

    def _check_row(self, change: Change) -> None:
        label = self._labels[self._row_of[change.id]]
        if change.action in ("accept", "reject") or change.box:
            raise GhostError(f"{change.id!r} is no proposal, so it is kept, relabelled or dropped")
        if change.action == "relabel" and change.label not in self.store.classes:
            if label_names(self.store).candidates(change.label) != [change.label]:
                raise GhostError(f"this audit has no class {change.label!r}")
            require_fitting_label(self.store, change.label, label, change.id)
        if change.action == "relabel" and change.label == label:
            raise GhostError(f"{change.id!r} is labelled {label!r} already")

    def _judged(self, made: list[tuple[Change, ProposalDecision | None]], by: str) -> list[Entry]:
        of_rows = iter(self._row_states([c for c, _ in made if c.id in self._row_of]))
        of_proposals = iter(proposal_cells(self.store, [d for _, d in made if d]).to_pylist())
        states = []
        for change, decision in made:
            if change.id in self._row_of:
                states.append(next(of_rows))
                continue
            cells = next(of_proposals) if decision else {}
            fault = {name: cell for name, cell in cells.items() if cell and name not in COLUMNS}
            states.append(ImageState(cells.get("old_label", ""), cells.get("picture", ""), fault))
        return self.ledger.judge(zip((change for change, _ in made), states, strict=True), by)

    def _record(self, entries: list[Entry]) -> None:
        append_history(self.history, entries)
        self.ledger.enter(entries)

    def _row_states(self, changes: Sequence[Change]) -> list[ImageState]:
        rows = [self._row_of[change.id] for change in changes]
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


def _fields(choice: Choice | None) -> dict[str, Any]:
    """Those of a `Change` that say what was chosen."""
    action, label, *box = choice or (None, "")
    return {"action": action, "label": label, "box": box[0] if box else None}
