"""What an audit found, for someone who must decide what to do: a verdict, then problems by harm.

The page, the terminal and notebooks all show this.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.files.csv_in import read_sheet
from ghost.presentation.coverage import clean_checks, judged_rows, not_checked
from ghost.presentation.findings import next_step, rate_sentence
from ghost.presentation.proposal_findings import (
    WORDS,
    are_masks,
    count_of,
    headline_of,
    is_settled,
    masks_sentence,
)
from ghost.progress import counted
from ghost.results import layout
from ghost.results.notes import AuditNotes
from ghost.results.proposals import BOX_KINDS
from ghost.results.spot_check import USUAL_SIZE
from ghost.results.summary import rows_in

# The harm of a problem is the share of the set that it touches, times this. A wrong label or a
# leak misleads a model or its score; the others mostly waste time. These are judgements.
WEIGHTS = {
    "weak": 1,
    "labels": 1,
    "conflicts": 1,
    "leaks": 1,
    "together": 1,
    "groups": 1,
    "missing_box": 1,
    "background_box": 1,
    "shifted_mask": 1,
    "other_mask": 1,
    "mask_size": 1,
    "loose_box": 0.5,
    "wrong_region": 0.5,  # it is only a part of each image that it touches
    "unknown_colours": 0.5,
    "no_mask": 0.5,
    "annotators": 0.5,
    "strangers": 0.5,
    "answers": 0.25,
    "related": 0.25,
    "shift": 0.1,
    "copies": 0.05,
    "flaws": 0.05,
    "ambiguous": 0.02,
    "unlabelled": 0.05,
}


@dataclass(frozen=True)
class Problem:
    kind: str  # a key of WEIGHTS
    count: int
    share: float  # of the images or labels that it could touch
    headline: str
    next_step: str  # in which DIR stands for the result folder

    @property
    def harm(self) -> float:
        return self.share * WEIGHTS[self.kind]


@dataclass(frozen=True)
class Findings:
    title: str
    verdict: str
    problems: list[Problem]  # the most harmful first
    clean: list[str]  # what was looked for, and not found
    not_checked: list[str]
    remarks: Sequence[str] = ()  # on the set's boxes or masks as a whole


def table_counts(table: pa.Table) -> dict[str, Any]:
    """The part of a summary that any table with verdicts gives."""
    verdicts = {
        part["values"]: part["counts"] for part in pc.value_counts(table["verdict"]).to_pylist()
    }
    overlapping = (table["verdict"].to_numpy() == "ambiguous") & ~in_conflict(table)
    noun = "boxes" if "box" in table.column_names else "images"
    return {noun: len(table), "verdicts": verdicts, "overlapping": int(overlapping.sum())}


def in_conflict(table: pa.Table) -> np.ndarray:
    """Such a row may be `ambiguous` for its copy's label alone, and is a problem of its own."""
    if "conflict" not in table.column_names:
        return np.zeros(len(table), bool)
    return table["conflict"].fill_null(False).to_numpy()


def read_summary(folder: Path, table: pa.Table, notes: AuditNotes) -> dict[str, Any]:
    """summary.json, and the little that the findings need from the other results."""
    summary, groups = folder / layout.SUMMARY, folder / layout.GROUPS_CSV
    return {
        **table_counts(table),
        **(json.loads(summary.read_bytes()) if summary.exists() else {}),
        "name": notes["name"],
        "class_count": len(notes["classes"]),
        "is_weak": notes["is_weak"],
        "in_broken_groups": len(read_sheet(groups).rows) if groups.exists() else 0,
    }


def findings_of(summary: Mapping[str, Any], checked: Sequence[str], noun: str) -> Findings:
    """`noun` is for the rows, in the plural. What is not in `checked` is never called clean."""
    found = [*_label_problems(summary, noun), *_image_problems(summary, noun)]
    found += [*_answer_problems(summary), *_proposal_problems(summary)]
    problems = sorted((p for p in found if p.count), key=lambda problem: -problem.harm)
    classes = summary["class_count"]
    scope = f"in {classes:,} class{'es' * (classes != 1)}" if classes else "with no labels"
    if summary.get("task") == "tags":
        scope = f"with {counted(classes, 'tag')}"
    size = f"{rows_in(summary):,} {noun}"
    if "boxes" in summary and "proposals" in summary:
        size = f"{counted(summary['images'], 'image')} with {size}"
    if are_masks(summary):
        size = f"{counted(summary['images'], 'image')} with masks"
    return Findings(
        f"Audit of {summary['name']}: {size} {scope}",
        _verdict(summary, checked, problems, noun),
        problems,
        clean_checks(summary, checked, {problem.kind for problem in problems}),
        not_checked(summary, checked, noun),
        summary.get("proposal_remarks", ()),
    )


