"""Learning from a person's decisions, with no judge asked again."""

from dataclasses import replace

import numpy as np

from ghost.analysis.beliefs import Beliefs, infer_beliefs
from ghost.analysis.evidence import Evidence
from ghost.analysis.examples import DROPPED, Examples
from ghost.analysis.label_model import fit_label_model


def beliefs_after_review(evidence: Evidence, examples: Examples, outcomes: np.ndarray) -> Beliefs:
    """A decided row's first candidate is its decided class.

    The fit sees both the label that a row had and the class that it proved to be. Without the old
    labels, a set would seem to have had no errors as soon as the plain ones were corrected.
    """
    sample = evidence.sample[outcomes[evidence.sample] != DROPPED]
    reviewed = replace(examples, truths=outcomes)
    model = fit_label_model(replace(evidence, sample=sample), reviewed)
    beliefs = infer_beliefs(model, evidence, reviewed)

    rows = np.flatnonzero(outcomes >= 0)
    candidates, from_image = beliefs.candidates.copy(), beliefs.from_image
    unlisted = rows[(candidates[rows] != outcomes[rows, None]).all(axis=1)]
    candidates[unlisted, -1], from_image[unlisted, -1] = outcomes[unlisted], 0
    place = (candidates[rows] == outcomes[rows, None]).argmax(axis=1)
    for values in (candidates, from_image):
        values[rows, 0], values[rows, place] = values[rows, place], values[rows, 0]
    beliefs.posterior[rows] = np.arange(candidates.shape[1]) == 0
    beliefs.outside[rows] = False
    return replace(beliefs, candidates=candidates)
