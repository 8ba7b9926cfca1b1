"""Matching the lines of one decisions file to an audit's images, boxes and proposals."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ghost.decisions.lines import COLUMNS, Line, ProposalLine
from ghost.decisions.pixel_hashes import Finder
from ghost.decisions.proposal_lines import proposal_line_reader
from ghost.decisions.proposal_reading import ProposalReader
from ghost.decisions.shifted_ids import refuse_shifted_ids
from ghost.decisions.tag_labels import (
    issue_line,
    label_names,
    require_fitting_label,
    with_tag_edits_joined,
)
from ghost.decisions.tools.answers import is_from_a_tool, tool_lines
from ghost.decisions.worksheets import is_worksheet
from ghost.errors import GhostError
from ghost.files.csv_in import quoted, read_sheet
from ghost.files.csv_out import unguard
from ghost.progress import counted
from ghost.results import layout
from ghost.results.proposal_decisions import OnProposals, ProposalDecision
from ghost.results.readers import Outcomes
from ghost.results.store import Store

_BOX_ID = re.compile(r"#[0-9]+\s*$")


def _lines(path: Path, store: Store) -> tuple[list[Line | ProposalLine], bool]:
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
    is_copy, lines = is_worksheet(sheet), list[Line | ProposalLine]()
    proposal_line = None if store.has_tags else proposal_line_reader(sheet, is_copy)
    for row, *cells, suggested, kind in zip(sheet.rows, *required, *optional, strict=True):
        line = Line(sheet.where(row), *cells)
        if is_copy and not line.action.strip():
            continue
        if proposal_line and (about_a_proposal := proposal_line(row)):
            lines.append(about_a_proposal)
        elif store.has_tags and is_copy and sheet.find("chance") is not None:
            lines.append(issue_line(line, kind, suggested))
        elif is_copy and line.action.strip().lower() == "accept":
            lines.append(line._replace(action="relabel", label=suggested))
        elif is_copy and line.action.strip().lower() == "reject":
            lines.append(line._replace(action="keep"))
        else:
            lines.append(line)
    return lines, is_copy


class FileReader:
    """Reads one file after another for one audit, and adds to `remarks` what it passes over."""

    def __init__(
        self, store: Store, remarks: list[str], earlier: Iterable[ProposalDecision]
    ) -> None:
        self.proposals = ProposalReader(store, earlier)
        self.store, self.remarks, self.finder = store, remarks, Finder(store)
        self.labels = store.index["label"].to_pylist()
        self.classes = label_names(store)

    def read(
        self, path: Path
    ) -> tuple[dict[tuple[int, int], str | None], dict[tuple[str, int], ProposalDecision]]:
        """The outcomes by row and annotator, and the decisions on proposals by id and annotator."""
        lines, has_own_labels = _lines(path, self.store)
        on_rows, on_proposals = self._parted(lines)
        outcomes, lost = self._outcomes(path, on_rows, has_own_labels)
        decisions: dict[tuple[str, int], ProposalDecision] = {}
        first: dict[str, ProposalLine] = {}
        found, gone = self.proposals.read(on_proposals)
        for line, decision in found:
            earlier = first.setdefault(decision.id, line)
            if decisions.setdefault((decision.id, line.by), decision) != decision:
                both = f"{line.where} and {earlier.where.removeprefix(f'{path}, ')}"
                raise GhostError(f"{both} decide {decision.id!r} differently")
        self._report_lost(path, lost, found_any=bool(outcomes or decisions))
        if gone:
            self.remarks.append(
                f"{path.name}: {counted(len(gone), 'decision')} on proposals not used, since the "
                "change is made already, or the image, box or mask has changed, such as "
                f"{gone[0].id!r}."
            )
        return outcomes, decisions

    def _parted(self, lines: list[Line | ProposalLine]) -> tuple[list[Line], list[ProposalLine]]:
        parted = [
            (self.proposals.about_a_row(line) or line) if isinstance(line, ProposalLine) else line
            for line in lines
        ]
        return (
            [line for line in parted if isinstance(line, Line)],
            [line for line in parted if isinstance(line, ProposalLine)],
        )

    def _outcomes(
        self, path: Path, lines: list[Line], has_own_labels: bool
    ) -> tuple[dict[tuple[int, int], str | None], list[Line]]:
        """By row and annotator; and the lines that have outlived their images."""
        outcomes: dict[tuple[int, int], str | None] = {}
        first: dict[int, Line] = {}
        lost = []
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
        for name in sorted(
            {new for (row, _), new in outcomes.items() if new and new != self.labels[row]}
        ):
            if others := self.classes.same_number(name):
                self.remarks.append(
                    f"Warning: {name!r} is taken as written; if a spreadsheet saved {path.name}, "
                    f"check that it did not stand for {quoted(others)}"
                )
        return outcomes, lost

    def read_what_fits(self, path: Path) -> tuple[Outcomes, OnProposals]:
        """As `read`, for a file that came with the set. What does not fit is passed over."""
        on_rows, on_proposals = self._parted(_lines(path, self.store)[0])
        found = []
        for line in on_rows:
            with suppress(GhostError):
                found.append(self._decide(line))
        pairs = self.proposals.read(on_proposals, passes_over=True)[0]
        inherited = {d.id: replace(d, is_inherited=True) for _, d in pairs}
        return dict(filter(None, found)), inherited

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
