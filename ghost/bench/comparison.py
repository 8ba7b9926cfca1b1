"""Scoring a finished audit against the truth, and the baselines on the same inputs."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from ghost.analysis.beliefs import infer_beliefs
from ghost.analysis.label_model import fit_label_model
from ghost.analysis.verdicts import WRONG, reach_verdicts
from ghost.api.check_labels import check_labels
from ghost.bench import baselines
from ghost.bench.scores import OURS, Finding, scores
from ghost.decisions.changes import plan_changes
from ghost.decisions.reading import Decided
from ghost.errors import GhostError
from ghost.files.arrow import read_arrow, to_array
from ghost.files.matrix import read_matrix
from ghost.log import log
from ghost.results import layout
from ghost.results.judgements import read_evidence
from ghost.results.rows import Rows
from ghost.results.store import Store
from ghost.steps.judge import read_judge_inputs

ACCEPT_ABOVE = 0.9
TEMPERATURES = (0.05, 0.1, 0.2)


def compare(name: str, folder: Path, truth: np.ndarray, seconds: float) -> list[dict[str, Any]]:
    """`truth` holds the true label of each of the audit's rows, as text."""
    store, table = Store.open(folder), read_arrow(folder / layout.AUDIT)[0]
    wrong, ours = to_array(table["label"]) != truth, Finding.of(table, seconds)
    findings = {OURS: ours, **_others(store, wrong)}
    rows = [{"labels": name, "method": k, **scores(wrong, v)} for k, v in findings.items()]
    rows[0] |= _accepted(store, truth)
    if (is_test := to_array(table["split"]) == "test").any():
        rows += [
            {"labels": f"{name}, test rows", "method": method}
            | scores(wrong[is_test], findings[method].take(is_test))
            for method in (OURS, "cleanlab")
        ]
    return rows


def _accepted(store: Store, truth: np.ndarray) -> dict[str, int]:
    """What `ghost apply --accept-above` would do."""
    true_label = dict(zip(store.index["id"].to_pylist(), truth, strict=True))
    changes = plan_changes(store, Decided(), [], ACCEPT_ABOVE).items()
    return {
        "fixed": sum(change.new == true_label[image] for image, change in changes),
        "broken": sum(change.old == true_label[image] for image, change in changes),
    }


def _others(store: Store, wrong: np.ndarray) -> dict[str, Finding]:
    rows, inputs = Rows.of(store), read_matrix(store.folder / layout.INPUTS)
    findings, networks = {}, {}
    if inputs.ndim != 2:  # pixels: the baselines get their principal components, and our networks
        case = read_judge_inputs(store)
        assert case.space is not None
        assert case.distances is not None
        inputs = case.space.points[:]
        inputs = inputs / inputs.std(dtype=np.float64)
        distances = rows.in_store_order(case.distances[:])
        networks = {f"networks/{t}": softmax(-distances / t, axis=1) for t in TEMPERATURES}
        evidence = read_evidence(store.folder)
        evidence = evidence.only(set(evidence.judges) - {"networks"})
        beliefs = infer_beliefs(fit_label_model(evidence, case.examples), evidence, case.examples)
        verdicts = reach_verdicts(beliefs, case.examples)
        without = Finding(verdicts.p_wrong, verdicts.verdict == WRONG, verdicts.p_wrong)
        findings[f"{OURS} without networks"] = without.take(np.argsort(rows.order))

    features, labels = rows.in_store_order(inputs).astype(np.float32), store.labels
    predicted, seconds = baselines.regressions(features, labels, wrong)
    predicted |= networks
    findings |= baselines.confident_learning(predicted, labels, wrong, seconds)
    findings["area under the margin"] = baselines.area_under_margin(features, labels, wrong)
    theirs = predicted[str(findings["cleanlab"].tuned).split()[0]]
    try:
        checked = check_labels(labels, probabilities=theirs, splits=store.index["split"])
        findings[f"{OURS} on cleanlab's probabilities"] = Finding.of(checked)
    except GhostError as error:
        log.info(f"cleanlab's probabilities were refused: {error}")
    return findings
