"""Whether cleaning pays: one linear model, trained on the labels as they are, fixed and dropped."""

from typing import Any

import numpy as np

from ghost.analysis.beliefs import infer_beliefs
from ghost.analysis.evidence import gather_evidence
from ghost.analysis.judges import JudgeInputs, logistic
from ghost.analysis.label_model import fit_label_model
from ghost.analysis.space import map_space
from ghost.analysis.verdicts import WRONG, reach_verdicts

MOST_ROWS = 20_000
FEWEST_ROWS = 100
MOST_CLASSES = 1000
ITERATIONS = 30
STANDARD_ERRORS = 2


def measure_payoff(judge_inputs: JudgeInputs, is_train: np.ndarray) -> dict[str, Any] | None:
    """None for a set too small to tell.

    The scored rows keep their given labels, suspects included, and play no part in finding the
    training rows' suspects. So the cleaning cannot agree with itself.
    """
    assert judge_inputs.space is not None
    folds, labels, classes = (
        judge_inputs.space.folds,
        judge_inputs.examples.labels,
        judge_inputs.examples.classes,
    )
    trained, scored = folds.order[is_train[folds.order]], folds.order[~is_train[folds.order]]
    scored = scored[~np.isin(folds.groups[scored], folds.groups[trained])]
    if not (has_test_rows := len(scored) >= FEWEST_ROWS):
        trained, scored = trained[folds.of[trained] != 0], trained[folds.of[trained] == 0]
    trained, scored = trained[:MOST_ROWS], scored[:MOST_ROWS]
    fewest = min(len(np.unique(folds.groups[rows])) for rows in (trained, scored))
    if fewest < FEWEST_ROWS or classes > MOST_CLASSES:
        return None

    examples, inputs = judge_inputs.examples.take(trained), judge_inputs.space.points.inputs
    alone = JudgeInputs(examples, space := map_space(inputs[trained], examples))
    evidence = gather_evidence(alone)
    beliefs = infer_beliefs(fit_label_model(evidence, examples), evidence, examples)
    verdicts = reach_verdicts(beliefs, examples)
    wrong, everything = verdicts.verdict == WRONG, np.ones(len(trained), bool)
    ways = {
        "as_is": (examples.labels, everything),
        "fixed": (np.where(wrong, verdicts.suggested, examples.labels), everything),
        "dropped": (examples.labels, ~wrong),
    }
    targets, used = map(np.stack, zip(*ways.values(), strict=True))
    penalty = logistic.PENALTY * alone.noise_to_signal()
    weights = logistic.fit(space.points[:], targets, used, classes, penalty, ITERATIONS)
    seen = logistic.with_intercept(space.points.like(inputs[scored]))
    right = np.stack([(seen @ fit.T).argmax(axis=1) == labels[scored] for fit in weights])
    gaps = right[1:].astype(int) - right[0]
    return {
        **{name: round(float(hits.mean()), 4) for name, hits in zip(ways, right, strict=True)},
        "margin": round(float(STANDARD_ERRORS * gaps.std(axis=1).max() / len(scored) ** 0.5), 4),
        "trained_on": len(trained),
        "suspects": int(wrong.sum()),
        "scored_on": len(scored),
        "scored_split": "val and test" if has_test_rows else "train",
    }
