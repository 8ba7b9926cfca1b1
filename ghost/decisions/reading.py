"""Reading decisions files, from one reviewer or several, and writing one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.decisions.pixel_hashes import Finder, pixel_hashes_of
from ghost.decisions.shifted_ids import refuse_shifted_ids
from ghost.decisions.tag_labels import (
    issue_line,
    label_names,
    require_fitting_label,
    with_tag_edits_joined,
)
from ghost.decisions.tools.answers import Line, is_from_a_tool, tool_lines
from ghost.decisions.worksheets import is_worksheet
from ghost.errors import GhostError
from ghost.files.csv_in import quoted, read_sheet
from ghost.files.csv_out import unguard, write_csv
from ghost.progress import counted
from ghost.results import layout
from ghost.results.readers import Outcomes
from ghost.results.store import Store

COLUMNS = ("id", "action", "label", "old_label", "picture")
CONFLICTS = pa.schema((name, pa.string()) for name in ("id", "file", "action", "label"))
_BOX_ID = re.compile(r"#[0-9]+\s*$")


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


def choices_of(store: Store, outcomes: Outcomes) -> dict[str, tuple[str, str]]:
    """The `action` and `label` cells, by id."""
    rows = np.array(list(outcomes), np.intp)
    ids, labels = (store.index[name].take(rows).to_pylist() for name in ("id", "label"))
    return dict(zip(ids, map(action_of, outcomes.values(), labels), strict=True))


def write_decisions(path: Path, store: Store, outcomes: Outcomes) -> None:
    rows = np.array(list(outcomes), np.intp)
    labels = store.index["label"].take(rows).to_pylist()
    actions = [*map(action_of, outcomes.values(), labels)]
    columns = store.index["id"].take(rows), *([a[i] for a in actions] for i in (0, 1))
    write_csv(path, pa.table([*columns, labels, pixel_hashes_of(store, rows)], names=COLUMNS))


def read_decisions(
    store: Store, files: Sequence[Path], verified_file: Path | None = None
) -> Decided:
    """Where `files` disagree, the image stays undecided. Any beats the `verified_file`."""
    decided, answers_by_row = Decided(), defaultdict(list)
    if not files and not verified_file:
        return decided
    reader = _Reader(store, decided.remarks)
    for file in dict.fromkeys(files):
        for (row, _), outcome in reader.read(file).items():
            answers_by_row[row].append((file, outcome))
    if verified_file and (verified := reader.read_what_fits(verified_file)):
        decided.outcomes = {
            row: label for row, label in verified.items() if row not in answers_by_row
        }
        decided.remarks.append(
            f"{counted(len(verified), 'label')} came verified with this corrected set; "
            "--decisions none ignores that."
        )
    conflicts = []
    for row, answers in answers_by_row.items():
        if len({outcome for _, outcome in answers}) == 1:
            decided.outcomes[row] = answers[0][1]
            continue
        decided.disputed.add(row)
        for file, outcome in answers:
            cells = reader.finder.ids[row], str(file), *action_of(outcome, reader.labels[row])
            conflicts.append(dict(zip(CONFLICTS.names, cells, strict=True)))
    decided.conflicts = pa.Table.from_pylist(conflicts, CONFLICTS)
    return decided


def _lines(path: Path, store: Store) -> tuple[list[Line], bool]:
    """The lines that decide something, and whether `label` began as the image's own label."""
    if is_from_a_tool(path):
        return list(tool_lines(path, store)), False
    sheet = read_sheet(path, COLUMNS)
    blank = [""] * len(sheet.rows)
    required = map(sheet.column, COLUMNS[:2])
    optional = (
        blank if sheet.find(n) is None else sheet.column(n)
        for n in (*COLUMNS[2:], "suggested", "kind")
    )
    is_copy, lines = is_worksheet(sheet), []
    for row, *cells, suggested, kind in zip(sheet.rows, *required, *optional, strict=True):
        line = Line(sheet.where(row), *cells)
        if store.has_tags and is_copy and sheet.find("chance") is not None:
            line = issue_line(line, kind, suggested)
        elif is_copy and line.action.strip().lower() == "accept":
            line = line._replace(action="relabel", label=suggested)
        if line.action.strip() or not is_copy:
            lines.append(line)
    return lines, is_copy