def example_rows(table: pa.Table, suspects: np.ndarray, problem: str) -> np.ndarray:
    """Those of the suspects whose verdict makes up a kind of problem."""
    verdicts = {
        "labels": ["wrong", "doubtful"],
        "ambiguous": ["ambiguous"],
        "strangers": ["no_class"],
    }
    if problem == "ambiguous":
        suspects = suspects[~in_conflict(table)[suspects]]
    return suspects[np.isin(table["verdict"].take(suspects).to_numpy(), verdicts.get(problem, []))]


def _verdict(
    summary: Mapping[str, Any], checked: Sequence[str], problems: list[Problem], noun: str
) -> str:
    """How many labels or masks are wrong, after the worst other problems if they matter as much."""
    grave = [p for p in problems[:1] if p.kind in ("conflicts", "leaks", "together", "related")]
    # A few wrong classes must never pass for the whole state of a set's boxes.
    grave += [p for p in problems if p.kind in WORDS and not are_masks(summary)][:1]
    first = ", and ".join(problem.headline for problem in grave)
    is_unchecked = noun == "boxes" and "missing_box" not in summary.get("proposals", ())
    warning = " Missing boxes were not looked for." * is_unchecked
    if are_masks(summary):
        is_judged = "wrong_region" in summary.get("proposals", ())
        rate = masks_sentence(summary) if is_judged else "What the masks show was not judged."
    elif "labels" not in checked or not judged_rows(summary):
        return f"No label could be judged{f', but {first}' * bool(first)}.{warning}"
    else:
        rate = _rate(summary, checked)
    text = f"{first}, and {rate[0].lower()}{rate[1:]}" if first else rate
    return f"{text[0].upper()}{text[1:]}{warning}"


def _rate(summary: Mapping[str, Any], checked: Sequence[str]) -> str:
    if "bounds" in checked:
        return rate_sentence(dict(summary))
    wrong = summary["verdicts"].get("wrong", 0)
    return (
        f"{wrong:,} of {counted(judged_rows(summary), 'label')} {_verb(wrong, 'look')} wrong; "
        "only a new audit can bound how many are."
    )


def _verb(count: int, plural: str) -> str:
    return plural if count != 1 else {"are": "is", "have": "has"}.get(plural, f"{plural}s")


def _they(count: int, noun: str, verb: str) -> str:
    """Such as '1 box has' or '2 boxes have', from the plurals."""
    singular = noun.removesuffix("es" if noun.endswith("xes") else "s")
    return f"{count:,} {singular if count == 1 else noun} {_verb(count, verb)}"


def _label_problems(summary: Mapping[str, Any], noun: str) -> Iterator[Problem]:
    if are_masks(summary):  # their verdicts only restate the proposals
        return
    verdicts, total = Counter(summary["verdicts"]), max(rows_in(summary), 1)

    def problem(kind: str, count: int, headline: str, step: str) -> Problem:
        return Problem(kind, count, count / total, headline, step)

    wrong, doubtful = verdicts["wrong"], verdicts["doubtful"]
    parts = [f"{_they(wrong, 'labels', 'look')} wrong"] * bool(wrong)
    parts += [f"{_they(doubtful, 'labels', 'are')} doubtful"] * bool(doubtful)
    if has_tags := summary.get("task") == "tags":
        parts = [f"{_they(wrong, noun, 'have')} tags that look wrong"] * bool(wrong)
        parts += [f"{_they(doubtful, noun, 'have')} doubtful tags"] * bool(doubtful)
    step = (
        next_step(dict(summary))
        if "worth_reading" in summary
        else "Read the suspects, worst first."
    )
    yield problem("labels", wrong + doubtful, " and ".join(parts), step)
    yield problem(
        "weak",
        total if summary.get("is_weak") else 0,
        "the models are seldom sure of all the tags of an image"
        if has_tags
        else "the models cannot tell the classes apart well",
        "Try another --backbone, or give your own model's --probabilities.",
    )
    count = verdicts["no_class"]
    step = "Look at them, and drop those that do not belong."
    yield problem("strangers", count, f"{_they(count, noun, 'fit')} no class", step)
    count = summary.get("overlapping", 0)
    step = "See which classes overlap; merge them, or tell annotators where the line is."
    yield problem("ambiguous", count, f"{_they(count, noun, 'fit')} two classes", step)
    count = summary.get("in_broken_groups", 0)
    headline = f"{_they(count, noun, 'are')} in groups whose labels cannot all be right"
    yield problem("groups", count, headline, "See groups.csv.")
    count = summary.get("unlabelled", 0)
    step = "Accept or change the suggestions, under Unlabelled on the page."
    yield problem("unlabelled", count, f"{_they(count, 'images', 'have')} no label", step)
    for name, shift in summary.get("shifts", {}).items():
        if shift["is_large"]:
            yield Problem(
                "shift",
                rows_in(summary["splits"][name]),
                shift["accuracy_from_all"] - shift["accuracy_from_train"],
                f"the {name} split looks different from the training split",
                "If that is not meant, add images like it to training, or split anew.",
            )


