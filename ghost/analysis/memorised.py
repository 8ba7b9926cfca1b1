"""Whether the user's model has seen the labels, by what the judges of the features say.

To beat those judges is no sign by itself, since a better model does that too. But a better model
knows how good it is, and does not repeat labels that are plainly wrong.
"""

from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from ghost.analysis.beliefs import Beliefs, infer_beliefs
from ghost.analysis.evidence import Evidence, gather_evidence
from ghost.analysis.examples import Examples
from ghost.analysis.judges import JudgeInputs
from ghost.analysis.judges.probabilities import Probabilities
from ghost.analysis.label_model import fit_label_model
from ghost.analysis.own_model import FEWEST_TO_TELL, HELD_OUT
from ghost.analysis.prior import Prior
from ghost.analysis.verdicts import WRONG_ABOVE
from ghost.errors import GhostError
from ghost.files.matrix import blocks

FAR_FEWER, FEWEST_OVERRULED = 0.5, 20  # misses, as a share of the judges'; and in rows
# Held-out models expect up to about twice the misses that they make, unless they are so strongly
# regularised that they do not beat the judges.
MOST_EXPECTED_PER_MISS = 2.5
SUREST_SHARE = 0.1  # the doubt that even these rows have is label smoothing, and does not count
BY_CHANCE = 0.001


def refuse_memorised_labels(inputs: JudgeInputs, evidence: Evidence) -> None:
    """Raise if the probabilities among these inputs follow the labels too well to be held out."""
    examples, chances = inputs.examples, inputs.probabilities
    if chances is None or inputs.space is None:
        return
    missed, doubts = np.empty(len(examples), bool), np.empty(len(examples))
    for block in blocks(len(examples), 16_384):
        part = chances[block].astype(np.float32)
        missed[block] = part.argmax(axis=1) != examples.labels[block]
        doubts[block] = part.sum(axis=1) - part.max(axis=1)
    others = _beliefs(evidence.only(set(evidence.judges) - {Probabilities.name}), examples)
    if not (splits := splits_far_ahead(missed, ~others.recognised, examples)):
        return
    for rows in splits:
        refuse_unexpected_agreement(missed[rows], doubts[rows])
    # The judges are asked anew, since the probabilities have blurred which images are clear.
    alone = gather_evidence(replace(inputs, probabilities=None))
    prior = Prior(_beliefs(alone, examples), examples)
    for rows in splits:
        wrong = rows[prior.chances.vouched[rows] > WRONG_ABOVE]
        repeated = int((~missed[wrong]).sum())
        if repeated and bdtrc(repeated - 1, len(wrong), 0.5) < BY_CHANCE:
            raise GhostError(
                f"the probabilities look in-sample: they repeat {repeated:,} of the "
                f"{len(wrong):,} labels that the images show to be wrong. {HELD_OUT}"
            )


def _beliefs(evidence: Evidence, examples: Examples) -> Beliefs:
    return infer_beliefs(fit_label_model(evidence, examples), evidence, examples)


def splits_far_ahead(
    missed: np.ndarray, missed_by_judges: np.ndarray, examples: Examples
) -> list[np.ndarray]:
    """The rows of each split in which the user's model misses far fewer labels than the judges."""
    return [
        rows
        for rows in (np.flatnonzero(examples.splits == s) for s in np.unique(examples.splits))
        for theirs, ours in [(missed[rows].sum(), missed_by_judges[rows].sum())]
        if len(rows) >= FEWEST_TO_TELL and theirs <= min(FAR_FEWER * ours, ours - FEWEST_OVERRULED)
    ]


def refuse_unexpected_agreement(missed: np.ndarray, doubts: np.ndarray) -> None:
    """Raise if a model misses far fewer labels than its own chances of a miss, `doubts`, allow."""
    expected = (doubts - np.quantile(doubts, SUREST_SHARE)).clip(min=0).sum()
    misses = int(missed.sum())
    if expected > MOST_EXPECTED_PER_MISS * (misses + np.sqrt(misses) + 1):
        raise GhostError(
            f"the probabilities look in-sample: they miss {misses:,} of {len(missed):,} labels, "
            f"far fewer than the features do, although their own chances expect {expected:,.0f}. "
            f"{HELD_OUT}. If they are held out, calibrate them, or give that model's features too"
        )
