"""cleanlab's multi-annotator module, tuned on the truth in its own favour."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.multiannotator import (
    get_active_learning_scores,
    get_label_quality_multiannotator,
    get_majority_vote_label,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import StandardScaler

from ghost.bench.baselines import FILTERS, FOLDS

FIRST_STEPS, FARTHEST_STEP = (-6, -5, -4), 12  # C is 10 to the power of half a step


class Crowdlab(NamedTuple):
    consensus: np.ndarray
    chance: np.ndarray | None
    annotators: np.ndarray  # each one's quality
    probabilities: np.ndarray
    settings: dict[str, Any]


def _with_gaps(answers: np.ndarray) -> np.ndarray:
    return np.where(answers < 0, np.nan, answers)


def _predicted(features: np.ndarray, labels: np.ndarray, step: int) -> np.ndarray:
    model = LogisticRegression(C=10 ** (step / 2), max_iter=300, tol=1e-3)
    return cross_val_predict(model, features, labels, cv=FOLDS, method="predict_proba")


def crowdlab(answers: np.ndarray, probabilities: np.ndarray, **settings: Any) -> Crowdlab:
    """`answers` are [images, annotators], with -1 for none."""
    with warnings.catch_warnings(action="ignore"):
        found = get_label_quality_multiannotator(
            _with_gaps(answers),
            probabilities,
            calibrate_probs=settings["calibrated"],
            return_detailed_quality=False,
            verbose=False,
        )
    images, people = found["label_quality"], found["annotator_stats"].sort_index()
    return Crowdlab(
        images["consensus_label"].to_numpy(int),
        images["consensus_quality_score"].to_numpy(),
        people["annotator_quality"].to_numpy(),
        probabilities,
        settings,
    )


def _relabelled(answers: np.ndarray, probabilities: np.ndarray, rule: str) -> Crowdlab:
    """That module refuses one answer an image, so what `find_label_issues` flags is relabelled."""
    labels, rows = answers.max(axis=1), np.arange(len(answers))
    flagged = find_label_issues(labels, probabilities, filter_by=rule, n_jobs=1)
    quality = probabilities[rows, labels] @ (answers >= 0) / (answers >= 0).sum(axis=0)
    consensus = np.where(flagged, probabilities.argmax(axis=1), labels)
    return Crowdlab(consensus, None, quality, probabilities, {"filter": rule})


def tuned_crowdlab(answers: np.ndarray, features: np.ndarray, truth: np.ndarray) -> Crowdlab:
    """The best of its options, at the best C of a grid that grows past it, in one round or two."""

    def merit(found: Crowdlab) -> float:
        return (found.consensus == truth).mean()

    def best_with(labels: np.ndarray, step: int, rounds: int) -> Crowdlab:
        predicted = _predicted(features, labels, step)
        if is_single:
            best = max((_relabelled(answers, predicted, rule) for rule in FILTERS), key=merit)
        else:
            best = max(
                (crowdlab(answers, predicted, calibrated=c) for c in (False, True)), key=merit
            )
        return best._replace(settings=best.settings | {"log_c": step / 2, "rounds": rounds})

    features = StandardScaler().fit_transform(features.astype(np.float32))
    is_single = (answers >= 0).sum(axis=1).max() == 1
    np.random.seed(0)  # cleanlab breaks ties with NumPy's global generator
    with warnings.catch_warnings(action="ignore"):
        gaps = _with_gaps(answers)
        majority = (
            answers.max(axis=1) if is_single else get_majority_vote_label(gaps, verbose=False)
        )
    tried: dict[int, Crowdlab] = {}
    steps = set(FIRST_STEPS)
    while steps:
        tried |= {step: best_with(majority, step, 1) for step in steps}
        step = max(tried, key=lambda each: merit(tried[each]))
        steps = {s for s in (step - 1, step + 1) if s not in tried and abs(s) <= FARTHEST_STEP}
    return max(tried[step], best_with(tried[step].consensus, step, 2), key=merit)


def asking_order(answers: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """ActiveLab's, with the image that most needs another answer first."""
    with warnings.catch_warnings(action="ignore"):
        return np.argsort(get_active_learning_scores(_with_gaps(answers), probabilities)[0])
