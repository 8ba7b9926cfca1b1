"""Reading decisions files, from one reviewer or several, and writing one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.decisions.names import Names
from ghost.decisions.pixel_hashes import Finder, pixel_hashes_of
from ghost.decisions.tools.answers import Line, is_from_a_tool, tool_lines
from ghost.errors import GhostError
from ghost.files.csv_in import quoted, read_sheet
from ghost.files.csv_out import unguard, write_csv
from ghost.progress import counted
from ghost.results import layout
from ghost.results.readers import Outcomes
from ghost.results.store import Store

COLUMNS = ("id", "action", "label", "old_label", "picture")
CONFLICTS = pa.schema((name, pa.string()) for name in ("id", "file", "action", "label"))


@dataclass
class Decided:
    outcomes: Outcomes = field(default_factory=dict)
    disputed: set[int] = field(default_factory=set)
    conflicts: pa.Table = field(default_factory=CONFLICTS.empty_table)
    remarks: list[str] = field(default_factory=list)


def action_of(outcome: str | None, label: str) -> tuple[str, str]:
    """The `action` and `label` cells."""
    if outcome is None:
        return "drop", ""
    return ("keep", "") if outcome == label else ("relabel", outcome)


def write_decisions(path: Path, store: Store, outcomes: Outcomes) -> None:
    rows = np.array(list(outcomes), np.intp)
    labels = store.index["label"].take(rows).to_pylist()
    actions = [*map(action_of, outcomes.values(), labels)]
    columns = store.index["id"].take(rows), *([a[i] for a in actions] for i in (0, 1))
    write_csv(path, pa.table([*columns, labels, pixel_hashes_of(store, rows)], names=COLUMNS))


def read_decisions(store: Store, files: Sequence[Path], carried: Path | None = None) -> Decided:
    """Where `files` disagree, the image stays undecided. Any of them beats what was `carried`."""
    decided, said = Decided(), defaultdict(list)
    if not files and not carried:
        return decided
    reader = _Reader(store, decided.remarks)
    for file in dict.fromkeys(files):
        for (row, _), outcome in reader.read(file).items():
            said[row].append((file, outcome))
    if carried and (verified := reader.read_what_fits(carried)):
        decided.outcomes = {row: label for row, label in verified.items() if row not in said}
        decided.remarks.append(
            f"{counted(len(verified), 'label')} came verified with this corrected set; "
            "--decisions none ignores that."
        )
    conflicts = []
    for row, answers in said.items():
        if len({outcome for _, outcome in answers}) == 1:
            decided.outcomes[row] = answers[0][1]
            continue
        decided.disputed.add(row)
        for file, outcome in answers:
            cells = reader.finder.ids[row], str(file), *action_of(outcome, reader.labels[row])
            conflicts.append(dict(zip(CONFLICTS.names, cells, strict=True)))
    decided.conflicts = pa.Table.from_pylist(conflicts, CONFLICTS)
    return decided


def _lines(path: Path, store: Store) -> Iterator[Line]:
    if is_from_a_tool(path):
        yield from tool_lines(path, store)
        return
    sheet = read_sheet(path, COLUMNS)
    blank, is_suspects = [""] * len(sheet.rows), sheet.find("verdict") is not None
    optional = (blank if sheet.find(name) is None else sheet.column(name) for name in COLUMNS[2:])
    for row, *cells in zip(sheet.rows, *map(sheet.column, COLUMNS[:2]), *optional, strict=True):
        line = Line(sheet.where(row), *cells)
        if line.action.strip() or not is_suspects:
            yield line


class _Reader:
    def __init__(self, store: Store, remarks: list[str]) -> None:
        self.store, self.remarks, self.finder = store, remarks, Finder(store)
        self.labels = store.index["label"].to_pylist()
        self.classes = Names("class", store.classes)

    def read(self, path: Path) -> dict[tuple[int, int], str | None]:
        """By row and annotator."""
        outcomes: dict[tuple[int, int], str | None] = {}
        first: dict[int, Line] = {}
        lost = []
        for line in _lines(path, self.store):
            if (found := self._decide(line)) is None:
                lost.append(line)
                continue
            row, outcome = found
            earlier, image = first.setdefault(row, line), self.finder.ids[row]
            lines = f"{line.where} and {earlier.where.removeprefix(f'{path}, ')}"
            if outcomes.setdefault((row, line.by), outcome) != outcome:
                raise GhostError(f"{lines} decide {image!r} differently")
            if line.picture == earlier.picture != "" and line.id != earlier.id:
                raise GhostError(f"{lines} have one picture but two ids; clear it in a copied row")
        self._report_lost(path, lost, found_any=bool(outcomes))
        for name in sorted(
            {new for (row, _), new in outcomes.items() if new and new != self.labels[row]}
        ):
            if others := self.classes.same_number(name):
                self.remarks.append(
                    f"Warning: {name!r} is taken as written; if a spreadsheet saved {path.name}, "
                    f"check that it did not stand for {quoted(others)}"
                )
        return outcomes

    def read_what_fits(self, path: Path) -> Outcomes:
        found = []
        for line in _lines(path, self.store):
            with suppress(GhostError):
                found.append(self._decide(line))
        return dict(filter(None, found))

    def _report_lost(self, path: Path, lost: list[Line], found_any: bool) -> None:
        if not found_any and any(line.action.strip().lower() != "drop" for line in lost):
            raise GhostError(
                f"{path} was made for other images: this set has none of its {len(lost):,} "
                f"pictures under the label it had, such as {lost[0].id!r}"
            )
        if lost:
            self.remarks.append(
                f"{path.name}: {counted(len(lost), 'decision')} not used, since the image is gone "
                f"or has changed, such as {lost[0].id!r}."
            )

    def _decide(self, line: Line) -> tuple[int, str | None] | None:
        """None if the decision has outlived its image."""
        action = line.action.strip().lower()
        if action not in ("keep", "relabel", "drop"):
            raise GhostError(
                f"{line.where}: the action is {action!r}, but must be keep, relabel or drop"
            )
        mark, old_label, is_marked = (
            line.picture.strip(),
            line.old_label,
            self.store.has_full_digests,
        )
        if not mark and is_marked and not self.finder.names.candidates(line.id):
            mark, old_label = self.finder.lost.get(unguard(line.id), ("", old_label))
        is_marked = is_marked and bool(mark)
        row = self.finder.marked(line.id, mark, line.where) if is_marked else self._named(line)
        if row is None:
            return None
        current = self.labels[row]
        outcome = self._outcome(action, line, current)
        if not old_label.strip() or self._is(old_label, current):
            return row, outcome
        is_done = action == "relabel" and outcome == current
        if is_marked or (is_done and not self.store.has_numbered_ids):
            return (row, outcome) if is_done or outcome is None else None
        raise GhostError(
            f"{line.where}: {line.id!r} is labelled {current!r}, but its old_label is "
            f"{old_label!r}, so this file was made for other images or is applied already"
        )

    def _named(self, line: Line) -> int:
        skipped, image = self.store.folder / layout.SKIPPED_CSV, unguard(line.id)
        is_unknown = not self.finder.names.candidates(line.id) and skipped.exists()
        if is_unknown and image in map(unguard, read_sheet(skipped).column("id")):
            raise GhostError(
                f"{line.where}: the audit left out {image!r} (see {skipped}), so it is carried "
                "over unchanged; remove this line"
            )
        return self.finder.row_of[self.finder.names.find(line.id, line.where)]

    def _is(self, cell: str, label: str) -> bool:
        named = self.classes.candidates(cell)
        return bool(named) and (label in named or label in self.classes.same_number(named[0]))

    def _outcome(self, action: str, line: Line, current: str) -> str | None:
        if action == "drop":
            return None
        if action == "relabel":
            if not line.label.strip():
                raise GhostError(f"{line.where}: relabel needs a class in the column 'label'")
            return self.classes.find(line.label, line.where)
        if self.classes.candidates(line.label) and not self._is(line.label, current):
            raise GhostError(
                f"{line.where}: the action is keep, but the label {line.label!r} is not the "
                f"image's own, {current!r}; write relabel, or clear the label"
            )
        return current
