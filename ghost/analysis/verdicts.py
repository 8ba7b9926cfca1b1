"""From chances to verdicts. Arrays of chances are [rows, C], with the given label first."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ghost.analysis.beliefs import Beliefs
from ghost.analysis.examples import Examples
from ghost.analysis.label_model import SURE_FROM, is_weak
from ghost.analysis.strangers import (
    STRANGE_IF_RECOGNISED_FROM,
    is_stranger,
    strangeness,
    stray_blanks,
)

VERDICTS = ("ok", "wrong", "ambiguous", "no_class", "not_judged")
OK, WRONG, AMBIGUOUS, NO_CLASS, NOT_JUDGED = range(len(VERDICTS))

WRONG_ABOVE = 0.5
RIVAL_FITS_FROM = 0.3
UNSURE_JUDGES_MISS = 0.1
FEWEST_EXAMPLES = 3
SMALL_CLASS = 30
BARELY_ABOVE_CHANCE = 0.15


# Given the chances with the label, it may change `p_wrong` and `suggested` in place.
Revision = Callable[[np.ndarray, np.ndarray, np.ndarray], object]


@dataclass(frozen=True)
class Verdicts:
    verdict: np.ndarray  # positions in VERDICTS
    p_wrong: np.ndarray
    suggested: np.ndarray
    p_suggested: np.ndarray
    rival: np.ndarray
    fits_rival: np.ndarray
    strangeness: np.ndarray
    recognised: np.ndarray  # whether the judges see the label in the image
    unlearnt: np.ndarray  # for each class
    learnt_nothing: bool
    is_weak: bool

    @property
    def judged(self) -> np.ndarray:
        return self.verdict != NOT_JUDGED

    @property
    def unclear(self) -> np.ndarray:
        """Flagged, but not for plainly showing another class."""
        is_plain = (self.verdict == WRONG) & (self.p_suggested > SURE_FROM)
        return np.isin(self.verdict, (WRONG, AMBIGUOUS, NO_CLASS)) & ~is_plain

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
    revise: Revision | None = None,
    blanks: np.ndarray | None = None,
) -> Verdicts:
    labels, candidates, from_image = examples.labels, beliefs.candidates, beliefs.from_image
    record = recognised_shares(labels, from_image, examples.is_evidence, examples.classes)
    blind = learnt_nothing(*record)
    unlearnt = unlearnt_classes(*record) | blind
    judged = ~unlearnt[labels] | examples.verified
    # The label is all that is known of an image that cannot be judged.
    with_label = np.where(judged[:, None], beliefs.with_label, candidates == labels[:, None])

    p_wrong = chance_wrong(with_label)
    suggested = np.where(p_wrong > WRONG_ABOVE, best_rival(candidates, with_label)[0], labels)
    if revise:
        revise(with_label, p_wrong, suggested)
    # Of the chance that the label is wrong, the share that goes to the suggestion.
    share = (with_label * (candidates == suggested[:, None])).sum(axis=1, dtype=np.float64)
    share /= chance_wrong(with_label).clip(min=1e-300)
    p_suggested = np.where(suggested == labels, 1 - p_wrong, p_wrong * share.clip(max=1))

    rival, rival_fit = best_rival(candidates, from_image)
    is_blank = np.zeros(len(labels), bool) if blanks is None else stray_blanks(blanks, labels)
    is_usual = examples.is_evidence & ~is_blank
    strange = strangeness(beliefs.isolation, beliefs.misfit, is_usual | ~is_usual.any())
    strange[is_blank] = strange[is_blank].clip(min=0) + STRANGE_IF_RECOGNISED_FROM + 1
    no_class = is_stranger(strange, from_image[:, 0] > 0.5)
    recognised, stands = from_image.argmax(axis=1) == 0, p_wrong <= WRONG_ABOVE
    ambiguous = rival_fit >= ambiguous_from(labels[stands & judged], recognised[stands & judged])
    verdict = np.where(
        examples.verified, OK, decide(p_wrong, ambiguous, no_class, ~judged & ~is_blank)
    )
    fits_rival = stands & ~no_class & (rival_fit >= RIVAL_FITS_FROM) & (not blind)
    return Verdicts(
        verdict,
        p_wrong,
        suggested,
        p_suggested,
        rival,
        fits_rival,
        strange,
        recognised,
        unlearnt,
        bool(blind),
        bool(blind) or is_weak(from_image),
    )


def chance_wrong(with_label: np.ndarray) -> np.ndarray:
    """Summed over the rivals, since 1 minus the label's chance loses the small values."""
    return with_label[:, 1:].sum(axis=1, dtype=np.float64).clip(0, 1)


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


def recognised_shares(
    labels: np.ndarray, from_image: np.ndarray, is_evidence: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's examples, and the share of them in which the judges see their label."""
    examples = np.bincount(labels[is_evidence], minlength=classes)
    recognised = np.bincount(
        labels[is_evidence & (from_image.argmax(axis=1) == 0)], minlength=classes
    )
    return examples, recognised / examples.clip(min=1)


def learnt_nothing(examples: np.ndarray, recognised: np.ndarray) -> bool:
    """The judges do little better than guessing, as with features in the wrong order."""
    shares = recognised[examples >= FEWEST_EXAMPLES]
    return len(shares) > 1 and shares.mean() < BARELY_ABOVE_CHANCE + (
        1 - BARELY_ABOVE_CHANCE
    ) / len(shares)


def unlearnt_classes(examples: np.ndarray, recognised: np.ndarray) -> np.ndarray:
    """Classes so rare or so seldom recognised that doubt about one image means nothing."""
    needed = np.where(examples < SMALL_CLASS, 0.5, 0.25)
    return (examples < FEWEST_EXAMPLES) | (recognised < needed)


def decide(
    p_wrong: np.ndarray, ambiguous: np.ndarray, no_class: np.ndarray, not_judged: np.ndarray
) -> np.ndarray:
    """Positions in VERDICTS."""
    conditions = [not_judged, no_class, p_wrong > WRONG_ABOVE, ambiguous]
    return np.select(conditions, [NOT_JUDGED, NO_CLASS, WRONG, AMBIGUOUS], OK)


def unvouched_cells(verdicts: Verdicts, examples: Examples) -> list[tuple[int, int]]:
    """The (split, class) pairs in which a verdict is too weak to act on without looking."""
    cells = examples.splits * examples.classes + examples.labels
    sizes, recognised = np.bincount(cells), np.bincount(cells, verdicts.recognised)
    doubtful = (sizes >= FEWEST_EXAMPLES) & (recognised < sizes / 2)
    failing = np.flatnonzero((sizes > 0) if verdicts.is_weak else doubtful)
    return [divmod(cell, examples.classes) for cell in failing.tolist()]
