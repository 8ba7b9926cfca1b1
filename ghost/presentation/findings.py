"""The findings in plain words, for the terminal and the review page."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.analysis.sanity import nearest_candidates
from ghost.analysis.verdicts import Verdicts
from ghost.direction import pointing
from ghost.progress import counted
from ghost.results.summary import rows_in
from ghost.training.recipe import FIT_WITHIN, SCRATCH_NETWORKS

NAMED = 3
WIDE_RATIO, WIDE_SHARE = 3, 0.01  # bounds are wide if they differ by this factor and this share


def matrix_findings(
    cells: pa.Table, images: int, classes: int, seeds: int, threshold: float
) -> list[str]:
    if classes == 2:
        return ["With two classes the ghost rule is void, so there is no sanity matrix."]
    total = sum(cells["count"].to_pylist())
    sentence = (
        f"The sanity matrix holds {total:,} of {images:,} training images ({total / images:.1%}): "
        f"those with one ghost class in {counted(seeds, 'seed')}, at a mean distance under "
        f"{threshold:g}."
    )
    largest = [
        f"{pointing(cell['label'], cell['ghost_class'])} ({cell['count']:,})"
        for cell in cells.slice(0, NAMED).to_pylist()
    ]
    return [f"{sentence} Largest cells: {', '.join(largest)}." if largest else sentence]


def nearest_findings(ghosts: pa.Table, seeds: int) -> list[str]:
    """Why a matrix is empty."""
    agreed = nearest_candidates(ghosts, seeds)
    if not len(agreed):
        return ["It is empty because the seeds agree on no image's ghost class."]
    nearest = [
        f"{row['id']} ({pointing(row['label'], row['ghost_class'])}, {row['ghost_mean']:.2f})"
        for row in ghosts.take(agreed[:NAMED]).to_pylist()
    ]
    return [
        f"It is empty because the seeds agree on {counted(len(agreed), 'image')}, but none is that "
        f"near. The nearest: {', '.join(nearest)}."
    ]


def fit_findings(fits: list[float]) -> list[str]:
    unfit = sum(fit > FIT_WITHIN for fit in fits)
    sentence = (
        f"Warning: {unfit:,} of {counted(len(fits), 'seed')} did not come to fit the training "
        "labels, so the matrix may hold too little. Try more --epochs."
    )
    return [sentence] if unfit else []


def listed(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (
        f" and {len(names) - most:,} more" if len(names) > most else ""
    )


def _bounds(part: dict[str, Any]) -> str:
    low, high = part["interval"]
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def is_unsettled(summary: dict[str, Any]) -> bool:
    """Whether the bounds are too far apart to act on, and no spot check has been answered."""
    low, high = summary["interval"]
    is_wide = high > WIDE_RATIO * low and high - low > max(WIDE_SHARE * rows_in(summary), 10)
    return is_wide and not summary["spot_checked"]


def rate_sentence(summary: dict[str, Any]) -> str:
    """How many labels are wrong, from summary.json."""
    (low, high), images = summary["interval"], rows_in(summary)
    still = "still " * bool(summary["found_wrong"])
    are_wrong = f"of {images:,} labels are {still}wrong"
    if summary.get("task") == "tags":
        are_wrong = f"of {images:,} images {still}have a missing or extra tag"
    if "boxes" in summary:
        are_wrong = f"of {images:,} boxes {still}have the wrong class"
    if not high:
        return f"None {are_wrong}, as far as can be seen."
    between = (
        f"Between {low:,} and {high:,} {are_wrong} ({low / images:.1%} to {high / images:.1%})"
    )
    if summary["spot_checked"]:
        return (
            f"{between}, most likely {summary['estimated_wrong']:,.0f}, by a spot check of "
            f"{counted(summary['spot_checked'], 'answer')} (90% confidence)."
        )
    if is_unsettled(summary):
        return f"{between}; the images alone cannot tell, but a spot check can."
    return f"{between}."


def next_step(summary: dict[str, Any]) -> str:
    """What to do about the labels, from summary.json. DIR stands for the result folder."""
    rows, wrong = summary["worth_reading"].values()
    if is_unsettled(summary):
        reading = f" Then read the list down to row {rows:,}, or until few are wrong." * bool(rows)
        thorough = " --thorough may rank it better." * (summary["class_names"] == "words")
        asking = "Answer a spot check, on the page or from: ghost sample DIR --size 150."
        return asking + reading + thorough
    if not rows:
        return "No label is worth reading."
    return (
        f"Read the list down to row {rows:,}, which should turn up about "
        f"{counted(wrong, 'wrong label')}."
    )


def decision_findings(counts: dict[str, int]) -> list[str]:
    sentences = []
    if taken := [f"{counts[a]:,} {a}" for a in ("kept", "relabelled", "dropped") if counts[a]]:
        sentences.append(
            f"Decided, and not asked again: {', '.join(taken)}. The findings are about the set "
            "after that."
        )
    if counts.get("accepted") or counts.get("rejected"):
        sentences.append(
            f"Proposals decided: {counts['accepted']:,} accepted and {counts['rejected']:,} "
            "rejected. `ghost apply` makes the changes."
        )
    disputed = {"image": counts["conflicts"], "proposal": counts.get("conflicts_on_proposals")}
    if parts := [counted(count, noun) for noun, count in disputed.items() if count]:
        sentences.append(
            f"Conflicts: the reviewers differ on {' and '.join(parts)}, left undecided "
            "(conflicts.csv)."
        )
    return sentences


def weakness_findings(summary: dict[str, Any], verdicts: Verdicts, backbone: str) -> list[str]:
    if not verdicts.is_weak:
        return []
    remedy = {
        "features": "Check that the features' rows are in the source's order, or try a backbone",
        **dict.fromkeys(SCRATCH_NETWORKS, "Try --backbone facebook/dinov2-small, or more --epochs"),
    }.get(backbone, "Try a larger --feature-size or another --backbone")
    effect = (
        "No label was judged"
        if verdicts.learnt_nothing
        else "Most suspects can only be called doubtful"
    )
    return [
        f"The models cannot tell the classes apart well: held out, they recognise "
        f"{summary['held_out_accuracy']:.0%} of the labels. {effect}. {remedy}, or give your own "
        "model's --probabilities."
    ]


def label_findings(summary: dict[str, Any]) -> list[str]:
    counts, splits = summary["verdicts"], summary["splits"]
    if counts["not_judged"] == rows_in(summary):
        return []
    by_split = [f"{_bounds(splits[n])} in {n}" for n in ("train", "val", "test") if n in splits]
    sentences = [
        f"{rate_sentence(summary)} {next_step(summary)}",
        f"Verdicts: {counts['wrong']:,} wrong, {counts['doubtful']:,} doubtful (the label or the "
        f"models may be at fault), {counts['ambiguous']:,} ambiguous (two classes fit), "
        f"{counts['no_class']:,} with no class. Held out, the models agree with "
        f"{summary['held_out_accuracy']:.1%} of the labels.",
    ]
    if len(by_split) > 1:
        sentences.append(f"Wrong labels by split: {', '.join(by_split)}.")
    suspects = {
        name: part["verdicts"]["wrong"] + part["verdicts"]["doubtful"]
        for name, part in summary["classes"].items()
    }
    worst = [(name, n) for name, n in Counter(suspects).most_common(NAMED) if n >= 2]
    if worst:
        named = ", ".join(f"{count:,} labelled {name}" for name, count in worst)
        sentences.append(f"Most suspects: {named}.")
    return sentences


def names_findings(summary: dict[str, Any]) -> list[str]:
    """What a vision-language model could add, where the audit cannot vouch for its suspects."""
    advice = {
        "words": "--thorough asks a vision-language model about the classes' names, which no "
        "annotator has touched, and may rank the doubtful labels better.",
        "codes": "The classes' names look like codes. With --thorough --descriptions FILE, a "
        "vision-language model is asked about them, and may rank the doubtful labels better.",
        "not_understood": "The classes' names meant nothing to the vision-language model, so it "
        "was left out. Describe them with --descriptions FILE.",
    }
    state, counts = summary["class_names"], summary["verdicts"]
    would_help = is_unsettled(summary) and counts["doubtful"] > counts["wrong"]
    return [advice[state]] if state == "not_understood" or (state != "used" and would_help) else []


def shift_findings(shifts: dict[str, dict[str, Any]], pooled: bool) -> list[str]:
    consequence = (
        "Its images are judged by all splits, so this is not taken for wrong labels."
        if pooled
        else "With --evidence train, this shift passes for wrong labels; use --evidence all."
    )
    return [
        f"The {name} split is shifted from the training split: a linear model gets "
        f"{shift['accuracy_from_train']:.0%} of it right from training images alone, and "
        f"{shift['accuracy_from_all']:.0%} from all splits. "
        + (f"It hits {listed(shift['classes'])}. " if shift["classes"] else "")
        + consequence
        for name, shift in shifts.items()
        if shift["is_large"]
    ]


def self_check_findings(check: dict[str, Any] | None) -> list[str]:
    if not check or not check["planted"]:
        return []
    parts = check["splits"]
    parts = {f"in {name}": part for name, part in parts.items() if len(parts) > 1}
    parts["moved to a look-alike class"] = check["look_alike"]
    details = [
        f"{p['found']:,} of {p['planted']:,} {where}" for where, p in parts.items() if p["planted"]
    ]
    sentence = (
        f"Self-check: of {counted(check['planted'], 'error')} planted in a separate run, "
        f"{check['found']:,} came back as wrong or doubtful "
        f"(recall {check['found'] / check['planted']:.0%}"
        f"{'; ' + ', '.join(details) if details else ''})"
    )
    if check["false_alarms"]:
        sentence += (
            f", and {counted(check['false_alarms'], 'other label')} that had passed, as wrong"
        )
    return [f"{sentence}. Real errors are harder to find."]


def cleaning_findings(scores: dict[str, Any] | None) -> list[str]:
    if not scores or not scores["suspects"]:
        return []
    gain = max(scores["fixed"], scores["dropped"]) - scores["as_is"]
    verdict = "pays" if gain > scores["margin"] else "costs" if -gain > scores["margin"] else None
    return [
        f"Cleaning {verdict or 'makes no clear difference'} for a linear model: it scores "
        f"{scores['as_is']:.1%} from the labels as they are, {scores['fixed']:.1%} with the "
        f"{scores['suspects']:,} likely errors among its {scores['trained_on']:,} training images "
        f"fixed, and {scores['dropped']:.1%} with them dropped (gaps are ±"
        f"{100 * scores['margin']:.1f} points). It is scored on the untouched labels of "
        f"{scores['scored_on']:,} other images, which played no part in the cleaning."
    ]


def unlearnt_findings(verdicts: Verdicts, classes: list[str]) -> list[str]:
    names = [classes[k] for k in np.flatnonzero(verdicts.unlearnt)]
    if verdicts.learnt_nothing or not names:
        return []
    return [
        f"Too rare or too like another class to learn, so none is called wrong: {listed(names)}."
    ]


def overlap_findings(overlap: pa.Table) -> list[str]:
    advice = {"merge": "merging them", "second_label": "a second label"}
    return [
        f"The models confuse {pair['share_of_a']:.0%} of {pair['class_a']} with {pair['class_b']}, "
        f"and {pair['share_of_b']:.0%} the other way round. If people would too, consider "
        f"{advice[pair['advice']]}."
        for pair in overlap.slice(0, NAMED).to_pylist()
        if pair["advice"]
    ]


def group_findings(problems: pa.Table) -> list[str]:
    found = set(zip(problems["group"].to_pylist(), problems["problem"].to_pylist(), strict=True))
    kinds = Counter(problem for _, problem in found)
    words = {
        "repeated_label": "with a repeated label",
        "swapped": "with labels that look swapped",
        "more_items_than_classes": "with more items than there are classes",
    }
    parts = [f"{counted(kinds[kind], 'group')} {words[kind]}" for kind in words if kinds[kind]]
    return [f"{'; '.join(parts)} (groups.csv)."] if parts else []


def unlabelled_findings(chances: np.ndarray) -> list[str]:
    sentence = (
        f"No label: {counted(len(chances), 'image')}, of which {(chances > 0.9).sum():,} have a "
        "suggestion with a chance above 0.9 (unlabelled.csv)."
    )
    return [sentence] if len(chances) else []


def skipped_findings(skipped: int) -> list[str]:
    return [f"{counted(skipped, 'input')} skipped; skipped.csv says why."] if skipped else []
