"""Other judges of tags: cleanlab, tuned on the truth, and a head with the ghost loss."""

from typing import Any

import numpy as np
import torch
from cleanlab.multilabel_classification.rank import get_label_quality_scores
from sklearn.metrics import average_precision_score
from torch.nn import functional as F

from ghost.analysis.folds import FOLDS
from ghost.analysis.neighbours import Projection
from ghost.kernels.loss import reference
from ghost.loss import HitOrMiss

COMPONENTS = 384
FIRST_STEPS, FARTHEST_STEP = (-5, -4), 10  # C is 10 to the power of half a step
SCORES = ("self_confidence", "confidence_weighted_entropy")
AGGREGATORS: dict[str, dict[str, Any]] = {
    "moving average": {"method": "exponential_moving_average", "alpha": 0.8},
    "minimum": {"method": "exponential_moving_average", "alpha": 1.0},
    "softmin": {"method": "softmin", "temperature": 0.1},
}
EPOCHS, BATCH, LEARNING_RATE, VECTOR = 12, 128, 0.02, 8


class TunedCleanlab:
    """On 5-fold logistic regression. C is tuned on the first draw, and the score on each."""

    def __init__(self, inputs: np.ndarray) -> None:
        projection = Projection.fit(inputs, COMPONENTS)
        self.points = torch.from_numpy(projection(inputs))
        self.variances = torch.from_numpy(projection.deviations**2)
        self.step: int | None = None

    def ranking(self, given_tags: np.ndarray, wrong: np.ndarray) -> tuple[np.ndarray, str]:
        """The best one, and its settings. The grid grows until the best C is not at an end."""
        labels = [np.flatnonzero(row).tolist() for row in given_tags]
        tried: dict[tuple[int, str], np.ndarray] = {}
        steps = set(FIRST_STEPS) if self.step is None else {self.step}
        while steps:
            for step in steps:
                chances = self._regression(given_tags, 10 ** (step / 2))
                for score in SCORES:
                    for name, aggregator in AGGREGATORS.items():
                        tried[step, f"{score}, {name}"] = -get_label_quality_scores(
                            labels, chances, method=score, aggregator_kwargs=dict(aggregator)
                        )
            best = max(tried, key=lambda key: average_precision_score(wrong, tried[key]))
            around = {best[0] - 1, best[0] + 1} if self.step is None else set()
            steps = {s for s in around - {step for step, _ in tried} if abs(s) <= FARTHEST_STEP}
        self.step = best[0]
        return tried[best], f"C={10 ** (best[0] / 2):.1g}, {best[1]}"

    def _regression(self, given_tags: np.ndarray, c: float) -> np.ndarray:
        """scikit-learn's objective for each tag and fold, solved for all of them at once."""
        targets, (rows, tags) = torch.from_numpy(given_tags).float(), given_tags.shape
        folds = torch.from_numpy(np.random.default_rng(0).permutation(rows) % FOLDS)
        is_fitted = (folds != torch.arange(FOLDS)[:, None])[..., None].float()
        rates = targets.mean(dim=0).clamp(1e-3, 1 - 1e-3)
        curvature = 0.5 * rows * rates * (1 - rates)
        strides = (torch.outer(self.variances, curvature) + 1 / c) ** -0.5
        weights = torch.zeros(FOLDS, *strides.shape, requires_grad=True)
        biases = torch.zeros(FOLDS, 1, tags, requires_grad=True)
        solver = torch.optim.LBFGS(
            [weights, biases], max_iter=40, history_size=10, line_search_fn="strong_wolfe"
        )

        def logits() -> torch.Tensor:
            return self.points @ (weights * strides) + rates.logit() + biases * curvature**-0.5

        def cost() -> torch.Tensor:
            solver.zero_grad()
            loss = F.binary_cross_entropy_with_logits(
                logits(), targets.expand(FOLDS, -1, -1), is_fitted, reduction="sum"
            )
            (loss := loss + (weights * strides).square().sum() / (2 * c)).backward()
            return loss

        solver.step(cost)
        return logits().detach()[folds, torch.arange(rows)].double().sigmoid().numpy()


def head_votes(
    points: np.ndarray, given_tags: np.ndarray, folds: np.ndarray | None, has_ghost: bool
) -> np.ndarray:
    """One less each tag's distance, from heads that never saw the row. With no `folds`, one did."""
    inputs, is_present = torch.from_numpy(points), torch.from_numpy(given_tags == 1)
    votes = np.empty(given_tags.shape, np.float32)
    for fold in [None] if folds is None else np.unique(folds):
        scored = np.ones(len(given_tags), bool) if folds is None else folds == fold
        fitted = scored if folds is None else ~scored
        head = _trained_head(inputs[fitted], is_present[fitted], has_ghost)
        votes[scored] = 1 - reference.distance(head(inputs[scored])).detach().numpy()
    return votes


def _trained_head(inputs: torch.Tensor, is_present: torch.Tensor, has_ghost: bool) -> HitOrMiss:
    torch.manual_seed(0)
    head = HitOrMiss(inputs.shape[1], is_present.shape[1], VECTOR)
    optimiser = torch.optim.Adam(head.parameters(), LEARNING_RATE, weight_decay=1e-4)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(inputs)).tensor_split(-(-len(inputs) // BATCH)):
            distances = reference.distance(head(inputs[rows]))
            losses = reference.other_loss(distances)
            if has_ghost:  # the nearest of the absent tags
                ghosts = distances.masked_fill(is_present[rows], torch.inf).argmin(1, keepdim=True)
                losses = losses.scatter(1, ghosts, 0)
            optimiser.zero_grad()
            losses = torch.where(is_present[rows], reference.label_loss(distances), losses)
            losses.sum(dim=1).mean().backward()
            optimiser.step()
    return head.eval()
