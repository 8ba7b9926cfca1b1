"""A model of how labels go wrong, fitted to the labels alone. It ranks the suspects.

    P(label | image) = sum over classes t of P(t | image) P(label | t)

The first factor weighs the judges' evidence. The second says which classes are mislabelled more
often than others, and as what. Labels alone cannot fix the overall error rate, so the ranking is
made at a reference rate, and `noise_floor` and `bounds` say what can be known of the true one.
Arrays are [C, rows] here, since NumPy sums over a short last axis slowly.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from ghost.analysis.evidence import Evidence
from ghost.analysis.examples import Examples
from ghost.analysis.group_mates import once_a_side

REFERENCE_RATE = 0.1
PRIOR_DEVIATIONS = {
    "weights": 2.0,
    "class_biases": 0.7,
    "margin": 0.3,
    "split_sureness": 0.3,
    "rate": 0.4,  # some play, or the pattern would be bent to make up for a far higher rate
    "split_rates": 0.3,
    "class_rates": 0.35,
    "confusion_logits": 1.0,
}
USUAL_WEIGHT = 0.5
HIGHEST_RATE = 0.5  # labels must be mostly right, or the classes could be renamed at will
SLIPS = 0.002  # of verified labels; without any, one slip would make all judges look unsure
REVIEW_SLIPS = 0.1  # a reviewer is shown the hardest images, and many of them
SHORTLIST_SHARE = 0.75
MARGIN_QUANTILES = 65

Values = dict[str, np.ndarray]


@dataclass(frozen=True)
class Batch:
    """Some rows' evidence, as the model reads it."""

    signals: np.ndarray  # [S, C, rows]
    candidates: np.ndarray
    pairs: np.ndarray  # the place of each (candidate, label) among the model's pairs
    cells: np.ndarray  # split x classes + candidate
    margin: np.ndarray  # its rank, from -1 to 1
    splits: np.ndarray
    verified: np.ndarray
    refuted: np.ndarray  # the candidates that a review has ruled out


