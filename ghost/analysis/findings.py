"""The findings in plain words, for the terminal and the review page."""

from collections import Counter

import numpy as np
import pyarrow as pa

from ghost.analysis.verdicts import AMBIGUOUS, NO_CLASS, VERDICTS, WRONG

WORTH_READING_FROM = 0.2
NAMED = 3


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def matrix_findings(
    cells: pa.Table, images: int, classes: int, seeds: int, threshold: float
) -> list[str]:
    if classes == 2:
        return ["With two classes the ghost rule is void, so there is no sanity matrix."]
    total = sum(cells["count"].to_pylist())
    sentence = (
        f"The sanity matrix holds {total:,} of {images:,} training images ({total / images:.1%}): "
        f"those with one ghost class in {_count(seeds, 'seed')}, at a mean distance under "
        f"{threshold:g}."
    )
    largest = [
        f"{cell['label']} → {cell['ghost_class']} ({cell['count']:,})"
        for cell in cells.slice(0, NAMED).to_pylist()
    ]
    return [f"{sentence} Largest cells: {', '.join(largest)}." if largest else sentence]


def label_findings(p_wrong: np.ndarray, verdict: np.ndarray) -> list[str]:
    """`p_wrong` covers the judged images only."""
    if not len(p_wrong):
        return []
    counts, expected = np.bincount(verdict, minlength=len(VERDICTS)), p_wrong.sum()
    sentences = [
        f"An estimated {expected:,.0f} of {len(p_wrong):,} labels are wrong "
        f"({expected / len(p_wrong):.1%}). Verdicts: {counts[WRONG]:,} wrong, "
        f"{counts[AMBIGUOUS]:,} ambiguous (two classes fit), {counts[NO_CLASS]:,} with no class."
    ]
    worth = p_wrong[p_wrong >= WORTH_READING_FROM]
    if len(worth):
        sentences.append(
            f"The list is worth reading down to row {len(worth):,}, which should turn up about "
            f"{_count(round(worth.sum()), 'wrong label')}. Below that, fewer than one in "
            f"{1 / WORTH_READING_FROM:.0f} is wrong."
        )
    return sentences


def self_check_findings(recovery: dict[str, int] | None) -> list[str]:
    if recovery is None:
        return []
    return [
        f"Self-check: of {_count(recovery['planted'], 'random error')} planted in a separate run, "
        f"{recovery['found']:,} came back as wrong; half ranked in the top "
        f"{recovery['median_rank']:,} of {recovery['images']:,}, and nine in ten in the top "
        f"{recovery['ninetieth_percentile_rank']:,}. Real errors are harder to find."
    ]


def unlearnt_findings(names: list[str], learnt_nothing: bool) -> list[str]:
    if learnt_nothing:
        return [
            "No label was judged: the models do little better than guessing. Try another backbone "
            "or more epochs; with --features, check that its rows are in the source's order."
        ]
    listed = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
    return (
        [f"Not judged, being too rare or too like another class to learn: {listed}."]
        if names
        else []
    )


def overlap_findings(overlap: pa.Table) -> list[str]:
    advice = {"merge": "merging", "second_label": "a second label"}
    return [
        f"{pair['share_of_a']:.0%} of {pair['class_a']} also fits {pair['class_b']}, and "
        f"{pair['share_of_b']:.0%} the other way round: consider {advice[pair['advice']]}."
        for pair in overlap.slice(0, NAMED).to_pylist()
        if pair["advice"]
    ]


def twin_findings(twins: pa.Table) -> list[str]:
    kinds = Counter(twins["kind"].to_pylist())
    sentence = (
        f"Near-identical images: {_count(kinds['different_labels'], 'pair')} with different "
        f"labels, and {kinds['across_splits']:,} more across splits (twins.csv)."
    )
    return [sentence] if kinds else []


def group_findings(problems: pa.Table) -> list[str]:
    found = set(zip(problems["group"].to_pylist(), problems["problem"].to_pylist(), strict=True))
    kinds = Counter(problem for _, problem in found)
    words = {
        "repeated_label": "with a repeated label",
        "swapped": "with labels that look swapped",
        "more_items_than_classes": "with more items than there are classes",
    }
    parts = [f"{_count(kinds[kind], 'group')} {words[kind]}" for kind in words if kinds[kind]]
    return [f"{'; '.join(parts)} (groups.csv)."] if parts else []


def skipped_findings(skipped: int) -> list[str]:
    return [f"{_count(skipped, 'input')} skipped; skipped.csv says why."] if skipped else []
