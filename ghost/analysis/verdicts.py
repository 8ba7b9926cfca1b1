"""From chances to verdicts. Arrays of chances are [rows, C], with the row's label first."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ghost.analysis.beliefs import TINY, Beliefs
from ghost.analysis.chances import SURE_FROM, Chances, unvouched
from ghost.analysis.conflicts import Conflicts
from ghost.analysis.examples import Examples
from ghost.analysis.learnability import FEWEST_EXAMPLES, Learnability
from ghost.analysis.no_class import find_no_class
from ghost.analysis.noise_floor import is_weak
from ghost.analysis.prior import Prior
from ghost.analysis.strangers import stray_blanks

VERDICTS = ("ok", "wrong", "ambiguous", "no_class", "not_judged", "doubtful")
OK, WRONG, AMBIGUOUS, NO_CLASS, NOT_JUDGED, DOUBTFUL = range(len(VERDICTS))

WRONG_ABOVE = 0.5
DOUBTFUL_FROM = 0.3
RIVAL_FITS_FROM = 0.3
UNSURE_JUDGES_MISS = 0.1
# Where there is no noise floor, a rule about groups may still prove an error, so none is ruled out.
LEAST_VOUCHED = 0.001

# Given the chance of each candidate, it may change `p_wrong` and `suggested` in place.
Revision = Callable[[np.ndarray, np.ndarray, np.ndarray], object]


@dataclass(frozen=True)
class Verdicts:
    verdict: np.ndarray  # positions in VERDICTS
    p_wrong: np.ndarray
    suggested: np.ndarray
    p_suggested: np.ndarray
    posterior: np.ndarray  # the chance of each of the beliefs' candidates
    rival: np.ndarray
    fits_rival: np.ndarray
    conflict: np.ndarray  # whether a copy of the image has another label
    strangeness: np.ndarray
    recognised: np.ndarray  # whether the judges see the label in the image
    unlearnt: np.ndarray  # for each class
    learnt_nothing: bool
    is_weak: bool

    @property
    def judged(self) -> np.ndarray:
        return self.verdict != NOT_JUDGED

    @property
    def suspected(self) -> np.ndarray:
        return np.isin(self.verdict, (WRONG, DOUBTFUL))

    @property
    def unclear(self) -> np.ndarray:
        """Flagged, but not for plainly showing another class."""
        is_plain = (self.verdict == WRONG) & (self.p_suggested > SURE_FROM)
        return (self.verdict != OK) & self.judged & ~is_plain

    def columns(self, names: pa.Array) -> dict[str, pa.Array]:
        return {
            "p_wrong": pa.array(self.p_wrong, mask=~self.judged),
            "suggested": names.take(self.suggested),
            "verdict": pa.array(VERDICTS).take(self.verdict),
            "rival": names.take(pa.array(self.rival, mask=~self.judged)),
        }


def reach_verdicts(
    beliefs: Beliefs,
    examples: Examples,
    chances: Chances | None = None,
    revise: Revision | None = None,
    blanks: np.ndarray | None = None,
) -> Verdicts:
    """Give each row its verdict. `chances` are those before any decision, unless given."""
    labels, candidates, from_image = examples.labels, beliefs.candidates, beliefs.from_image
    recognised = beliefs.recognised
    learnt = Learnability.of(examples, recognised)
    conflicts = Conflicts.find(examples, from_image[:, 0])
    conflict = np.zeros(len(labels), bool)
    conflict[conflicts.rows] = True
    judged = ~learnt.unjudged[labels] | examples.verified | conflict

    p_wrong, vouched = chances or Prior(beliefs, examples).chances
    is_hard = learnt.unlearnt[labels]
    p_wrong, vouched = np.where(is_hard, unvouched(p_wrong), p_wrong) * judged, vouched * ~is_hard
    p_wrong[conflicts.rows] = np.maximum(p_wrong[conflicts.rows], unvouched(conflicts.p_wrong))
    p_wrong[examples.verified] = 0
    posterior = _with_chance(beliefs.posterior, p_wrong)
    likeliest = best_rival(candidates, beliefs.posterior)[0]
    suggested = np.where(p_wrong >= DOUBTFUL_FROM, likeliest, labels)
    if revise:
        cautious = _with_chance(beliefs.posterior, np.maximum(vouched, LEAST_VOUCHED * p_wrong))
        revise(cautious, vouched, suggested.copy())
        before = p_wrong.copy()
        revise(posterior, p_wrong, suggested)
        p_wrong = np.where(p_wrong == before, p_wrong, np.maximum(vouched, unvouched(p_wrong)))
    # Of the chance that the label is wrong, the share that goes to the suggestion.
    shares = _with_chance(beliefs.posterior, np.ones(1)) * (candidates == suggested[:, None])
    p_suggested = np.where(
        suggested == labels, 1 - p_wrong, p_wrong * shares.sum(axis=1).clip(max=1)
    )

    rival, rival_fit = best_rival(candidates, from_image)
    is_blank = np.zeros(len(labels), bool) if blanks is None else stray_blanks(blanks, labels)
    strangeness, no_class = find_no_class(beliefs, examples, is_blank)
    is_wrong = vouched > WRONG_ABOVE
    stands = judged & ~is_wrong
    ambiguous = rival_fit >= ambiguous_from(labels[stands], recognised[stands])
    conditions = {
        OK: examples.verified,
        NOT_JUDGED: ~judged & ~is_blank,
        NO_CLASS: no_class,
        WRONG: is_wrong,
        DOUBTFUL: p_wrong >= DOUBTFUL_FROM,
        AMBIGUOUS: ambiguous | conflicts.unexplained(is_wrong),
    }
    return Verdicts(
        verdict=np.select(list(conditions.values()), list(conditions), OK),
        p_wrong=p_wrong,
        suggested=suggested,
        p_suggested=p_suggested,
        posterior=posterior,
        rival=rival,
        fits_rival=~is_wrong
        & ~no_class
        & (rival_fit >= RIVAL_FITS_FROM)
        & (not learnt.learnt_nothing),
        conflict=conflict,
        strangeness=strangeness,
        recognised=recognised,
        unlearnt=learnt.unlearnt,
        learnt_nothing=learnt.learnt_nothing,
        is_weak=learnt.learnt_nothing or is_weak(from_image),
    )


def _with_chance(posterior: np.ndarray, p_wrong: np.ndarray) -> np.ndarray:
    """The posterior with this much in all for the rivals, which keep their proportions."""
    result = posterior + np.float32(TINY)
    result[:, 1:] /= result[:, 1:].sum(axis=1, keepdims=True)
    result[:, 1:] *= p_wrong[:, None]
    result[:, 0] = 1 - p_wrong
    return result


def best_rival(candidates: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest class other than the label, and its chance."""
    rows, column = np.arange(len(chances)), 1 + chances[:, 1:].argmax(axis=1)
    return candidates[rows, column], chances[rows, column]


def ambiguous_from(labels: np.ndarray, recognised: np.ndarray) -> float:
    """The rival's chance from which doubt is about the image, and not the judges' own.

    Real overlap lies in a few classes, so what the judges miss of a typical class is their own.
    """
    sizes = np.bincount(labels)
    shares = np.bincount(labels, ~recognised)[sizes > 0] / sizes[sizes > 0]
    missed = np.median(shares) if len(shares) else 0
    return float(np.interp(missed, [0, UNSURE_JUDGES_MISS], [RIVAL_FITS_FROM, SURE_FROM]))


def unvouched_cells(verdicts: Verdicts, examples: Examples) -> list[tuple[int, int]]:
    """The (split, class) pairs in which a verdict is too weak to act on without looking."""
    cells = examples.splits * examples.classes + examples.labels
    sizes, recognised = np.bincount(cells), np.bincount(cells, verdicts.recognised)
    failing = np.flatnonzero((sizes >= FEWEST_EXAMPLES) & (recognised < sizes / 2))
    return [divmod(cell, examples.classes) for cell in failing.tolist()]