def _answer_problems(summary: Mapping[str, Any]) -> Iterator[Problem]:
    if not (counts := summary.get("answers")):
        return
    count, unreliable = counts["ask_again"], counts["unreliable"]
    headline = f"{_they(count, 'images', 'need')} one more answer"
    step = "See ask_again.csv, and consensus.csv for the others."
    yield Problem("answers", count, count / max(rows_in(summary), 1), headline, step)
    share = sum(person["answers"] for person in unreliable) / max(counts["answers"], 1)
    headline = f"{_they(len(unreliable), 'annotators', 'are')} less reliable than most"
    yield Problem("annotators", len(unreliable), share, headline, "See annotators.csv.")


def _proposal_problems(summary: Mapping[str, Any]) -> Iterator[Problem]:
    for kind, part in summary.get("proposals", {}).items():
        count, step = count_of(part), WORDS[kind].step
        if kind in BOX_KINDS:
            share = count / max(rows_in(summary) + count * (kind == "missing_box"), 1)
        else:
            share = min(count, part["in_images"] or count) / max(summary["images"], 1)
        if not is_settled(part) and count > USUAL_SIZE:
            step = "Answer a spot check, to learn how many are real: ghost sample DIR"
        yield Problem(kind, count, share, headline_of(kind, part), step)


def _image_problems(summary: Mapping[str, Any], noun: str) -> Iterator[Problem]:
    total = max(summary.get("images") or rows_in(summary), 1)
    copies = Counter[str](summary.get("copies"))
    split = "ghost split DIR --val 0.15 --test 0.15 --out NEW"
    leaks = summary.get("leaks", {})
    for kind, key, what, step in (
        (
            "leaks",
            "with_a_copy_in_train",
            "a copy",
            "ghost apply DIR --drop-copies leaks --out NEW",
        ),
        ("related", "with_a_related_image_in_train", "a related image", split),
    ):
        hit = {name: part for name, part in leaks.items() if part.get(key)}
        count, among = (sum(part[name] for part in hit.values()) for name in (key, "images"))
        where = " and ".join(hit)
        headline = (
            f"{count:,} of {among:,} {where} images {_verb(count, 'have')} {what} in training"
        )
        yield Problem(kind, count, count / max(among, 1), headline, step)
    values = summary.get("together_in_two_splits", {})
    count = sum(sum(splits.values()) for splits in values.values())
    headline = f"{_they(len(values), '--together-column values', 'stand')} in more than one split"
    yield Problem("together", count, count / total, headline, split)
    count = copies["groups_with_different_labels"]
    headline = f"{_they(count, 'pictures', 'have')} copies under different labels"
    step = "Decide each, under Copies on the page. One of its labels is wrong."
    yield Problem("conflicts", count, 2 * count / total, headline, step)
    count = copies.get("spare", copies["images"] - copies["groups"])
    headline = f"{_they(count, 'images', 'repeat')} another"
    yield Problem(
        "copies", count, count / total, headline, "ghost apply DIR --drop-copies all --out NEW"
    )
    count = summary.get("boxes_with_flaws", summary.get("images_with_flaws", 0))
    flaws, total = +Counter[str](summary.get("flaws")), max(rows_in(summary), 1)
    kinds = [f"{n:,} {name.replace('_', ' ')}" for name, n in flaws.most_common()]
    headline = f"{_they(count, noun, 'have')} a flaw: {', '.join(kinds[:3])}" + " and others" * (
        len(kinds) > 3
    )
    step = "Look at them, and drop those that your model will not meet in use."
    yield Problem("flaws", count, count / total, headline, step)
