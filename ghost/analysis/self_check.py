"""Planting errors among the labels, and counting how many come back."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ghost.analysis.beliefs import infer_beliefs
from ghost.analysis.evidence import gather_evidence
from ghost.analysis.examples import Examples
from ghost.analysis.judges import JudgeInputs
from ghost.analysis.label_model import fit_label_model
from ghost.analysis.verdicts import WRONG, Verdicts, reach_verdicts

PLANTED_SHARE = 0.01
MOST_PLANTED = 200  # in each split


def _chosen(rows: np.ndarray, of: int, random: np.random.Generator) -> np.ndarray:
    count = min(max(int(of * PLANTED_SHARE), 1), MOST_PLANTED, len(rows))
    return random.choice(rows, count, replace=False)


def look_alikes(rivals: np.ndarray, examples: Examples) -> np.ndarray:
    """For each class, the one that is most often the rival of its images."""
    shape = examples.classes, examples.classes
    counts = sparse.csr_array((np.ones(len(rivals)), (examples.labels, rivals)), shape)
    return counts.argmax(axis=1).ravel()  # a column in SciPy 1.13


def check_itself(
    judge_inputs: JudgeInputs, real: Verdicts, split_names: list[str]
) -> dict[str, Any]:
    """Errors go into every split: half to a look-alike class, half to any. `real` has none."""
    examples, random = judge_inputs.examples, np.random.default_rng(0)
    labels, is_look_alike = examples.labels.copy(), np.zeros(len(examples), bool)
    alike, was_suspected = look_alikes(real.rival, examples), real.suspected
    for split in range(len(split_names)):
        members = examples.splits == split
        rows = _chosen(np.flatnonzero(members & ~was_suspected), members.sum(), random)
        labels[rows] += random.integers(1, examples.classes, len(rows))
        labels[rows[1::2]], is_look_alike[rows[1::2]] = alike[examples.labels[rows[1::2]]], True
    changed = replace(examples, labels=labels % examples.classes)

    evidence = gather_evidence(replace(judge_inputs, examples=changed))
    beliefs = infer_beliefs(fit_label_model(evidence, changed), evidence, changed)
    verdicts, planted = reach_verdicts(beliefs, changed), changed.labels != examples.labels
    accused = (verdicts.verdict == WRONG) & ~planted & ~was_suspected

    def counts(rows: np.ndarray) -> dict[str, int]:
        return {
            "planted": int((rows & planted).sum()),
            "found": int((rows & planted & verdicts.suspected).sum()),
            "false_alarms": int((rows & accused).sum()),
        }

    return {
        **counts(np.ones(len(examples), bool)),
        **ranks(verdicts.p_wrong, planted),
        "look_alike": counts(is_look_alike),
        "splits": {name: counts(examples.splits == i) for i, name in enumerate(split_names)},
    }


def ranks(p_wrong: np.ndarray, planted: np.ndarray) -> dict[str, int]:
    """How far down the list the planted errors lie."""
    places = 1 + np.flatnonzero(planted[np.argsort(-p_wrong, kind="stable")])
    median, ninetieth = np.quantile(
        places if len(places) else [0], [0.5, 0.9], method="inverted_cdf"
    )
    return {
        "median_rank": int(median),
        "ninetieth_percentile_rank": int(ninetieth),
        "images": len(p_wrong),
    }
