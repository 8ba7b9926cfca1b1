"""Which columns of a table hold people's answers."""

import re
from dataclasses import dataclass
from pathlib import Path

from ghost.dataset.columns import LABEL_NAMES, NO_LABEL, Header, ReadOptions, named_like
from ghost.errors import GhostError
from ghost.files.csv_in import find_column, quoted

FINAL_LABEL = "final_label"  # which a corrected copy gains, so that no answer is written over
ANSWER_FLAGS = {
    "annotator": "--annotator-column",
    "answers": "--answer-columns",
    "votes": "--vote-columns",
}
_PEOPLE = ("annotator", "worker", "rater", "labeler", "labeller", "reader", "completed_by")
ANNOTATOR_NAMES = tuple(name + end for name in _PEOPLE for end in ("", "_id", "_name"))
_ANSWER_NAMES = (*LABEL_NAMES, "answer", "choice")
_GAP = r"[\s_-]+"  # between the words of a column's name
_BOOKKEEPING = ("id", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")


@dataclass(frozen=True)
class AnswerColumns:
    """One of `annotator`, `people` and `votes` is given."""

    label: str | None  # the set's own label for each image, apart from the answers
    annotator: str | None = None  # in a row for each answer, who gave it
    answer: str | None = None  # and what it is
    people: dict[str, str] | None = None  # a column for each annotator, and the annotator's name
    votes: dict[str, str] | None = None  # a column for each class, and its name; or one for all

    @property
    def of_answers(self) -> list[str]:
        return [*filter(None, (self.annotator, self.answer)), *(self.people or self.votes or ())]

    def __str__(self) -> str:
        if self.annotator:
            return f"a row for each answer: {self.answer!r} by {self.annotator!r}"
        kind = "each annotator's answers" if self.people else "counts of votes"
        return f"{kind} in {quoted(self.of_answers, 4)}"


def asks_for_answers(options: ReadOptions) -> bool:
    return bool(options.answers or options.votes or options.annotator not in (None, "none"))


def choose_columns(path: Path, names: list[str], options: ReadOptions) -> AnswerColumns:
    """`names` are the columns that hold neither the images nor the splits."""
    header, final = Header(path, names), next(iter(named_like(names, (FINAL_LABEL,))), None)
    wanted = None if options.label == NO_LABEL else options.label
    if (
        sum(map(bool, (options.annotator not in (None, "none"), options.answers, options.votes)))
        > 1
    ):
        raise GhostError("give only one of --annotator-column, --answer-columns and --vote-columns")
    if not (options.answers or options.votes):
        annotator = header.choose(
            "annotator", options.annotator, named_like(names, ANNOTATOR_NAMES)
        )
        taken = {annotator, final, options.group, options.together}
        rest = [n for n in names if n not in taken and not named_like([n], _BOOKKEEPING)]
        answer = header.choose("label", wanted, named_like(rest, _ANSWER_NAMES), rest)
        if answer in (annotator, final):
            raise GhostError(f"{path}: --label-column must name the answers, not {answer!r}")
        return AnswerColumns(final, annotator, answer)
    flag = ANSWER_FLAGS["answers" if options.answers else "votes"]
    label = wanted and header.spelled(wanted, "label")
    free = [name for name in names if name not in (label, final)]
    listed = _listed(path, free, str(options.answers or options.votes), flag)
    usual = [name for name in named_like(names, LABEL_NAMES) if name not in listed]
    label = label or final or (header.choose("label", None, usual) if usual else None)
    if options.answers:
        return AnswerColumns(label, people={name: name for name in listed})
    return AnswerColumns(label, votes=listed)


def _listed(path: Path, names: list[str], typed: str, flag: str) -> dict[str, str]:
    """The columns in a list such as 'ann, bob' or 'votes_*', each with what its * stands for."""
    found: dict[str, str] = {}
    for part in filter(None, map(str.strip, typed.split(","))):
        if (at := find_column(names, part, path)) is not None:
            found[names[at]] = names[at]
            continue
        sides = (map(re.escape, re.split(_GAP, side)) for side in part.split("*", 1))
        pattern = re.compile("(.*)".join(map(_GAP.join, sides)), re.IGNORECASE)
        matches = {
            n: m[1].strip() or n for n in names if "*" in part and (m := pattern.fullmatch(n))
        }
        if not matches:
            raise GhostError(
                f"{path} has no column {part!r} for {flag}; it can take {quoted(names, 40)}"
            )
        found |= matches
    if not found:
        raise GhostError(f"{flag} names no column")
    return found
