"""The findings in plain words, for the terminal and the review page."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.analysis.sanity import nearest_candidates
from ghost.analysis.suspects import WORTH_READING_FROM
from ghost.analysis.verdicts import Verdicts
from ghost.direction import pointing
from ghost.progress import counted
from ghost.training.recipe import FIT_WITHIN, SCRATCH_NETWORKS

NAMED = 3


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


def _estimate(part: dict[str, Any]) -> str:
    return "{:,.0f} ({:,} to {:,})".format(part["estimated_wrong"], *part["interval"])


def decision_findings(counts: dict[str, int]) -> list[str]:
    sentences = []
    if taken := [f"{counts[a]:,} {a}" for a in ("kept", "relabelled", "dropped") if counts[a]]:
        sentences.append(
            f"Decided, and not asked again: {', '.join(taken)}. What follows is about the set "
            "after that."
        )
    if disputed := counts["conflicts"]:
        sentences.append(
            f"Conflicts: the reviewers differ on {counted(disputed, 'image')}, left undecided "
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
        else "Only the clearest errors are called wrong"
    )
    return [
        f"The models cannot tell the classes apart well: held out, they recognise "
        f"{summary['held_out_accuracy']:.0%} of the labels. {effect}. {remedy}, or give your own "
        "model's --probabilities."
    ]


def label_findings(summary: dict[str, Any], p_wrong: np.ndarray) -> list[str]:
    """`p_wrong` covers the judged images only."""
    if not len(p_wrong):
        return []
    counts, splits = summary["verdicts"], summary["splits"]
    by_split = [
        f"{_estimate(splits[name])} in {name}"
        for name in ("train", "val", "test")
        if name in splits
    ]
    sentences = [
        f"An estimated {_estimate(summary)} of {len(p_wrong):,} labels are wrong, or "
        f"{summary['estimated_wrong'] / len(p_wrong):.1%}"
        f"{': ' + ', '.join(by_split) if len(splits) > 1 else ''}. "
        f"Verdicts: {counts['wrong']:,} wrong, {counts['ambiguous']:,} ambiguous (two classes "
        f"fit), {counts['no_class']:,} with no class. Held out, the models agree with "
        f"{summary['held_out_accuracy']:.1%} of the labels."
    ]
    worst = sorted(summary["classes"].items(), key=lambda item: -item[1]["estimated_wrong"])[:NAMED]
    if named := [
        f"{_estimate(part)} labelled {name}" for name, part in worst if part["estimated_wrong"] >= 2
    ]:
        sentences.append(f"Most errors: {', '.join(named)}.")
    worth = p_wrong[p_wrong >= WORTH_READING_FROM]
    if len(worth):
        sentences.append(
            f"The list is worth reading down to row {len(worth):,}, which should turn up about "
            f"{counted(round(worth.sum()), 'wrong label')}. Below that, fewer than one in "
            f"{1 / WORTH_READING_FROM:.0f} is wrong."
        )
    return sentences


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
        f"{check['found']:,} came back as wrong (recall {check['found'] / check['planted']:.0%}"
        f"{'; ' + ', '.join(details) if details else ''})"
    )
    if called := check["found"] + check["false_alarms"]:
        sentence += (
            f", and so did {counted(check['false_alarms'], 'other label')} that had passed "
            f"(precision {check['found'] / called:.0%} among the new verdicts)"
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
    return [f"Not judged, being too rare or too like another class to learn: {listed(names)}."]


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
