"""Each image's chance of each class, by Bayes' rule on the fitted label model.

docs/verdicts.md has the reasons for the constants.
"""

from dataclasses import dataclass, replace

import numpy as np

from ghost.analysis.evidence import Evidence
from ghost.analysis.examples import Examples
from ghost.analysis.label_model import LabelModel, softmax
from ghost.files.matrix import blocks

# Around this rate, the fitted pattern of errors passes from the judges' own to the annotators'.
JUDGES_ERROR_RATE = 0.04
# The judges' blunders alone make the error rate seem to rise by about this much on hard images.
JUDGES_RISE = 0.015
SHARPENING = 20
MOST_SHARPENING = 2.5


@dataclass(frozen=True)
class Beliefs:
    """All that the verdicts rest on."""

    candidates: np.ndarray  # [rows, C] classes; the given label is the first
    from_image: np.ndarray  # the chance of each
    with_label: np.ndarray
    misfit: np.ndarray
    isolation: np.ndarray


def infer_beliefs(model: LabelModel, evidence: Evidence, examples: Examples) -> Beliefs:
    sampled = examples.take(evidence.sample)
    split_rates = model.rates()[:, sampled.labels].mean(axis=1)
    rate = split_rates[sampled.splits].mean()
    sharpness = _sharpness(rate, model.values["rise"][0], len(sampled))
    trust = 1 / (1 + (JUDGES_ERROR_RATE / rate) ** 4)
    level = replace(model, values=model.values | {"rise": np.zeros(1)})

    from_image, with_label = (np.empty(evidence.candidates.shape, np.float32) for _ in range(2))
    for block in blocks(len(examples), 65_536):
        batch = model.batch(evidence, examples, block)
        logits = model.class_logits(batch)
        from_image[block] = softmax(logits)[0].T
        even = np.empty_like(logits)  # if all errors were alike
        even[0] = np.log1p(-split_rates)[batch.splits]
        even[1:] = np.log(split_rates / (model.classes - 1))[batch.splits]
        given = even + trust * (level.label_log_chances(batch) - even)
        with_label[block] = softmax(sharpness * logits + given)[0].T
    with_label[examples.verified] = np.arange(evidence.candidates.shape[1]) == 0
    return Beliefs(evidence.candidates, from_image, with_label, evidence.misfit, evidence.isolation)


def _sharpness(rate: float, rise: float, rows: int) -> float:
    """How much surer to be of the true class than of the label that an annotator would give.

    Mistakes that follow the look of an image are mostly fitted as doubt about its class. People's
    mistakes do so, and unlike a script's they grow more frequent on hard images.
    """
    beyond_chance = rise - 2 * np.sqrt(3 / (rate * rows))  # the leads have a variance of a third
    return 1 + float(np.clip(SHARPENING * (rate * beyond_chance - JUDGES_RISE), 0, MOST_SHARPENING))
