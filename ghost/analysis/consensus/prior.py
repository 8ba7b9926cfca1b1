"""An audit's chances and verdicts, where each label rests on several people's answers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ghost.analysis.beliefs import Beliefs
from ghost.analysis.bounds import Bounds
from ghost.analysis.chances import Chances, unvouched
from ghost.analysis.consensus.outcome import Consensus, is_split
from ghost.analysis.examples import Examples
from ghost.analysis.prior import Prior
from ghost.analysis.verdicts import AMBIGUOUS, NOT_JUDGED, OK, Verdicts
from ghost.dataset.answers import Answers

LEAST_CHANCE = 1e-6  # a whole crowd can be wrong
SETTLED_BELOW = 0.01  # the chance under which several answers overrule the judges' doubt


@dataclass(frozen=True)
class AnsweredPrior(Prior):
    """The posterior of its `beliefs` is the consensus."""

    without_answers: Prior  # what the labels and the images say alone
    consensus: Consensus
    answers: Answers

    @classmethod
    def of(cls, prior: Prior, consensus: Consensus, answers: Answers) -> "AnsweredPrior":
        beliefs = with_consensus(prior.beliefs, prior.examples, consensus)
        return cls(beliefs, prior.examples, prior, consensus, answers)

    @cached_property
    def chances(self) -> Chances:
        """For a class that nobody gave, the image proves no more than in any other audit."""
        posterior, candidates = self.beliefs.posterior, self.beliefs.candidates
        p_wrong = posterior[:, 1:].sum(axis=1, dtype=np.float64).clip(max=1)
        rival = candidates[np.arange(len(posterior)), 1 + posterior[:, 1:].argmax(axis=1)]
        alone = np.minimum(p_wrong, self.without_answers.chances.vouched)
        vouched = np.where(self.answers.votes_for(rival) > 0, p_wrong, alone)
        return Chances(np.maximum(vouched, unvouched(p_wrong)), vouched)

    @cached_property
    def missed(self) -> np.ndarray:
        p_wrong = self.chances.p_wrong
        is_settled = (self.answers.votes_for(self.examples.labels) > 1) & (p_wrong < SETTLED_BELOW)
        return (self.without_answers.missed & ~is_settled) | (p_wrong > 0.5)

    def bounds(self, rows: np.ndarray) -> Bounds:
        low = min(self.without_answers.bounds(rows).low, self.chances.vouched[rows].sum())
        high = max(super().bounds(rows).high, self.chances.p_wrong[rows].sum())
        return Bounds(float(low), float(high))


def with_consensus(beliefs: Beliefs, examples: Examples, consensus: Consensus) -> Beliefs:
    """The same beliefs, with the consensus for their posterior."""
    candidates, from_image = beliefs.candidates.copy(), beliefs.from_image.copy()
    # Among many classes, an answer may be missing from the judges' shortlist.
    for contender in consensus.contenders.T:
        rows = np.flatnonzero((candidates != contender[:, None]).all(axis=1))
        is_spare = (candidates[rows, :, None] != consensus.contenders[rows, None]).all(axis=2)
        last = candidates.shape[1] - 1 - is_spare[:, ::-1].argmax(axis=1)
        candidates[rows, last], from_image[rows, last] = contender[rows], 0
    posterior = consensus.chances_of(candidates) + LEAST_CHANCE * (from_image + LEAST_CHANCE)
    posterior[:, 0] += LEAST_CHANCE
    posterior[examples.verified] = np.arange(posterior.shape[1]) == 0
    posterior = (posterior / posterior.sum(axis=1, keepdims=True)).astype(np.float32)
    return replace(beliefs, candidates=candidates, from_image=from_image, posterior=posterior)


def with_votes(verdicts: Verdicts, examples: Examples, answers: Answers) -> Verdicts:
    """Where several people have answered, their votes say what is ambiguous, and not the judges."""
    labels, first, second = examples.labels, answers.placed(0)[0], answers.placed(1)[0]
    has_several = answers.totals > 1
    is_torn = is_split(answers) & (answers.votes_for(labels) >= answers.placed(1)[1])
    is_torn &= ~examples.verified & (verdicts.verdict != NOT_JUDGED)
    is_cleared = has_several & (verdicts.verdict == AMBIGUOUS) & ~verdicts.conflict
    return replace(
        verdicts,
        verdict=np.select([is_torn, is_cleared], [AMBIGUOUS, OK], verdicts.verdict),
        rival=np.where(is_torn, np.where(labels == first, second, first), verdicts.rival),
        fits_rival=np.where(has_several, is_torn, verdicts.fits_rival),
    )
