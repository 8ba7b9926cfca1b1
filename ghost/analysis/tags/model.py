"""A model of how tags go wrong, fitted to the tags alone.

    P(tagged) = P(true) (1 - the rate of missing tags) + P(not true) (the rate of extra tags)

P(true) weighs the judges' signals. All tags share the weights and the two rates, and each may
stray from them as far as its own images show, so that a rare tag learns from the common ones.
Tags alone cannot fix how many images are wrong, so the ranking is made at a reference rate.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from ghost.analysis.label_model import REFERENCE_RATE

PRIOR_DEVIATIONS = {
    "weights": 2.0,
    "free_weights": 3.0,
    "biases": 0.5,
    "sureness": 0.15,
    "missing": 0.3,
    "extra": 0.3,
}
BY_TAG = ("biases", "sureness", "missing", "extra")
USUAL_WEIGHT = -1.0
HIGHEST_RATE = 0.4
BALANCING_STEPS = 20

Values = dict[str, np.ndarray]


@dataclass(frozen=True)
class Cells:
    """Some pairs of an image and a tag."""

    signals: np.ndarray  # [S, ...]; greater speaks for the tag
    free_signals: np.ndarray  # [F, ...], which may speak either way
    tags: np.ndarray
    is_present: np.ndarray


@dataclass(frozen=True)
class TagModel:
    usual_rates: np.ndarray  # of missing and of extra tags, at the reference rate of wrong images
    values: Values

    def logits(self, cells: Cells) -> np.ndarray:
        """That each tag is true of its image, whether or not the image has it."""
        # Never negative: the difference of two leave-one-out votes would give the tag away.
        weights = np.logaddexp(0, USUAL_WEIGHT + self.values["weights"]).astype(np.float32)
        logits = np.tensordot(weights, cells.signals, 1)
        logits += np.tensordot(
            self.values["free_weights"].astype(np.float32), cells.free_signals, 1
        )
        logits += self.values["biases"].astype(np.float32)[cells.tags]
        return logits * np.exp(self.values["sureness"]).astype(np.float32)[cells.tags]

    def rates(self) -> np.ndarray:
        """[2, tags]: the share of true tags that are missing, and of untrue ones that are given."""
        offsets = np.stack([self.values["missing"], self.values["extra"]])
        offsets += logit(self.usual_rates / HIGHEST_RATE)[:, None]
        return HIGHEST_RATE * expit(offsets.clip(-30, 30))

    def balanced(self, cells: Cells, counts: np.ndarray) -> "TagModel":
        """With the balance of missing and extra tags that the cells show, at the same total.

        It comes after the fit: with a free rate, the fit takes absurd tags for its own blunders.
        """
        true, model = counts @ expit(self.logits(cells)), self
        for _ in range(BALANCING_STEPS):
            wrong = np.bincount(cells.is_present, expit(model.suspicion(cells)) * counts, 2)
            rates = (wrong + 1) / (np.array([true, counts.sum() - true]) + 1)
            model = replace(self, usual_rates=rates.clip(max=HIGHEST_RATE / 2))
        factor = (model.usual_rates / self.usual_rates).mean()
        return replace(self, usual_rates=model.usual_rates / factor)

    def suspicion(self, cells: Cells) -> np.ndarray:
        """The log odds that each cell is wrong: a tag that is extra, or one that is missing."""
        logits, (missing, extra) = self.logits(cells), self.rates()
        if_present = np.log(extra / (1 - missing)).astype(np.float32)[cells.tags] - logits
        if_absent = np.log(missing / (1 - extra)).astype(np.float32)[cells.tags] + logits
        return np.where(cells.is_present, if_present, if_absent)


def fit_tag_model(cells: Cells, counts: np.ndarray, tag_rates: np.ndarray) -> TagModel:
    """The most probable model. Each of the cells stands for `counts` like it."""
    sizes = {"weights": len(cells.signals), "free_weights": len(cells.free_signals)}
    sizes |= dict.fromkeys(BY_TAG, len(tag_rates))
    lengths = [sizes[name] for name in PRIOR_DEVIATIONS]
    priors = np.repeat(list(PRIOR_DEVIATIONS.values()), lengths)
    per_image = np.array([tag_rates.sum(), (1 - tag_rates).sum()], float)
    usual = (REFERENCE_RATE / 2 / per_image).clip(max=REFERENCE_RATE)
    # A value that few cells bear on takes longer steps, which saves most of the iterations.
    present = np.bincount(cells.tags, cells.is_present, len(tag_rates))
    curvature = {name: np.full(size, present.sum() / 10) for name, size in sizes.items()}
    curvature |= {name: present / (10 if name in BY_TAG[:2] else 100) for name in BY_TAG}
    strides = (np.concatenate([curvature[name] for name in PRIOR_DEVIATIONS]) + priors**-2) ** -0.5

    def at(position: np.ndarray) -> TagModel:
        parts = np.split(position * strides, np.cumsum(lengths)[:-1])
        return TagModel(usual, dict(zip(PRIOR_DEVIATIONS, parts, strict=True)))

    def cost(position: np.ndarray) -> tuple[float, np.ndarray]:
        log_likelihood, slopes = log_likelihood_and_gradient(at(position), cells, counts)
        z = position * strides / priors
        gradient = z / priors - np.concatenate([slopes[name] for name in PRIOR_DEVIATIONS])
        return z @ z / 2 - log_likelihood, gradient * strides

    bounds = [(-4 * reach, 4 * reach) for reach in priors / strides]
    options = {"maxiter": 100, "maxcor": 30, "ftol": 1e-6}
    start = np.zeros(len(priors))
    return at(minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x)


def log_likelihood_and_gradient(
    model: TagModel, cells: Cells, counts: np.ndarray
) -> tuple[float, Values]:
    """The log likelihood of the cells, and its gradient in the model's values."""
    logits, rates, tags = model.logits(cells), model.rates(), cells.tags
    true, (missing, extra) = expit(logits.astype(np.float64)), rates[:, tags]
    tagged = true * (1 - missing) + (1 - true) * extra
    likelihood = np.where(cells.is_present, tagged, 1 - tagged)
    by_tagged = np.where(cells.is_present, counts, -counts) / likelihood

    def summed(amounts: np.ndarray) -> np.ndarray:
        return np.bincount(tags, amounts, rates.shape[1])

    by_logit = by_tagged * (1 - missing - extra) * true * (1 - true)
    scaled = (by_logit * np.exp(model.values["sureness"])[tags]).astype(np.float32)
    by_rate = np.stack([-summed(by_tagged * true), summed(by_tagged * (1 - true))])
    by_rate *= rates * (1 - rates / HIGHEST_RATE)
    return float(counts @ np.log(likelihood)), {
        "weights": cells.signals @ scaled * expit(USUAL_WEIGHT + model.values["weights"]),
        "free_weights": cells.free_signals @ scaled,
        "biases": summed(scaled),
        "sureness": summed(by_logit * logits),
        "missing": by_rate[0],
        "extra": by_rate[1],
    }
