"""Each image's chance of each class, by Bayes' rule on the fitted noise model.

docs/verdicts.md has the reasons for the constants.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ghost.analysis.evidence import Evidence
from ghost.analysis.noise import NoiseModel, Selection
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
    """Chances for each of the evidence's candidates, [rows, C]."""

    from_image: np.ndarray
    with_label: np.ndarray


def infer_beliefs(evidence: Evidence, train: int, classes: int) -> Beliefs:
    model, rows = NoiseModel(evidence, train, classes), len(evidence.candidates)
    logits, emission = model.terms(model.inputs(model.fitted), False)
    sharpness = _sharpness(model, logits, emission)
    trust = 1 / (1 + (JUDGES_ERROR_RATE / model.mean_rate()) ** 4)
    if has_linear := "linear" in evidence.judges:
        spread = _linear_scores(evidence, model.fitted).std(1).mean().clamp(min=1e-2)
        linear_scale = logits.std(1).mean() / spread

    from_image, with_label = (np.empty(evidence.candidates.shape, np.float32) for _ in range(2))
    for first, count, untrained in ((0, train, False), (train, rows - train, True)):
        for part in blocks(count, 65_536):
            block = slice(first + part.start, first + part.stop)
            logits, emission = model.terms(model.inputs(block), untrained)
            from_image[block] = logits.softmax(1).numpy()
            if has_linear:
                logits = logits.lerp(linear_scale * _linear_scores(evidence, block), LINEAR_SHARE)
            emission = model.even_emission(len(logits), untrained).lerp(emission, trust)
            with_label[block] = (sharpness * logits + emission).softmax(1).numpy()
    return Beliefs(from_image, with_label)


def _sharpness(model: NoiseModel, logits: Tensor, emission: Tensor) -> float:
    """How much surer to be of the true class than of the label that an annotator would give.

    Mistakes that follow the look of an image are fitted as doubt about its class. The more errors
    fall on an image's runner-up class, as people's do and random ones do not, the more of that
    doubt is the annotators'.
    """
    if model.classes == 2:
        return 1.0
    p_wrong = (logits + emission).softmax(1)[:, 1:].sum(1)
    is_runner_up = (logits[:, 1:] > logits[:, :1]).sum(1) <= 1
    share = float(p_wrong[is_runner_up].sum() / (p_wrong.sum() + 1e-9))
    chance = 1 / (model.classes - 1)
    humanness = np.clip((share - chance) / (1 - chance) / HUMAN_LOOKALIKES, 0, 1)
    return 1 + min(MOST_SHARPENING, SHARPENING * model.mean_rate() * float(humanness))


def _linear_scores(evidence: Evidence, block: Selection) -> Tensor:
    return torch.tensor(evidence.signals[block, :, evidence.judges.index("linear")]).float()
