"""A model of how labels go wrong, fitted to the given labels alone.

    P(label | image) = sum over classes t of P(t | image) P(label | t, how hard the image is)

The first factor weighs the judges' evidence. The second has an error rate for each class, a pull
for each pair of classes, and lets hard images be mislabelled more often. Bayes' rule then gives
the chance of each true class, given the image and its label.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ghost.analysis.evidence import Evidence
from ghost.files.matrix import blocks

FITTED_ROWS = 100_000
USUAL_LOG_ODDS = -3.5  # 3% of labels wrong, before any evidence
PRIOR_DEVIATIONS = {
    "weights": 2.0,
    "class_biases": 1.5,
    "log_odds": 1.5,
    "class_log_odds": 0.5,
    "pair_pulls": 1.0,
    "hardness": 1.0,
    "untrained_log_odds": 1.5,
}


@dataclass(frozen=True)
class Beliefs:
    """Chances for each of the evidence's candidates, [rows, C]."""

    from_image: np.ndarray
    with_label: np.ndarray


def sharpening(error_rate: float) -> float:
    """How much surer of the true class to be than of the label that an annotator would give.

    Mistakes that follow the look of an image are fitted as if they were doubt about its class.
    Labels alone cannot separate the two, and the more annotators err, the more of the doubt is
    theirs.
    """
    return 1 + 4 * error_rate


class _Model:
    def __init__(self, evidence: Evidence, train: int, classes: int) -> None:
        self.evidence, self.classes = evidence, classes
        self.fitted = slice(0, min(train, FITTED_ROWS))
        deviations = evidence.signals[self.fitted].std(axis=(0, 1), dtype=np.float64)
        self.scales = torch.tensor(1 / deviations.clip(min=1e-2), dtype=torch.float32)
        self.clarities = np.sort(evidence.clarity[self.fitted])
        # Only pairs that occur get a pull of their own; one more slot, fixed at 0, serves the rest.
        self.pairs = np.unique(self._pair_codes(self.fitted)[:, 1:])
        sizes = {
            "weights": len(self.scales),
            "class_biases": classes,
            "class_log_odds": classes,
            "pair_pulls": len(self.pairs),
        }
        self.values = {name: torch.zeros(sizes.get(name, 1)) for name in PRIOR_DEVIATIONS}

    def _pair_codes(self, block: slice) -> np.ndarray:
        candidates = self.evidence.candidates[block].astype(np.int64)
        return candidates * self.classes + candidates[:, :1]

    def inputs(self, block: slice) -> tuple[Tensor, ...]:
        codes = self._pair_codes(block)
        pair = np.searchsorted(self.pairs, codes).clip(max=len(self.pairs) - 1)
        pair[self.pairs[pair] != codes] = len(self.pairs)
        rank = np.searchsorted(self.clarities, self.evidence.clarity[block]) / len(self.clarities)
        return (
            torch.tensor(self.evidence.signals[block]).float() * self.scales,
            torch.tensor(self.evidence.candidates[block]).long(),
            torch.tensor(pair),
            torch.tensor(1 - 2 * rank).float()[:, None],
        )

    def terms(self, inputs: tuple[Tensor, ...], untrained: bool) -> tuple[Tensor, Tensor]:
        """Logits of the true class, and log P(label | true class), both [rows, C]."""
        signals, candidates, pair, hardness = inputs
        value = self.values
        weights = value["weights"] + 2 / len(self.scales)
        logits = signals @ weights + value["class_biases"][candidates]

        log_odds = USUAL_LOG_ODDS + value["log_odds"] + value["class_log_odds"][candidates]
        log_odds = log_odds + value["hardness"] * hardness + untrained * value["untrained_log_odds"]
        others = self.classes - 1
        true_classes = torch.from_numpy(self.pairs // self.classes)
        total_pull = torch.full((self.classes,), float(others)).index_add(
            0, true_classes, value["pair_pulls"].expm1()
        )
        log_total = torch.nn.functional.softplus(log_odds + (total_pull / others).log()[candidates])
        pulls = torch.nn.functional.pad(value["pair_pulls"], (0, 1))[pair]
        is_rival = torch.arange(candidates.shape[1]) > 0
        return logits, (log_odds + pulls - np.log(others)) * is_rival - log_total

    def fit(self, names: list[str], block: slice, untrained: bool) -> float:
        """Find the likeliest values of `names`, and return the error rate that they imply."""
        inputs = self.inputs(block)
        free = [self.values[name].requires_grad_() for name in names]
        optimiser = torch.optim.LBFGS(free, max_iter=150, line_search_fn="strong_wolfe")

        def joint() -> Tensor:
            logits, emission = self.terms(inputs, untrained)
            return logits.log_softmax(1) + emission

        def cost() -> Tensor:
            optimiser.zero_grad()
            prior = sum((self.values[n] / PRIOR_DEVIATIONS[n]).square().sum() / 2 for n in names)
            total = (prior - joint().logsumexp(1).sum(dtype=torch.float64)) / len(inputs[0])
            total.backward()
            return total.detach()

        optimiser.step(cost)
        for value in free:
            value.requires_grad_(False)
        return 1 - joint().softmax(1)[:, 0].mean().item()


def infer_beliefs(evidence: Evidence, train: int, classes: int) -> Beliefs:
    """The first `train` rows fit the model; the others only set their own overall error rate."""
    model, rows = _Model(evidence, train, classes), len(evidence.candidates)
    shared = [name for name in PRIOR_DEVIATIONS if name != "untrained_log_odds"]
    sharpness = sharpening(model.fit(shared, model.fitted, untrained=False))
    if rows > train:
        sample = slice(train, min(rows, train + FITTED_ROWS))
        model.fit(["untrained_log_odds"], sample, untrained=True)

    from_image, with_label = (np.empty(evidence.candidates.shape, np.float32) for _ in range(2))
    for first, count, untrained in ((0, train, False), (train, rows - train, True)):
        for part in blocks(count, 65_536):
            block = slice(first + part.start, first + part.stop)
            logits, emission = model.terms(model.inputs(block), untrained)
            from_image[block] = logits.softmax(1).numpy()
            with_label[block] = (sharpness * logits + emission).softmax(1).numpy()
    return Beliefs(from_image, with_label)
