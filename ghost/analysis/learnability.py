"""Which classes the judges have learnt, going by the labels that they recognise held out."""

from dataclasses import dataclass

import numpy as np

from ghost.analysis.examples import Examples

FEWEST_EXAMPLES = 3
SMALL_CLASS = 30
BARELY_ABOVE_CHANCE = 0.15


@dataclass(frozen=True)
class Learnability:
    sizes: np.ndarray  # of the classes, in rows that are evidence
    shares: np.ndarray  # of each class, in which the judges see the label

    @classmethod
    def of(cls, examples: Examples, recognised: np.ndarray) -> "Learnability":
        labels, is_evidence = examples.labels, examples.is_evidence
        sizes = np.bincount(labels[is_evidence], minlength=examples.classes)
        seen = np.bincount(labels[is_evidence & recognised], minlength=examples.classes)
        return cls(sizes, seen / sizes.clip(min=1))

    @property
    def learnt_nothing(self) -> bool:
        """The judges do little better than guessing, as with features in the wrong order."""
        shares = self.shares[self.sizes >= FEWEST_EXAMPLES]
        by_chance = 1 / max(len(shares), 1)
        needed = by_chance + BARELY_ABOVE_CHANCE * (1 - by_chance)
        return bool(len(shares) > 1 and shares.mean() < needed)

    @property
    def unjudged(self) -> np.ndarray:
        """The classes of which the judges know nothing."""
        return (self.sizes < FEWEST_EXAMPLES) | self.learnt_nothing

    @property
    def unlearnt(self) -> np.ndarray:
        """Those, and the classes so seldom recognised that no error in them can be vouched for."""
        return self.unjudged | (self.shares < np.where(self.sizes < SMALL_CLASS, 0.5, 0.25))