@dataclass(frozen=True)
class LabelModel:
    classes: int
    scales: np.ndarray  # of the signals
    margins: np.ndarray  # evenly spaced quantiles
    pairs: np.ndarray  # true class x classes + label, for those that have a confusion logit
    values: Values

    def batch(self, evidence: Evidence, examples: Examples, rows: np.ndarray | slice) -> Batch:
        candidates = np.ascontiguousarray(evidence.candidates[rows].T, np.intp)
        codes = candidates * self.classes + candidates[0]
        pairs = np.searchsorted(self.pairs, codes).clip(max=len(self.pairs) - 1)
        pairs[self.pairs[pairs] != codes] = len(self.pairs)
        signals = np.ascontiguousarray((evidence.signals[rows] * self.scales).T, np.float32)
        ranks = np.linspace(-1, 1, len(self.margins))
        margin = np.interp(evidence.margin[rows], self.margins, ranks).astype(np.float32)
        splits = examples.splits[rows]
        truths = np.full(len(splits), -1) if examples.truths is None else examples.truths[rows]
        refuted = (truths >= 0) & (candidates != truths)
        cells, verified = splits * self.classes + candidates, examples.verified[rows]
        return Batch(signals, candidates, pairs, cells, margin, splits, verified, refuted)

    def rates(self) -> np.ndarray:
        """[splits, classes]: the share of each true class that is mislabelled."""
        by_split, by_class = self.values["split_rates"], self.values["class_rates"]
        offsets = np.add.outer(by_split - by_split.mean(), by_class - by_class.mean())
        offsets += self.values["rate"]
        return HIGHEST_RATE * expit(logit(REFERENCE_RATE / HIGHEST_RATE) + offsets.clip(-30, 30))

    def at_reference_rate(self) -> "LabelModel":
        """The same weights and pattern, with no fitted rate."""
        zeros = {name: np.zeros_like(self.values[name]) for name in ("rate", "split_rates")}
        return replace(self, values=self.values | zeros)

    def sureness(self, batch: Batch) -> np.ndarray:
        """It follows the margin and the split, or the judges' blunders pass for wrong labels."""
        by_split = self.values["split_sureness"][batch.splits]
        exponent = self.values["margin"] * batch.margin + by_split
        return np.exp(exponent.clip(-5, 5)).astype(np.float32)

    def class_logits(self, batch: Batch) -> np.ndarray:
        """The logits of the true class, from the image alone."""
        # Never negative: the difference of two leave-one-out votes would give the label away.
        weights = np.logaddexp(0, USUAL_WEIGHT + self.values["weights"]).astype(np.float32)
        logits = np.tensordot(weights, batch.signals, 1)
        logits += self.values["class_biases"].astype(np.float32)[batch.candidates]
        return logits * self.sureness(batch)

    def mistake_shares(self) -> tuple[np.ndarray, np.ndarray]:
        """The share of a class's errors that goes to each listed pair, and to any other label."""
        odds = np.exp(self.values["confusion_logits"].clip(-12, 12))
        true_classes = self.pairs // self.classes
        totals = self.classes - 1 + np.bincount(true_classes, odds - 1, self.classes)
        return odds / totals[true_classes], 1 / totals

    def label_log_chances(self, batch: Batch) -> np.ndarray:
        """log P(the row's label | each candidate being the true class)."""
        rates, (listed, other) = self.rates(), self.mistake_shares()
        confusion_logits = np.append(np.log(listed / other[self.pairs // self.classes]), 0)
        result = np.log(rates * other).astype(np.float32).ravel()[batch.cells]
        result += confusion_logits.astype(np.float32)[batch.pairs]
        result[0] = np.log1p(-rates).ravel()[batch.cells[0]]
        return result


def softmax(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Chances over the first axis, and the log of what they were divided by."""
    top = logits.max(axis=0)
    odds = logits - top
    np.exp(np.maximum(odds, -80, out=odds), out=odds)  # smaller numbers slow a CPU many times over
    total = odds.sum(axis=0)
    odds /= total
    return odds, top + np.log(total)


def fit_label_model(evidence: Evidence, examples: Examples) -> LabelModel:
    """The most probable model, given the labels of the evidence's sample."""
    rows = once_a_side(examples, evidence.sample)
    classes, splits = examples.classes, examples.splits.max() + 1
    candidates = evidence.candidates[rows].astype(np.int64)
    pairs = np.unique(candidates[:, 1:] * classes + candidates[:, :1])
    deviations = evidence.signals[rows].std(axis=(0, 1), dtype=np.float64)
    sizes = {"weights": len(deviations), "confusion_logits": len(pairs), "split_sureness": splits}
    sizes |= {"class_biases": classes, "class_rates": classes, "split_rates": splits}
    model = LabelModel(
        classes,
        (1 / deviations.clip(min=1e-2)).astype(np.float32),
        np.quantile(evidence.margin[rows], np.linspace(0, 1, MARGIN_QUANTILES)),
        pairs,
        {name: np.zeros(sizes.get(name, 1)) for name in PRIOR_DEVIATIONS},
    )
    return _fit(model, model.batch(evidence, examples, rows))


def _fit(model: LabelModel, batch: Batch) -> LabelModel:
    rows = len(batch.margin)
    lengths = [len(values) for values in model.values.values()]
    priors = np.repeat(list(PRIOR_DEVIATIONS.values()), lengths)
    # A value that few rows bear on takes longer steps, which saves most of the iterations.
    strides = np.sqrt(np.repeat(lengths, lengths))
    strides[: len(model.scales)] = 3

    def at(position: np.ndarray) -> LabelModel:
        parts = np.split(position * strides, np.cumsum(lengths)[:-1])
        return replace(model, values=dict(zip(model.values, parts, strict=True)))

    def cost(position: np.ndarray) -> tuple[float, np.ndarray]:
        log_likelihood, slopes = log_likelihood_and_gradient(at(position), batch)
        z = position * strides / priors
        gradient = z / priors - np.concatenate([slopes[name] for name in model.values])
        return (z @ z / 2 - log_likelihood) / rows, gradient * strides / rows

    options = {"maxiter": 150, "maxcor": 30, "ftol": 1e-7}
    return at(minimize(cost, np.zeros(len(priors)), jac=True, method="L-BFGS-B", options=options).x)


def log_likelihood_and_gradient(model: LabelModel, batch: Batch) -> tuple[float, Values]:
    """The log likelihood of the batch's labels, and its gradient in the model's values."""
    classes, rates = model.classes, model.rates()
    logits, of_label = model.class_logits(batch), model.label_log_chances(batch)
    # The judges' doubt is spread over the candidates alone. Were errors spread over all classes,
    # doubt would be the cheaper way to explain an absurd label. The classes that were left out are
    # less likely than those that were kept, so not all of the difference is made up.
    of_label[1:] += SHORTLIST_SHARE * np.log((classes - 1) / (len(logits) - 1))
    of_label[0, batch.verified], of_label[1:, batch.verified] = 0, np.log(SLIPS / (classes - 1))
    of_label[batch.refuted] += np.log(REVIEW_SLIPS / (classes - 1))
    (prior, prior_total), (posterior, total) = softmax(logits), softmax(logits + of_label)

    def summed(places: np.ndarray, amounts: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(places.ravel(), amounts.ravel(), size)

    surprise = posterior - prior
    by_row, scaled = (surprise * logits).sum(axis=0), surprise * model.sureness(batch)
    posterior *= ~batch.verified  # these say nothing of the annotators' errors
    right = summed(batch.cells[0], posterior[0], rates.size).reshape(rates.shape)
    wrong = summed(batch.cells[1:], posterior[1:], rates.size).reshape(rates.shape)
    by_pair = summed(batch.pairs[1:], posterior[1:], len(model.pairs) + 1)[:-1]
    by_rate = (wrong - right * rates / (1 - rates)) * (1 - rates / HIGHEST_RATE)
    by_split, by_class, wrong = by_rate.sum(axis=1), by_rate.sum(axis=0), wrong.sum(axis=0)
    by_signal = batch.signals.reshape(len(batch.signals), -1) @ scaled.ravel()
    return float((total - prior_total).sum(dtype=np.float64)), {
        "weights": by_signal * expit(USUAL_WEIGHT + model.values["weights"]),
        "class_biases": summed(batch.candidates, scaled, classes),
        "margin": (by_row @ batch.margin)[None],
        "split_sureness": summed(batch.splits, by_row, len(rates)),
        "rate": by_rate.sum()[None],
        "split_rates": by_split - by_split.mean(),
        "class_rates": by_class - by_class.mean(),
        "confusion_logits": by_pair - model.mistake_shares()[0] * wrong[model.pairs // classes],
    }
