"""From the judges' votes to each image's most suspect tags."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from ghost.analysis.beliefs import Beliefs
from ghost.analysis.examples import Examples
from ghost.analysis.folds import FOLDS
from ghost.analysis.learnability import FEWEST_EXAMPLES
from ghost.analysis.space import Space
from ghost.analysis.tags.context import corrections
from ghost.analysis.tags.judges import votes_of_features
from ghost.analysis.tags.matrix import ABSENT, PRESENT, UNKNOWN, tag_rates
from ghost.analysis.tags.model import Cells, fit_tag_model
from ghost.analysis.tags.own_model import refuse_memorised_tags
from ghost.files.matrix import blocks

SUSPECTS = 8  # tags that are kept for each image
FITTED_CELLS = 200_000
CELLS_AT_ONCE = 500_000
# How near to 0 and to 1 a vote is believed. Most tags are rare, so the low end must be fine.
VOTE_LIMITS, CHANCE_LIMITS = (0.005, 0.04), (2.5e-4, 2e-3)
LEAST_DRAW = 0.02  # a cell in which nobody sees the tag is drawn this much less often
SUREST = 30  # in log odds
# A tag is learnt once the judges' chance of it follows the tags by this many standard errors.
LEARNT_FROM = 3


@dataclass(frozen=True)
class TagBeliefs:
    """All that the verdicts on a tagged set rest on. Each array has a row for each image."""

    margin: np.ndarray  # of the image's least clear tag; negative if the judges see other tags
    suspicion: np.ndarray  # the log odds that any tag is wrong, at the reference rate
    suspects: np.ndarray  # [rows, up to SUSPECTS] tags, the likeliest to be wrong first
    shares: np.ndarray  # the chance that each of those is wrong, if any tag is
    is_judged: np.ndarray  # whether the judges have learnt a tag that is known for this image

    def take(self, rows: np.ndarray) -> "TagBeliefs":
        return TagBeliefs(**{name: values[rows] for name, values in vars(self).items()})

    def of_images(self) -> Beliefs:
        """As a choice of two, between an image's own tags and any others, to bound the errors."""
        rows = len(self.margin)
        return Beliefs(
            np.tile(np.arange(2), (rows, 1)),
            expit(np.outer(self.margin, [1, -1])).astype(np.float32),
            expit(np.outer(self.suspicion, [-1, 1])).astype(np.float32),
            np.zeros(rows, bool),
            *np.zeros((2, rows), np.float32),
        )


