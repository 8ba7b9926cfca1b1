"""Other ways to find wrong labels. Each is tuned on the truth, in its own favour."""

import warnings
from time import perf_counter

import numpy as np
import torch
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from ghost.bench.scores import Finding, f1

FIRST_STEPS, FARTHEST_STEP = (-5, -4, -3), 12  # C is 10 to the power of half a step
SCORES = ("self_confidence", "normalized_margin", "confidence_weighted_entropy")
FILTERS = ("prune_by_noise_rate", "prune_by_class", "both", "confident_learning")
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)  # in order, a fold would be one split
MARGIN_EPOCHS = (2, 5, 10)


def _precision(wrong: np.ndarray, ranking: np.ndarray) -> float:
    """Here and below, `wrong` may be masked where the truth is not known."""
    known = ~np.ma.getmaskarray(wrong)
    return float(average_precision_score(np.asarray(wrong)[known], ranking[known]))


def _f1(wrong: np.ndarray, flagged: np.ndarray) -> float:
    known = ~np.ma.getmaskarray(wrong)
    return f1(np.asarray(wrong)[known], flagged[known])


def _best_ranking(wrong: np.ndarray, rankings: dict[str, np.ndarray]) -> str:
    return max(rankings, key=lambda key: _precision(wrong, rankings[key]))


def _best_flags(wrong: np.ndarray, flags: dict[str, np.ndarray]) -> str:
    return max(flags, key=lambda key: _f1(wrong, flags[key]))


def regressions(
    features: np.ndarray, labels: np.ndarray, wrong: np.ndarray
) -> tuple[dict[str, np.ndarray], float]:
    """5-fold logistic regression at each C, and the mean seconds of one.

    The grid grows until neither cleanlab's best AP nor its best F1 lies at an end of it.
    """
    predicted, results, seconds, steps = {}, {}, 0.0, set(FIRST_STEPS)
    while steps:
        for step in steps:
            c, start = 10 ** (step / 2), perf_counter()
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model = LogisticRegression(C=c, max_iter=300)
                chances = cross_val_predict(
                    model, features, labels, cv=FOLDS, method="predict_proba"
                )
            seconds += perf_counter() - start
            predicted[name := f"C={c:.1g}"] = chances
            found = confident_learning({name: chances}, labels, wrong)["cleanlab"]
            results[step] = _precision(wrong, found.ranking), _f1(wrong, found.flagged)
        best = [
            max(results, key=lambda s: (results[s][i], -abs(s - FIRST_STEPS[1]))) for i in (0, 1)
        ]
        around = {step + side for step in best for side in (-1, 1)}
        steps = {step for step in around - results.keys() if abs(step) <= FARTHEST_STEP}
    return predicted, seconds / len(predicted)


def confident_learning(
    predicted: dict[str, np.ndarray],
    labels: np.ndarray,
    wrong: np.ndarray,
    seconds: float | None = None,
) -> dict[str, Finding]:
    """cleanlab, and "the prediction differs from the label", on the best of the `predicted`."""
    rankings = {
        f"{c} {score}": 1 - get_label_quality_scores(labels, p, method=score)
        for c, p in predicted.items()
        for score in SCORES
    }
    flags = {
        f"{c} {rule}": find_label_issues(labels, p, filter_by=rule, n_jobs=1)
        for c, p in predicted.items()
        for rule in FILTERS
    }
    differs = {c: p.argmax(axis=1) != labels for c, p in predicted.items()}
    ranking, rule = _best_ranking(wrong, rankings), _best_flags(wrong, flags)
    chance, best = rankings[f"{ranking.split()[0]} self_confidence"], _best_flags(wrong, differs)
    return {
        "cleanlab": Finding(rankings[ranking], flags[rule], chance, seconds, f"{ranking}; {rule}"),
        "prediction differs": Finding(differs[best], differs[best], None, seconds, best),
    }


def area_under_margin(features: np.ndarray, labels: np.ndarray, wrong: np.ndarray) -> Finding:
    """Pleiss et al. (2020) on a linear layer; a negative mean margin is flagged."""
    start = perf_counter()
    inputs, targets = torch.tensor(features), torch.tensor(labels)
    torch.manual_seed(0)
    layer = torch.nn.Linear(inputs.shape[1], int(targets.max()) + 1)
    for parameter in layer.parameters():
        torch.nn.init.zeros_(parameter)  # or the first margins are those of the random start
    optimiser = torch.optim.SGD(layer.parameters(), lr=0.002, momentum=0.9)
    total, rankings = torch.zeros(len(targets)), {}
    for epoch in range(1, max(MARGIN_EPOCHS) + 1):
        for rows in torch.randperm(len(targets)).split(128):
            logits, label = layer(inputs[rows]), targets[rows, None]
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(logits, label[:, 0]).backward()
            optimiser.step()
            seen = logits.detach()
            total[rows] += seen.scatter(1, label, -torch.inf).amax(1) - seen.gather(1, label)[:, 0]
        if epoch in MARGIN_EPOCHS:
            rankings[f"{epoch} epochs"] = total.numpy().copy()
    flags = {key: ranking > 0 for key, ranking in rankings.items()}
    ranking, rule = _best_ranking(wrong, rankings), _best_flags(wrong, flags)
    return Finding(
        rankings[ranking], flags[rule], None, perf_counter() - start, f"{ranking}; {rule}"
    )
