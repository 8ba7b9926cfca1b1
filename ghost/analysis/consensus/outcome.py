"""What the answers and the images say together, of each image and of each annotator."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.special import betaincinv

from ghost.analysis.consensus.model import Crowd, Posterior, chances_right, fit_answers
from ghost.dataset.answers import NOBODY, Answers

SPLIT_SHARE, SPLIT_VOTES = 0.2, 2  # for the second class, from which an image is ambiguous
ASK_BELOW = 0.9  # the chance of the consensus, under which another answer is worth asking for
INTERVAL = (0.05, 0.95)


@dataclass(frozen=True)
class Consensus:
    contenders: np.ndarray  # [images, C] classes
    chances: np.ndarray  # [images, C]: that each is the true class
    gain: np.ndarray  # how far one more answer is expected to lower the image's Brier score
    annotators: pa.Table

    @property
    def labels(self) -> np.ndarray:
        return self.contenders[np.arange(len(self.chances)), self.chances.argmax(axis=1)]

    def take(self, rows: np.ndarray) -> "Consensus":
        return Consensus(
            self.contenders[rows], self.chances[rows], self.gain[rows], self.annotators
        )

    def chances_of(self, classes: np.ndarray) -> np.ndarray:
        """For [images, any number] classes."""
        pairs = zip(self.contenders.T, self.chances.T, strict=True)
        return np.sum([(classes == k[:, None]) * chance[:, None] for k, chance in pairs], axis=0)


def find_consensus(answers: Answers, candidates: np.ndarray, from_image: np.ndarray) -> Consensus:
    """`candidates` and `from_image` are the judges' shortlist, and its chances."""
    crowd = Crowd.of(answers, candidates, from_image)
    found = fit_answers(crowd)
    return Consensus(
        crowd.contenders.T,
        found.truth.T.clip(max=1),
        _gain(crowd, found),
        _annotators(crowd, found),
    )


def is_split(answers: Answers) -> np.ndarray:
    """Whether the votes for each image make it ambiguous. One dissenter may only have slipped."""
    votes = answers.placed(1)[1]
    return (votes >= SPLIT_VOTES) & (votes >= SPLIT_SHARE * answers.totals)


def rows_to_ask(chance: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The images whose consensus is open, with the most to gain from another answer first."""
    rows = np.flatnonzero(chance < ASK_BELOW)
    return rows[np.argsort(-gain[rows], kind="stable")]


def _gain(crowd: Crowd, found: Posterior) -> np.ndarray:
    slips = np.average((found.saw * ~crowd.agrees).sum(axis=0), weights=crowd.answers.count)
    # [true class, next answer, images]
    joint = (1 - slips) * found.sights + slips / len(found.truth) * found.truth[:, None]
    after = (np.square(joint).sum(axis=0) / joint.sum(axis=0).clip(min=1e-30)).sum(axis=0)
    return (after - np.square(found.truth).sum(axis=0)).clip(min=0)


def _annotators(crowd: Crowd, found: Posterior) -> pa.Table:
    """The least reliable first. The interval holds whether or not people's errors go together."""
    answers = crowd.answers
    answer_counts, reliability, low, high = _reliability(answers, chances_right(crowd, found))
    if answer_counts.any():
        *_, other_low, other_high = _reliability(
            answers, chances_right(crowd, fit_answers(crowd, 0))
        )
        low, high = np.minimum(low, other_low), np.maximum(high, other_high)
    columns = {
        "annotator": pa.array(answers.annotators, pa.string()),
        "answers": answer_counts.astype(int),
    }
    table = pa.table(columns | {"reliability": reliability, "low": low, "high": high})
    return table.filter(answer_counts > 0).sort_by(
        [("reliability", "ascending"), ("annotator", "ascending")]
    )


def _reliability(answers: Answers, right: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each annotator's number of answers, the share of them that is right, and its interval."""
    named = answers.annotator != NOBODY

    def total(amounts: np.ndarray) -> np.ndarray:
        weights = (amounts * answers.count)[named]
        return np.bincount(answers.annotator[named], weights, len(answers.annotators))

    answer_counts = total(np.ones(len(right)))
    share = (total(right) + 0.5) / (answer_counts + 1)
    # An answer whose truth is open tells less than one that is known (Louis, 1982).
    worth = (answer_counts - total(right * (1 - right)) / (share * (1 - share))).clip(min=0)
    low, high = (betaincinv(worth * share + 0.5, worth * (1 - share) + 0.5, q) for q in INTERVAL)
    return answer_counts, share, np.minimum(low, share), np.maximum(high, share)