@dataclass(frozen=True)
class TagEvidence:
    """The votes, all [rows, tags]."""

    matrix: np.ndarray
    votes: dict[str, np.ndarray]  # from the image alone, by judge
    folds: np.ndarray  # -1 for a row whose tags are no evidence
    order: np.ndarray  # of the rows, at random

    @classmethod
    def gather(
        cls, matrix: np.ndarray, examples: Examples, space: Space | None, chances: np.ndarray | None
    ) -> "TagEvidence":
        """`chances` are held-out sigmoid outputs of the user's own model."""
        votes = {} if chances is None else {"probabilities": chances}
        if space is None:
            order = np.random.default_rng(0).permutation(len(matrix))
            return cls(matrix, votes, np.where(examples.is_evidence, order % FOLDS, -1), order)
        folds = np.where(examples.is_evidence, space.folds.of, -1)
        of_features = votes_of_features(space, matrix)
        if chances is not None:
            refuse_memorised_tags(chances, of_features["ridge"], matrix, examples)
        return cls(matrix, of_features | votes, folds, space.folds.order)

    @cached_property
    def rates(self) -> np.ndarray:
        return tag_rates(self.matrix[self.folds >= 0])

    @property
    def first_vote(self) -> np.ndarray:
        """Ridge's, if it judges. Unlike a chance, it shows how much of an image a tag fills."""
        return next(iter(self.votes.values()))

    def cells(self, rows: np.ndarray, tags: np.ndarray) -> Cells:
        """At these rows and tags, which are broadcast against each other."""
        is_present, signals = self.matrix[rows, tags] == PRESENT, []
        for name, vote in self.votes.items():
            limits = CHANCE_LIMITS if name == "probabilities" else VOTE_LIMITS
            signals += _two_forms(vote[rows, tags].astype(np.float32), limits)
        free = np.broadcast_arrays(np.ones_like(signals[0]), logit(self.rates)[tags])
        return Cells(np.array(signals, np.float32), np.array(free, np.float32), tags, is_present)

    def sample(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows and tags of the cells to fit to, and how many cells each stands for."""
        rows = self.order[: 25 * FITTED_CELLS // self.matrix.shape[1]]
        matrix = self.matrix[rows]
        draws = (self.first_vote[rows].clip(0, 1) + (matrix == PRESENT)).astype(np.float32)
        draws = (draws + LEAST_DRAW) * (matrix != UNKNOWN)
        draws = (draws * FITTED_CELLS / max(draws.sum(), 1)).clip(max=1)
        at, tags = np.nonzero(np.random.default_rng(0).random(draws.shape, np.float32) < draws)
        return rows[at], tags, 1 / draws[at, tags].astype(np.float64)

    def learnt(self) -> np.ndarray:
        """For each tag, whether a judge can tell the images that have it from the others."""
        return np.array(
            [
                any(_tells_apart(given_tags, vote[:, tag]) for vote in self.votes.values())
                for tag, given_tags in enumerate(self.matrix.T)
            ]
        )


def _tells_apart(given_tags: np.ndarray, votes: np.ndarray) -> bool:
    given_tags, votes = given_tags.copy(), votes.astype(np.float32)
    present, absent = votes[given_tags == PRESENT], votes[given_tags == ABSENT]
    if min(len(present), len(absent)) < FEWEST_EXAMPLES:
        return False
    error = votes[given_tags != UNKNOWN].std() * np.sqrt(1 / len(present) + 1 / len(absent))
    return bool(present.mean() - absent.mean() > LEARNT_FROM * error)


@dataclass(frozen=True)
class _Context:
    """What the image alone says of each tag, beside what its other tags say."""

    evidence: TagEvidence
    logits: np.ndarray  # from the image alone
    corrections: np.ndarray
    variances: np.ndarray
    tag_counts: np.ndarray

    def cells(self, rows: np.ndarray, tags: np.ndarray) -> Cells:
        is_present = self.evidence.matrix[rows, tags] == PRESENT
        logits, added = (a[rows, tags].astype(np.float32) for a in (self.logits, self.corrections))
        signals = [2 * logits, added / self.variances[tags]]
        signals += _two_forms(self.evidence.first_vote[rows, tags] + added, VOTE_LIMITS)
        others = self.tag_counts[rows] - is_present
        free = [np.ones(1), logit(self.evidence.rates)[tags], others == 0, np.log1p(others)]
        free = [*np.broadcast_arrays(*free, others >= self.tag_counts.max())]
        return Cells(np.array(signals, np.float32), np.array(free, np.float32), tags, is_present)


def _two_forms(votes: np.ndarray, limits: tuple[float, float]) -> list[np.ndarray]:
    chances = votes.clip(0, 1)
    return [4 * votes - 2, np.log((chances + limits[0]) / (1 - chances + limits[1]))]


def infer_tag_beliefs(evidence: TagEvidence) -> tuple[TagBeliefs, np.ndarray]:
    """Weigh the judges, and then the other tags too. Also returns which tags were learnt."""
    matrix, (rows, tags, counts) = evidence.matrix, evidence.sample()
    every_row, every_tag = np.arange(len(matrix))[:, None], np.arange(matrix.shape[1])
    parts = [every_row[b] for b in blocks(len(matrix), max(CELLS_AT_ONCE // len(every_tag), 1))]

    model = fit_tag_model(evidence.cells(rows, tags), counts, evidence.rates)
    logits = np.empty(matrix.shape, np.float16)
    for part in parts:
        logits[part[:, 0]] = model.logits(evidence.cells(part, every_tag)).clip(-SUREST, SUREST)
    added = corrections(matrix, evidence.first_vote, evidence.folds)
    context = _Context(evidence, logits, *added, (matrix == PRESENT).sum(axis=1))
    cells = context.cells(rows, tags)
    model = fit_tag_model(cells, counts, evidence.rates).balanced(cells, counts)

    learnt = evidence.learnt()
    found = [
        _by_image(
            matrix[part[:, 0]],
            logits[part[:, 0]].astype(np.float32),
            model.suspicion(context.cells(part, every_tag)).clip(-SUREST, SUREST),
            learnt,
        )
        for part in parts
    ]
    return TagBeliefs(*map(np.concatenate, zip(*found, strict=True))), learnt


def _by_image(
    given_tags: np.ndarray, logits: np.ndarray, log_odds: np.ndarray, learnt: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The fields of `TagBeliefs`, from each tag's `logits` and its `log_odds` of being wrong."""
    is_known = given_tags != UNKNOWN
    # How clear an image is must not depend on its tags, or errors would not show as a noise floor.
    clearness = np.where(is_known, np.abs(logits), SUREST).min(axis=1).clip(min=1e-3)
    is_missed = (is_known & ((logits > 0) != (given_tags == PRESENT))).any(axis=1)

    odds = np.exp(log_odds, dtype=np.float64) * (is_known & learnt)
    log_all_right = -np.log1p(odds).sum(axis=1)
    any_wrong = (-np.expm1(log_all_right)).clip(min=np.exp(-SUREST))
    suspects = np.argsort(-odds, axis=1, kind="stable")[:, :SUSPECTS]
    odds = np.take_along_axis(odds, suspects, 1)
    return (
        np.where(is_missed, -clearness, clearness),
        (np.log(any_wrong) - log_all_right).clip(max=SUREST),
        suspects.astype(np.int32),
        (odds / (1 + odds) / any_wrong[:, None]).clip(max=1).astype(np.float32),
        (is_known & learnt).any(axis=1),
    )
