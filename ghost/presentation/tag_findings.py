"""The findings of a tagged set, as sentences."""

from collections import Counter
from typing import Any

from ghost.presentation import findings
from ghost.presentation.check_findings import check_findings

NO_MATRIX = "A set of tags has no sanity matrix, since its images may have a second label already."


def tag_findings(summary: dict[str, Any], about_decisions: list[str]) -> list[str]:
    """From summary.json, in the order in which to read them."""
    counts, sentences = summary["verdicts"], []
    if counts["not_judged"] < summary["images"]:
        sentences += [
            f"{findings.rate_sentence(summary)} {findings.next_step(summary)}",
            f"Verdicts: {counts['wrong']:,} wrong, {counts['doubtful']:,} doubtful (the tags or "
            "the models may be at fault). Held out, the models agree with every tag of "
            f"{summary['held_out_accuracy']:.1%} of the images.",
        ]
    for kind in ("missing", "extra"):
        suspects = +Counter({name: part[kind] for name, part in summary["classes"].items()})
        if named := [f"{name} ({n:,})" for name, n in suspects.most_common(findings.NAMED)]:
            sentences.append(f"Most often suspected to be {kind}: {', '.join(named)}.")
    if unlearnt := summary["unlearnt_tags"]:
        sentences.append(
            f"Not judged, since the models did not learn them: {findings.listed(unlearnt)}. Such "
            "a tag has too few images, or the features do not show it."
        )
    return [
        *sentences,
        *findings.decision_findings(summary["decisions"]),
        *about_decisions,
        *check_findings(summary),
        *findings.skipped_findings(summary["skipped"]),
    ]
