"""Scoring a finished audit against the truth, and the baselines on the same inputs."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from ghost.api.check_labels import check_labels
from ghost.bench import baselines
from ghost.bench.scores import OURS, Finding, scores
from ghost.bench.spot_checks import spot_check_scores
from ghost.decisions.changes import plan_changes
from ghost.decisions.reading import Decided
from ghost.errors import GhostError
from ghost.files.arrow import read_arrow, to_array
from ghost.files.atomic import write_text
from ghost.files.keys import key_of
from ghost.files.matrix import read_matrix
from ghost.log import log
from ghost.results import layout
from ghost.results.error_counts import assess
from ghost.results.rows import Rows
from ghost.results.store import Store
from ghost.steps.judge import read_judge_inputs

ACCEPT_ABOVE = 0.9
TEMPERATURES = (0.05, 0.1, 0.2)
PEERS = Path("peers.json")  # their results, which take far longer than ours to find again


def compare(
    name: str, folder: Path, truth: np.ndarray, seconds: float | None = None, peers: bool = True
) -> list[dict[str, Any]]:
    """A row of scores for each method.

    `truth` holds the true label of each of the audit's rows, or None where it is not known. Such
    rows are not scored, and count as right in the bounds and the spot checks.
    """
    store, table = Store.open(folder), read_arrow(folder / layout.AUDIT)[0]
    known, truth = np.array([label is not None for label in truth]), truth.astype(str)
    wrong = known & (to_array(table["label"]) != truth)
    findings = {OURS: Finding.of(table, seconds)}
    if peers and wrong.any():
        findings |= _peers(store, wrong, known)
    rows = [
        {"labels": name, "method": method, **scores(wrong[known], finding.take(known))}
        for method, finding in findings.items()
    ]
    summary, is_wrong = (
        json.loads((folder / layout.SUMMARY).read_bytes()),
        to_array(table["verdict"]) == "wrong",
    )
    rows[0] |= {
        "images": len(table),
        "low": summary["interval"][0],
        "high": summary["interval"][1],
        "disagreement": round((1 - summary["held_out_accuracy"]) * len(table)),
        "called_wrong": int((is_wrong & known).sum()),
        "rightly_called_wrong": int((is_wrong & wrong).sum()),
    }
    rows[0] |= _accepted(store, truth) | spot_check_scores(assess(store, {}).prior, wrong)
    if (is_test := known & (to_array(table["split"]) == "test")).any() and len(findings) > 1:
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


def _peers(store: Store, wrong: np.ndarray, known: np.ndarray) -> dict[str, Finding]:
    """The baselines, and ours on cleanlab's probabilities."""
    inputs, path = read_matrix(store.folder / layout.INPUTS), store.folder / PEERS
    key = key_of(np.asarray(inputs), store.labels, wrong, known)
    if not path.exists() or (saved := json.loads(path.read_bytes()))["key"] != key:
        found, probabilities = _baselines(store, inputs, wrong, known)
        saved = {"key": key, "probabilities": probabilities}
        saved["findings"] = {method: vars(finding) for method, finding in found.items()}
        write_text(path, json.dumps(saved, default=np.ndarray.tolist))
        saved = json.loads(path.read_bytes())
    findings = {}
    for method, fields in saved["findings"].items():
        arrays = {
            name: np.array(value) for name, value in fields.items() if isinstance(value, list)
        }
        findings[method] = Finding(**fields | arrays)
    try:
        theirs, splits = np.array(saved["probabilities"]), store.index["split"]
        checked = check_labels(store.labels, probabilities=theirs, splits=splits)
        findings[f"{OURS} on cleanlab's probabilities"] = Finding.of(checked)
    except GhostError as error:
        log.info(f"cleanlab's probabilities were refused: {error}")
    return findings


def _baselines(
    store: Store, inputs: np.ndarray, wrong: np.ndarray, known: np.ndarray
) -> tuple[dict[str, Finding], np.ndarray]:
    """Their findings, and the probabilities from which cleanlab ranks best."""
    rows, networks = Rows.of(store), {}
    if inputs.ndim != 2:  # pixels: the baselines get their principal components, and our networks
        judged_by = read_judge_inputs(store)
        assert judged_by.space is not None
        assert judged_by.distances is not None
        inputs = judged_by.space.points[:]
        inputs = inputs / inputs.std(dtype=np.float64)
        distances = rows.in_store_order(judged_by.distances[:])
        networks = {f"networks/{t}": softmax(-distances / t, axis=1) for t in TEMPERATURES}

    features, labels = rows.in_store_order(inputs).astype(np.float32), store.labels
    truth = np.ma.masked_array(wrong, ~known)
    predicted, seconds = baselines.regressions(features, labels, truth)
    predicted |= networks
    findings = baselines.confident_learning(predicted, labels, truth, seconds)
    findings["area under the margin"] = baselines.area_under_margin(features, labels, truth)
    return findings, predicted[str(findings["cleanlab"].tuned).split()[0]]
