"""A model of how labels go wrong, fitted to the given labels alone.

    P(label | image) = sum over classes t of P(t | image) P(label | t)

The first factor weighs the judges' evidence. The second has an error rate for each class and
split, its rise on hard images, and a leaning of each class towards each other. docs/verdicts.md
explains the constants.
Arrays are [C, rows] here, since NumPy sums over a short last axis slowly.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from ghost.analysis.evidence import Evidence
from ghost.analysis.examples import Examples

PRIOR_DEVIATIONS = {
    "weights": 2.0,
    "class_biases": 0.7,
    "lead": 0.3,
    "split_sureness": 0.3,
    "rate": 1.5,
    "class_rates": 0.5,
    "split_rates": 1.0,
    "rise": 0.3,
    "confusion_logits": 1.5,
}
USUAL_WEIGHT = 0.5
USUAL_RATE_LOGIT = -3.0
FIRST_RATE_LOGIT = -1.0  # from below, the fit can stick at no errors at all
MOST_OF_CHANCE = 0.8  # labels must beat guessing, or the classes could be renamed at will
ASSUMED_ERRORS = 0.0005  # no set is taken to be flawless, or no single error could be found
SLIPS = 0.002  # of verified labels; without any, one slip would make all judges look unsure
REVIEW_SLIPS = 0.1  # a reviewer is shown the hardest images, and many of them
# Only images whose class is beyond doubt tell the labels' errors from the judges'.
SURE_FROM = 0.9
FEWEST_SURE = 0.15
HIGHEST_RATE_IF_WEAK = 0.1
LEAD_QUANTILES = 65

Values = dict[str, np.ndarray]


@dataclass(frozen=True)
class Batch:
    """Some rows' evidence, as the model reads it."""

    signals: np.ndarray  # [S, C, rows]
    candidates: np.ndarray
    pairs: np.ndarray  # the place of each (candidate, label) among the model's pairs
    cells: np.ndarray  # split x classes + candidate
    lead: np.ndarray  # its rank, from -1 to 1
    splits: np.ndarray
    verified: np.ndarray
    refuted: np.ndarray  # the candidates that a review has ruled out


