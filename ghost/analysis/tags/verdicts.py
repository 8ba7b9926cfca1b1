"""From beliefs about tags to chances, bounds and verdicts. The unit of all three is an image."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from ghost.analysis.chances import unvouched
from ghost.analysis.conflicts import Conflicts
from ghost.analysis.estimates import Assessment
from ghost.analysis.examples import DROPPED, Examples
from ghost.analysis.noise_floor import is_weak
from ghost.analysis.prior import Prior
from ghost.analysis.suspects import WORTH_READING_FROM
from ghost.analysis.tags.beliefs import TagBeliefs
from ghost.analysis.tags.matrix import PRESENT, UNKNOWN, listed, set_numbers
from ghost.analysis.verdicts import (
    DOUBTFUL,
    DOUBTFUL_FROM,
    NOT_JUDGED,
    OK,
    WRONG,
    WRONG_ABOVE,
)

KEPT, CHANGED = 0, 1  # the two classes of `TagBeliefs.of_images`, as outcomes of a review
LISTED_FROM = WORTH_READING_FROM  # a suspect image also lists its likeliest tag, however unsure
CHANGED_FROM = 0.5  # of a tag's share, for any but the likeliest to be part of the suggestion


def of_images(examples: Examples) -> Examples:
    """The same rows, with the one label that every image starts with: its tags are right."""
    return replace(examples, labels=np.full(len(examples), KEPT), classes=2)


@dataclass(frozen=True, kw_only=True)
class TagAssessment(Assessment):
    """It counts the images that have a missing or an extra tag."""

    tag_beliefs: TagBeliefs
    matrix: np.ndarray  # the tags, after people's decisions

    @classmethod
    def of(
        cls,
        beliefs: TagBeliefs,
        examples: Examples,
        matrix: np.ndarray,
        outcomes: np.ndarray,
        seed: int | None = None,
    ) -> "TagAssessment":
        """`outcomes` are UNDECIDED, DROPPED, KEPT or CHANGED. `seed` shuffles a spot check."""
        prior = Prior(beliefs.of_images(), of_images(examples))
        strata = () if seed is None else prior.strata(seed)
        return cls(prior, outcomes, strata, tag_beliefs=beliefs, matrix=matrix)

    @cached_property
    def conflicts(self) -> Conflicts:
        """Copies of one picture whose tags differ. An unknown tag differs from nothing."""
        examples, sets = self.decided_examples, set_numbers(self.matrix)
        if (copies := examples.copies) is not None:
            is_partly_known = (self.matrix == UNKNOWN).any(axis=1)
            copies = np.where(is_partly_known | (self.outcomes == DROPPED), -1, copies)
        examples = replace(examples, labels=sets, classes=sets.max() + 1, copies=copies)
        return Conflicts.find(examples, self.prior.beliefs.from_image[:, 0])


@dataclass(frozen=True)
class TagVerdicts:
    verdict: np.ndarray  # positions in VERDICTS
    p_wrong: np.ndarray  # that any of the image's tags is missing or extra
    suspects: np.ndarray  # [rows, a few] tags, the likeliest to be wrong first
    chances: np.ndarray  # that each of those is wrong
    is_present: np.ndarray  # whether the image has each, which would then be extra
    suggested: np.ndarray  # [rows, tags]
    p_suggested: np.ndarray
    conflict: np.ndarray  # whether a copy of the image has other tags
    recognised: np.ndarray  # whether the judges see exactly its tags in the image
    is_weak: bool

    @property
    def judged(self) -> np.ndarray:
        return self.verdict != NOT_JUDGED

    def suspect_columns(self, names: pa.Array) -> dict[str, pa.Array]:
        """`missing` and `extra`, which list tags, and `p_missing` and `p_extra` beside them."""
        is_listed = self.chances >= LISTED_FROM
        is_listed[:, 0] |= (self.p_wrong >= WORTH_READING_FROM) & (self.chances[:, 0] > 0)
        columns = {}
        for kind, is_of_kind in {"missing": ~self.is_present, "extra": self.is_present}.items():
            sizes = (cells := is_listed & is_of_kind).sum(axis=1)
            columns[kind] = listed(names.take(self.suspects[cells]), sizes)
            columns[f"p_{kind}"] = listed(self.chances[cells], sizes)
        return columns


def reach_tag_verdicts(assessment: TagAssessment) -> TagVerdicts:
    """Give each image its verdict, and the tags that it should have."""
    beliefs, conflicts = assessment.tag_beliefs, assessment.conflicts
    is_decided, rows = assessment.is_decided, np.arange(len(assessment.matrix))[:, None]
    conflict = np.isin(rows[:, 0], conflicts.rows)
    p_wrong, vouched = (values * beliefs.is_judged for values in assessment.chances)
    p_wrong[conflicts.rows] = np.maximum(p_wrong[conflicts.rows], unvouched(conflicts.p_wrong))
    p_wrong[is_decided] = 0
    conditions = {
        OK: is_decided,
        NOT_JUDGED: ~beliefs.is_judged & ~conflict,
        WRONG: vouched > WRONG_ABOVE,
        DOUBTFUL: p_wrong >= DOUBTFUL_FROM,
    }
    shares = beliefs.shares
    changes = (shares > CHANGED_FROM) | ((np.arange(shares.shape[1]) == 0) & (shares > 0))
    changes &= (p_wrong >= DOUBTFUL_FROM)[:, None]
    is_present = assessment.matrix[rows, beliefs.suspects] == PRESENT
    suggested = assessment.matrix.copy()
    suggested[rows, beliefs.suspects] ^= changes
    # No more than its least sure change, less the chance that another tag is wrong too.
    exactly = (
        np.where(changes, shares, 1).min(axis=1) - (shares * ~changes).max(axis=1) * shares[:, 0]
    )
    return TagVerdicts(
        verdict=np.select(list(conditions.values()), list(conditions), OK),
        p_wrong=p_wrong,
        suspects=beliefs.suspects,
        chances=p_wrong[:, None] * shares,
        is_present=is_present,
        suggested=suggested,
        p_suggested=np.where(changes.any(axis=1), p_wrong * exactly.clip(min=0), 1 - p_wrong),
        conflict=conflict,
        recognised=beliefs.margin > 0,
        is_weak=not beliefs.is_judged.any() or is_weak(assessment.prior.beliefs.from_image),
    )
