"""A model of how labels go wrong, fitted to the given labels alone.

    P(label | image) = sum over classes t of P(t | image) P(label | t)

The first factor weighs the judges' evidence. The second has an error rate for each class, and a
pull towards each other class. docs/verdicts.md has the reasons for the constants.
"""

import numpy as np
import torch
from torch import Tensor

from ghost.analysis.evidence import Evidence

FITTED_ROWS = 100_000
PRIOR_DEVIATIONS = {
    "weights": 2.0,
    "class_biases": 1.5,
    "clarity": 1.0,
    "rate": 3.0,
    "class_rates": 0.5,
    "pair_pulls": 1.5,
    "untrained_rate": 1.5,
}
FIRST_RATE_LOGIT = -1.0  # from below, the fit can stick at no errors at all
MOST_OF_CHANCE = 0.8  # labels must beat guessing, or the classes could be renamed at will
# Doubt about the class and errors in the labels can explain the same data. These two break the tie
# in favour of errors: a share of the images assumed wrong, and a reward that grows with the rate.
ASSUMED_ERRORS = 0.002
ERROR_REWARD = 0.3

Selection = slice | np.ndarray


class NoiseModel:
    """The first `train` rows fit it; the others only set their own overall error rate."""

    def __init__(self, evidence: Evidence, train: int, classes: int) -> None:
        self.evidence, self.classes = evidence, classes
        distinct = np.arange(train) if evidence.distinct is None else evidence.distinct
        self.fitted = distinct[distinct < train][:FITTED_ROWS]
        deviations = evidence.signals[self.fitted].std(axis=(0, 1), dtype=np.float64)
        self.scales = torch.tensor(1 / deviations.clip(min=1e-2), dtype=torch.float32)
        self.clarities = np.sort(evidence.clarity[self.fitted])
        # Only pairs that occur get a pull of their own; one more slot, fixed at 0, serves the rest.
        self.pairs = np.unique(self._pair_codes(self.fitted)[:, 1:])
        sizes = {
            "weights": len(self.scales),
            "class_biases": classes,
            "class_rates": classes,
            "pair_pulls": len(self.pairs),
        }
        self.values = {name: torch.zeros(sizes.get(name, 1)) for name in PRIOR_DEVIATIONS}
        self._fit([name for name in self.values if name != "untrained_rate"], self.fitted, False)
        if (rows := len(evidence.candidates)) > train:
            self._fit(["untrained_rate"], slice(train, min(rows, train + FITTED_ROWS)), True)

    def _pair_codes(self, block: Selection) -> np.ndarray:
        candidates = self.evidence.candidates[block].astype(np.int64)
        return candidates * self.classes + candidates[:, :1]

    def inputs(self, block: Selection) -> tuple[Tensor, ...]:
        codes = self._pair_codes(block)
        pair = np.searchsorted(self.pairs, codes).clip(max=len(self.pairs) - 1)
        pair[self.pairs[pair] != codes] = len(self.pairs)
        rank = np.searchsorted(self.clarities, self.evidence.clarity[block]) / len(self.clarities)
        return (
            torch.tensor(self.evidence.signals[block]).float() * self.scales,
            torch.tensor(self.evidence.candidates[block]).long(),
            torch.tensor(pair),
            torch.tensor(2 * rank - 1).float()[:, None],
        )

    def rates(self, untrained: bool = False) -> Tensor:
        """The share of each true class that is labelled otherwise."""
        value = self.values
        logits = FIRST_RATE_LOGIT + value["rate"] + value["class_rates"]
        logits = logits + untrained * value["untrained_rate"]
        return MOST_OF_CHANCE * (1 - 1 / self.classes) * logits.clamp(min=-30).sigmoid()

    def terms(self, inputs: tuple[Tensor, ...], untrained: bool) -> tuple[Tensor, Tensor]:
        """Logits of the true class, and log P(label | true class), both [rows, C]."""
        signals, candidates, pair, clarity = inputs
        value, rates = self.values, self.rates(untrained)
        # Never negative: the difference of two leave-one-out votes would give the label away.
        logits = signals @ torch.nn.functional.softplus(value["weights"])
        logits = logits + _pick(value["class_biases"], candidates)
        # A temperature that follows clarity, or the judges' own blunders pass for wrong labels.
        logits = logits * (value["clarity"].clamp(-3, 3) * clarity).exp()

        pulls = value["pair_pulls"].clamp(-12, 12)
        true_classes = torch.from_numpy(self.pairs // self.classes)
        totals = torch.full_like(rates, self.classes - 1).index_add(0, true_classes, pulls.expm1())
        mistaken = _pick((rates / totals.clamp(min=1e-6)).log(), candidates[:, 1:])
        mistaken = mistaken + _pick(torch.nn.functional.pad(pulls, (0, 1)), pair[:, 1:])
        return logits, torch.cat([_pick((-rates).log1p(), candidates[:, :1]), mistaken], dim=1)

    def even_emission(self, rows: int, untrained: bool) -> Tensor:
        """log P(label | true class) if all errors were alike."""
        rate = self.mean_rate(untrained)
        emission = torch.full((rows, self.evidence.candidates.shape[1]), rate / (self.classes - 1))
        emission[:, 0] = 1 - rate
        return emission.log()

    def mean_rate(self, untrained: bool = False) -> float:
        return float(self.rates(untrained).numpy()[self.evidence.candidates[self.fitted, 0]].mean())

    def _fit(self, names: list[str], block: Selection, untrained: bool) -> None:
        inputs = self.inputs(block)
        rows, labels = len(inputs[0]), inputs[1][:, 0]
        shares = torch.bincount(labels, minlength=self.classes) / rows
        free = [self.values[name].requires_grad_() for name in names]
        optimiser = torch.optim.LBFGS(free, max_iter=100, line_search_fn="strong_wolfe")

        def cost() -> Tensor:
            optimiser.zero_grad()
            logits, emission = self.terms(inputs, untrained)
            fit = (logits.log_softmax(1) + emission).logsumexp(1).sum(dtype=torch.float64)
            prior = sum((self.values[n] / PRIOR_DEVIATIONS[n]).square().sum() / 2 for n in names)
            rate = self.rates(untrained) @ shares
            total = (prior - fit) / rows - ASSUMED_ERRORS * rate.log() - ERROR_REWARD * rate**2
            total.backward()
            return total.detach()

        optimiser.step(cost)
        for value in free:
            value.requires_grad_(False)


def _pick(values: Tensor, positions: Tensor) -> Tensor:
    """`values[positions]`, whose gradient is several times as slow."""
    return values.index_select(0, positions.flatten()).view(positions.shape)