@dataclass(frozen=True)
class LabelModel:
    classes: int
    scales: np.ndarray  # of the signals
    leads: np.ndarray  # evenly spaced quantiles
    pairs: np.ndarray  # true class x classes + label, for those that have a leaning of their own
    values: Values
    highest_rate: float

    def batch(self, evidence: Evidence, examples: Examples, rows: np.ndarray | slice) -> Batch:
        candidates = np.ascontiguousarray(evidence.candidates[rows].T, np.intp)
        codes = candidates * self.classes + candidates[0]
        pairs = np.searchsorted(self.pairs, codes).clip(max=len(self.pairs) - 1)
        pairs[self.pairs[pairs] != codes] = len(self.pairs)
        signals = np.ascontiguousarray((evidence.signals[rows] * self.scales).T, np.float32)
        lead = np.interp(evidence.lead[rows], self.leads, np.linspace(-1, 1, len(self.leads)))
        splits = examples.splits[rows]
        cells = splits * self.classes + candidates
        truths = np.full(len(splits), -1) if examples.truths is None else examples.truths[rows]
        known = examples.verified[rows], (truths >= 0) & (candidates != truths)
        return Batch(signals, candidates, pairs, cells, lead, splits, *known)

    def rates(self) -> np.ndarray:
        """[splits, classes]: the share of each true class mislabelled, at a middling lead."""
        value = self.values
        logits = USUAL_RATE_LOGIT + value["rate"] + value["class_rates"]
        return self.highest_rate * expit((logits + value["split_rates"][:, None]).clip(min=-30))

    def sureness(self, batch: Batch) -> np.ndarray:
        """It follows the lead and the split, or the judges' own blunders pass for wrong labels."""
        exponent = self.values["lead"] * batch.lead + self.values["split_sureness"][batch.splits]
        return np.exp(exponent.clip(-5, 5)).astype(np.float32)

    def class_logits(self, batch: Batch) -> np.ndarray:
        """Of the true class, from the image alone."""
        # Never negative: the difference of two leave-one-out votes would give the label away.
        weights = np.logaddexp(0, USUAL_WEIGHT + self.values["weights"]).astype(np.float32)
        logits = np.tensordot(weights, batch.signals, 1)
        logits += self.values["class_biases"].astype(np.float32)[batch.candidates]
        return logits * self.sureness(batch)

    def mistake_shares(self) -> tuple[np.ndarray, np.ndarray]:
        """The share of a class's errors that goes to each listed pair, and to any other label."""
        odds, true_classes = (
            np.exp(self.values["confusion_logits"].clip(-12, 12)),
            self.pairs // self.classes,
        )
        totals = self.classes - 1 + np.bincount(true_classes, odds - 1, self.classes)
        return odds / totals[true_classes], 1 / totals

    def error_logits(self, batch: Batch) -> np.ndarray:
        """The log odds of a wrong label, if each candidate is the true class."""
        by_class = logit(self.rates()).astype(np.float32).ravel()[batch.cells]
        return by_class - (self.values["rise"] * batch.lead).astype(np.float32)

    def label_log_chances(self, batch: Batch) -> np.ndarray:
        """log P(the given label | each candidate being the true class)."""
        errors, (listed, other) = self.error_logits(batch), self.mistake_shares()
        confusion_logits = np.append(np.log(listed / other[self.pairs // self.classes]), 0)
        result = errors + np.log(other).astype(np.float32)[batch.candidates]
        result += confusion_logits.astype(np.float32)[batch.pairs]
        result[0] = 0
        return result - np.log1p(np.exp(errors))


def is_weak(from_image: np.ndarray) -> bool:
    """Whether too few of these [rows, C] chances are sure for an error rate to be measured."""
    return bool((from_image.max(axis=1) > SURE_FROM).mean() < FEWEST_SURE)


def softmax(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Chances over the first axis, and the log of what they were divided by."""
    top = logits.max(axis=0)
    odds = np.exp((logits - top).clip(min=-80))  # smaller numbers slow a CPU many times over
    total = odds.sum(axis=0)
    return odds / total, top + np.log(total)


def fit_label_model(evidence: Evidence, examples: Examples) -> LabelModel:
    rows, classes, splits = evidence.sample, examples.classes, examples.splits.max() + 1
    candidates = evidence.candidates[rows].astype(np.int64)
    pairs = np.unique(candidates[:, 1:] * classes + candidates[:, :1])
    deviations = evidence.signals[rows].std(axis=(0, 1), dtype=np.float64)
    sizes = {"weights": len(deviations), "confusion_logits": len(pairs)}
    sizes |= {"class_biases": classes, "class_rates": classes}
    sizes |= {"split_sureness": splits, "split_rates": splits}
    model = LabelModel(
        classes,
        (1 / deviations.clip(min=1e-2)).astype(np.float32),
        np.quantile(evidence.lead[rows], np.linspace(0, 1, LEAD_QUANTILES)),
        pairs,
        {name: np.zeros(sizes.get(name, 1)) for name in PRIOR_DEVIATIONS},
        MOST_OF_CHANCE * (1 - 1 / classes),
    )
    batch = model.batch(evidence, examples, rows)
    fitted = _fit(model, batch)
    if is_weak(softmax(fitted.class_logits(batch))[0].T):
        return _fit(replace(model, highest_rate=HIGHEST_RATE_IF_WEAK), batch)
    return fitted


def _fit(model: LabelModel, batch: Batch) -> LabelModel:
    rows = len(batch.lead)
    lengths = [len(values) for values in model.values.values()]
    priors = np.repeat(list(PRIOR_DEVIATIONS.values()), lengths)
    # A value that few rows bear on takes longer steps, which saves most of the iterations.
    strides = np.sqrt(np.repeat(lengths, lengths))
    strides[: len(model.scales)] = 3

    def at(position: np.ndarray) -> LabelModel:
        parts = np.split(position * strides, np.cumsum(lengths)[:-1])
        return replace(model, values=dict(zip(model.values, parts, strict=True)))

    def cost(position: np.ndarray) -> tuple[float, np.ndarray]:
        merit, slopes = log_likelihood_and_gradient(at(position), batch)
        z = position * strides / priors
        gradient = z / priors - np.concatenate([slopes[name] for name in model.values])
        return (z @ z / 2 - merit) / rows, gradient * strides / rows

    options = {"maxiter": 150, "maxcor": 30, "ftol": 1e-7}
    start = np.repeat([name == "rate" for name in model.values], lengths) / strides
    start *= FIRST_RATE_LOGIT - USUAL_RATE_LOGIT
    return at(minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x)


def log_likelihood_and_gradient(model: LabelModel, batch: Batch) -> tuple[float, Values]:
    """The log likelihood of the labels with the assumed errors, and its gradient."""
    classes, rates = model.classes, model.rates()
    logits, given = model.class_logits(batch), model.label_log_chances(batch)
    given[0, batch.verified], given[1:, batch.verified] = 0, np.log(SLIPS / (classes - 1))
    given[batch.refuted] += np.log(REVIEW_SLIPS / (classes - 1))
    (before, total_before), (after, total_after) = softmax(logits), softmax(logits + given)

    def summed(places: np.ndarray, amounts: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(places.ravel(), amounts.ravel(), size)

    surprise = after - before
    by_row, scaled = (surprise * logits).sum(axis=0), surprise * model.sureness(batch)
    after *= ~batch.verified  # these say nothing of the annotators' errors
    wrong = summed(batch.candidates[1:], after[1:], classes)
    by_pair = summed(batch.pairs[1:], after[1:], len(model.pairs) + 1)[:-1]
    by_odds = after / (1 + np.exp(errors := model.error_logits(batch)))
    by_odds[0] *= -np.exp(errors[0])

    labelled = summed(batch.cells[0], np.ones(len(by_row)), rates.size).reshape(rates.shape)
    rate = max((rates * labelled).sum() / len(by_row), 1e-12)
    assumed = len(by_row) * ASSUMED_ERRORS * np.log(rate)
    by_rate = summed(batch.cells, by_odds, rates.size).reshape(rates.shape) / (1 - rates)
    by_rate += labelled * ASSUMED_ERRORS * rates / rate
    by_rate *= 1 - rates / model.highest_rate
    by_signal = batch.signals.reshape(len(batch.signals), -1) @ scaled.ravel()
    return float((total_after - total_before).sum(dtype=np.float64) + assumed), {
        "weights": by_signal * expit(USUAL_WEIGHT + model.values["weights"]),
        "class_biases": summed(batch.candidates, scaled, classes),
        "lead": (by_row @ batch.lead)[None],
        "split_sureness": summed(batch.splits, by_row, len(rates)),
        "rate": by_rate.sum()[None],
        "class_rates": by_rate.sum(axis=0),
        "split_rates": by_rate.sum(axis=1),
        "rise": -(by_odds.sum(axis=0) @ batch.lead)[None],
        "confusion_logits": by_pair - model.mistake_shares()[0] * wrong[model.pairs // classes],
    }