class _Reader:
    def __init__(self, store: Store, remarks: list[str]) -> None:
        self.store, self.remarks, self.finder = store, remarks, Finder(store)
        self.labels = store.index["label"].to_pylist()
        self.classes = label_names(store)

    def read(self, path: Path) -> dict[tuple[int, int], str | None]:
        """By row and annotator."""
        outcomes: dict[tuple[int, int], str | None] = {}
        first: dict[int, Line] = {}
        lost = []
        lines, has_own_labels = _lines(path, self.store)
        lines = self._without_whole_images(path, lines)
        if self.store.has_tags:
            lines = with_tag_edits_joined(lines, self.classes, self._image_of)
        refuse_shifted_ids(self.store, path, [self._with_exact_id(line) for line in lines])
        for line in lines:
            if (found := self._decide(line)) is None:
                lost.append(line)
                continue
            row, outcome = found
            self._refuse_an_empty_relabel(line, self.labels[row], outcome, has_own_labels)
            earlier, image = first.setdefault(row, line), self.finder.ids[row]
            both = f"{line.where} and {earlier.where.removeprefix(f'{path}, ')}"
            if outcomes.setdefault((row, line.by), outcome) != outcome:
                raise GhostError(f"{both} decide {image!r} differently")
            if line.picture == earlier.picture != "" and line.id != earlier.id:
                raise GhostError(f"{both} have one picture but two ids; clear it in a copied row")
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
        for line in _lines(path, self.store)[0]:
            with suppress(GhostError):
                found.append(self._decide(line))
        return dict(filter(None, found))

    def _without_whole_images(self, path: Path, lines: list[Line]) -> list[Line]:
        """A change log may drop a whole image, which has the pixels of a box that fills it."""
        if not self.store.has_boxes:
            return lines
        boxes = [line for line in lines if not line.picture.strip() or _BOX_ID.search(line.id)]
        if count := len(lines) - len(boxes):
            self.remarks.append(
                f"{path.name}: {counted(count, 'line')} not used, since a decision is about a box "
                "and cannot drop a whole image; use --drop-copies."
            )
        return boxes

    def _image_of(self, line: Line) -> tuple[str, str]:
        """Its id and its label."""
        row = self._named(line)
        return self.finder.ids[row], self.labels[row]

    def _with_exact_id(self, line: Line) -> Line:
        found = self.finder.names.candidates(line.id)
        return line._replace(id=found[0] if len(found) == 1 else unguard(line.id))

    def _refuse_an_empty_relabel(
        self, line: Line, current: str, outcome: str | None, has_own_labels: bool
    ) -> None:
        """It would verify the very label that its author meant to change."""
        is_unchanged = (
            self._is(line.old_label, current) if line.old_label.strip() else has_own_labels
        )
        if line.action.strip().lower() == "relabel" and outcome == current and is_unchanged:
            raise GhostError(
                f"{line.where}: {line.id!r} is to be relabelled, but {current!r} is the label that "
                "it has. Write the new class in the column 'label', or keep as the action. In a "
                "copy of suspects.csv, the action accept takes the class in 'suggested'"
            )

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
                + ", or add or remove" * self.store.has_tags
            )
        has_hashes, old_label = self.store.has_full_digests, line.old_label
        pixel_hash = line.picture.strip() if has_hashes else ""
        if has_hashes and not pixel_hash and not self.finder.names.candidates(line.id):
            pixel_hash, old_label = self.finder.lost.get(unguard(line.id), ("", old_label))
        row = (
            self.finder.by_hash(line.id, pixel_hash, line.where)
            if pixel_hash
            else self._named(line)
        )
        if row is None:
            return None
        current = self.labels[row]
        outcome = self._outcome(action, line, current)
        if not old_label.strip() or self._is(old_label, current):
            return row, outcome
        is_done = action == "relabel" and outcome == current
        if pixel_hash or (is_done and not self.store.has_numbered_ids):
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
            label = self.classes.find(line.label, line.where)
            require_fitting_label(self.store, label, current, line.where)
            return label
        if self.classes.candidates(line.label) and not self._is(line.label, current):
            raise GhostError(
                f"{line.where}: the action is keep, but the label {line.label!r} is not the "
                f"image's own, {current!r}; write relabel, or clear the label"
            )
        return current
