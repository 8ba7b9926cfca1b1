"""Every finding of an audit as a sentence, in the order in which to read them."""

from typing import Any

import pyarrow as pa

from ghost.presentation import findings
from ghost.presentation.answers import answer_findings
from ghost.presentation.check_findings import check_findings
from ghost.results.judged import Judged
from ghost.results.plan import Plan


def detailed_findings(
    summary: dict[str, Any],
    judged: Judged,
    plan: Plan,
    overlap: pa.Table,
    unlabelled: pa.Table,
    about_decisions: list[str],
    about_matrix: list[str],
) -> list[str]:
    verdicts = judged.verdicts
    return [
        *findings.label_findings(summary),
        *answer_findings(summary),
        *findings.decision_findings(summary["decisions"]),
        *about_decisions,
        *findings.weakness_findings(summary, verdicts, plan.backbone),
        *findings.names_findings(summary),
        *findings.cleaning_findings(summary["cleaning"]),
        *check_findings(summary),
        *findings.shift_findings(judged.shifts, pooled=plan.evidence == "all"),
        *findings.self_check_findings(summary["self_check"]),
        *findings.unlearnt_findings(verdicts, judged.store.classes),
        *about_matrix,
        *findings.overlap_findings(overlap),
        *findings.group_findings(judged.group_problems),
        *findings.unlabelled_findings(unlabelled["chance"].drop_null().to_numpy()),
        *findings.skipped_findings(summary["skipped"]),
    ]
