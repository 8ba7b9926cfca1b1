"""Labels that name several tags or classes, as people write them in a decisions file."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping

from ghost.dataset.classes import loose_name
from ghost.dataset.tags import JOINER, NO_TAGS, label_of, tags_in
from ghost.decisions.lines import Line
from ghost.decisions.names import Names
from ghost.errors import GhostError
from ghost.results.store import Store

# What `accept` means beside each kind of issue, in a copy of issues.csv.
_ACCEPTED = {"missing_label": "add", "extra_label": "remove"}


class LabelNames(Names):
    """A label may be several of the names, joined by a bar, a comma or a semicolon."""

    def candidates(self, cell: str) -> list[str]:
        if found := super().candidates(cell):
            return found
        if self.kind == "tag" and loose_name(cell) == NO_TAGS:
            return [NO_TAGS]
        parts = [Names.candidates(self, part) for part in self._parts(cell)]
        is_plain = parts and all(len(part) == 1 for part in parts)
        return [label_of(name for (name,) in parts)] if is_plain else []

    def find(self, cell: str, where: str) -> str:
        if not self.candidates(cell) and len(parts := self._parts(cell)) > 1:
            for part in parts:  # to name the one that is at fault
                super().find(part, where)
        return super().find(cell, where)

    def _parts(self, cell: str) -> list[str]:
        """A slip in a set of classes must not pass for two of them, so there only a bar joins."""
        may_part = self.kind == "tag" and JOINER not in cell
        return [part for part in re.split("[,;]" if may_part else r"\|", cell) if part.strip()]


def label_names(store: Store) -> Names:
    """What a decision may call a label in this audit."""
    if store.has_tags:
        return LabelNames("tag", store.classes)
    return (LabelNames if store.notes["holds_two_labels"] else Names)("class", store.classes)


def require_fitting_label(store: Store, label: str, current: str, where: str) -> None:
    """In a set of classes, two labels say that the image's own is right and another is too."""
    if store.has_tags or label in store.classes:
        return
    if len(both := tags_in(label)) != 2 or current not in both:
        raise GhostError(f"{where}: {label!r} must be one class, or {current!r} and one more")


def merged_label(store: Store, label: str, merges: Mapping[str, str]) -> str:
    """With each of its classes or tags moved to where it is merged."""
    if label in merges or not merges or not (store.has_tags or store.notes["holds_two_labels"]):
        return merges.get(label, label)
    return label and label_of(merges.get(tag, tag) for tag in tags_in(label))


def issue_line(line: Line, kind: str, suggested: str) -> Line:
    """A line of a copy of issues.csv, whose `label` and `suggested` are single tags."""
    action, kind = line.action.strip().lower(), kind.strip()
    if action == "accept" and kind in _ACCEPTED:
        tag = suggested if kind == "missing_label" else line.label
        return line._replace(action=_ACCEPTED[kind], label=tag)
    if action == "accept" or (action == "relabel" and kind in _ACCEPTED):
        raise GhostError(
            f"{line.where}: {action} does not fit this row; write accept beside a missing_label "
            "or an extra_label, or else keep, drop, add or remove"
        )
    return line._replace(label="") if action == "keep" and kind in _ACCEPTED else line


def with_tag_edits_joined(
    lines: list[Line], names: Names, label_of_id: Callable[[Line], tuple[str, str]]
) -> list[Line]:
    """All the lines that add or remove tags of one image become one that relabels it.

    `label_of_id` gives the id and the label of a line's image. Beside such lines, `keep` only
    turns down another issue of the same image.
    """
    edits: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        if line.action.strip().lower() in _ACCEPTED.values():
            edits[label_of_id(line)[0]].append(line)
    if not edits:
        return lines
    result = [
        line
        for line in lines
        if (action := line.action.strip().lower()) not in _ACCEPTED.values()
        and not (action == "keep" and label_of_id(line)[0] in edits)
    ]
    for first, *others in edits.values():
        named: dict[str, set[str]] = {"add": set(), "remove": set()}
        for line in (first, *others):
            named[line.action.strip().lower()].update(tags_in(names.find(line.label, line.where)))
        if torn := sorted(named["add"] & named["remove"]):
            raise GhostError(f"{first.where}: {torn[0]!r} is both added and removed")
        old = label_of_id(first)[1]
        new = label_of({*tags_in(old), *named["add"]} - named["remove"])
        action = "relabel" if new != old else "keep"
        result.append(first._replace(action=action, label=new, old_label=old))
    return result
