"""Each image's chance of each class, by Bayes' rule on the fitted label model.

docs/verdicts.md has the reasons for the constants.
"""

from dataclasses import dataclass

import numpy as np

from ghost.analysis.evidence import Evidence
from ghost.analysis.examples import Examples
from ghost.analysis.label_model import LabelModel, softmax
from ghost.files.matrix import blocks

# Around this rate, the fitted pattern of errors passes from the judges' own to the annotators'.
JUDGES_ERROR_RATE = 0.04
# The likelihood cares little for the far tail, which is where the surest errors lie.
LINEAR_SHARE = 1 / 3
SHARPENING = 12
MOST_SHARPENING = 2.5
HUMAN_LOOKALIKES = 0.2


@dataclass(frozen=True)
class Beliefs:
    """All that the verdicts rest on."""

    candidates: np.ndarray  # [rows, C] classes; the given label is the first
    from_image: np.ndarray  # the chance of each
    with_label: np.ndarray
    misfit: np.ndarray
    isolation: np.ndarray


def infer_beliefs(model: LabelModel, evidence: Evidence, examples: Examples) -> Beliefs:
    fitted = model.batch(evidence, examples, evidence.sample)
    logits = model.class_logits(fitted)
    split_rates = model.rates()[:, fitted.candidates[0]].mean(axis=1)
    rate = split_rates[fitted.splits].mean()
    sharpness = _sharpness(logits, model.label_log_chances(fitted), rate, model.classes)
    trust = 1 / (1 + (JUDGES_ERROR_RATE / rate) ** 4)
    linear = evidence.judges.index("linear") if "linear" in evidence.judges else None
    if linear is not None:
        spread = max(fitted.signals[linear].std(axis=0).mean(), 1e-2)
        linear_scale = logits.std(axis=0).mean() / spread

    from_image, with_label = (np.empty(evidence.candidates.shape, np.float32) for _ in range(2))
    for block in blocks(len(examples), 65_536):
        batch = model.batch(evidence, examples, block)
        logits = model.class_logits(batch)
        from_image[block] = softmax(logits)[0].T
        if linear is not None:
            logits += LINEAR_SHARE * (linear_scale * batch.signals[linear] - logits)
        even = np.empty_like(logits)  # if all errors were alike
        even[0] = np.log1p(-split_rates)[batch.splits]
        even[1:] = np.log(split_rates / (model.classes - 1))[batch.splits]
        given = even + trust * (model.label_log_chances(batch) - even)
        with_label[block] = softmax(sharpness * logits + given)[0].T
    with_label[examples.verified] = np.arange(with_label.shape[1]) == 0
    return Beliefs(evidence.candidates, from_image, with_label, evidence.misfit, evidence.isolation)


def _sharpness(logits: np.ndarray, given: np.ndarray, rate: float, classes: int) -> float:
    """How much surer to be of the true class than of the label that an annotator would give.

    Mistakes that follow the look of an image are fitted as doubt about its class. The more errors
    fall on an image's runner-up class, as people's do and random ones do not, the more of that
    doubt is the annotators'.
    """
    if classes == 2:
        return 1.0
    p_wrong = softmax(logits + given)[0][1:].sum(axis=0)
    is_runner_up = (logits[1:] > logits[0]).sum(axis=0) <= 1
    share = float(p_wrong[is_runner_up].sum() / (p_wrong.sum() + 1e-9))
    chance = 1 / (classes - 1)
    humanness = np.clip((share - chance) / (1 - chance) / HUMAN_LOOKALIKES, 0, 1)
    return 1 + min(MOST_SHARPENING, SHARPENING * rate * float(humanness))
