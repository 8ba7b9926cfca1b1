"""Each image's chance of each class, by Bayes' rule on the fitted label model."""

from dataclasses import dataclass

import numpy as np

from ghost.analysis.evidence import Evidence
from ghost.analysis.examples import Examples
from ghost.analysis.group_mates import odds_factors
from ghost.analysis.judges.names import Names
from ghost.analysis.label_model import LabelModel, fit_label_model, softmax
from ghost.files.matrix import blocks

TINY = 1e-35


@dataclass(frozen=True)
class Beliefs:
    """All that the verdicts rest on."""

    candidates: np.ndarray  # [rows, C] classes; the row's label is the first
    from_image: np.ndarray  # the chance of each, whatever the label
    posterior: np.ndarray  # the same in the light of the label, at the reference error rate
    outside: np.ndarray  # whether it fits a class of the user's model that has no labels
    misfit: np.ndarray
    isolation: np.ndarray

    @property
    def suspicion(self) -> np.ndarray:
        """The log odds of a wrong label at the reference rate. It orders the suspects."""
        wrong = self.posterior[:, 1:].sum(axis=1, dtype=np.float64)
        log_odds = np.log(wrong + TINY) - np.log(self.posterior[:, 0].astype(np.float64) + TINY)
        return np.where(self.outside, log_odds.clip(min=0), log_odds)

    @property
    def recognised(self) -> np.ndarray:
        """Whether the judges see the label in the image."""
        return (self.from_image.argmax(axis=1) == 0) & ~self.outside

    def take(self, rows: np.ndarray) -> "Beliefs":
        return Beliefs(**{name: values[rows] for name, values in vars(self).items()})


def infer_beliefs(model: LabelModel, evidence: Evidence, examples: Examples) -> Beliefs:
    """Apply the model to every row."""
    from_image, posterior = (np.empty(evidence.candidates.shape, np.float32) for _ in range(2))
    model = model.at_reference_rate()
    for block in blocks(len(examples), 65_536):
        batch = model.batch(evidence, examples, block)
        logits = model.class_logits(batch)
        from_image[block] = softmax(logits)[0].T
        posterior[block] = softmax(logits + model.label_log_chances(batch))[0].T
    posterior[:, 1:] *= odds_factors(examples, 1 - posterior[:, 0])[:, None]
    posterior /= posterior.sum(axis=1, keepdims=True)
    posterior[examples.verified] = np.arange(evidence.candidates.shape[1]) == 0
    if Names.name in evidence.judges:
        # It is a second opinion on disputed labels alone, so counting its agreement with them
        # would narrow the bounds without cause. It orders the suspects, and no more.
        plain = evidence.only(set(evidence.judges) - {Names.name})
        from_image = infer_beliefs(fit_label_model(plain, examples), plain, examples).from_image
    outside = evidence.outside & ~examples.verified
    return Beliefs(
        evidence.candidates, from_image, posterior, outside, evidence.misfit, evidence.isolation
    )
