"""What the labels and the images alone say of the wrong labels, before anybody is asked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from ghost.analysis.beliefs import Beliefs
from ghost.analysis.bounds import Bounds, hidden_errors, label_bounds
from ghost.analysis.chances import Chances, Curves, chances_at, unvouched
from ghost.analysis.examples import Examples
from ghost.analysis.learnability import Learnability
from ghost.analysis.no_class import find_no_class
from ghost.analysis.noise_floor import Floor, fit_noise_floor, is_weak
from ghost.analysis.spot_check import Stratum, stratify

EVEN_ODDS_AT_GAIN = 2.5  # in log likelihood, that there is a noise floor at all
MOST_OF_MISSES = 0.9  # the rest are taken for the judges' own, or the curves would run past them


@dataclass(frozen=True)
class Prior:
    """`beliefs` and `examples` must know of no decision."""

    beliefs: Beliefs
    examples: Examples

    @cached_property
    def suspicion(self) -> np.ndarray:
        return self.beliefs.suspicion

    @cached_property
    def missed(self) -> np.ndarray:
        """Whether the judges see another class in the image, or none."""
        is_stranger = find_no_class(self.beliefs, self.examples)[1]
        return (~self.beliefs.recognised | is_stranger) & ~self.examples.verified

    @cached_property
    def hidden(self) -> np.ndarray:
        return hidden_errors(self.missed, self.examples.splits)

    @cached_property
    def orders(self) -> dict[int, np.ndarray]:
        """Each split's unverified rows, the most suspect first."""
        order = np.argsort(-self.suspicion, kind="stable")
        order = order[~self.examples.verified[order]]
        splits = self.examples.splits[order]
        return {int(split): order[splits == split] for split in np.unique(splits)}

    @cached_property
    def can_tell(self) -> np.ndarray:
        """The judges miss a class that they have not learnt, be its labels right or wrong."""
        unlearnt = Learnability.of(self.examples, self.beliefs.recognised).unlearnt
        return ~unlearnt[self.examples.labels]

    @cached_property
    def floors(self) -> dict[int, Floor]:
        counts = self.can_tell & ~self.examples.repeats()
        return {
            split: fit_noise_floor(self.beliefs.from_image[rows[counts[rows]]])
            for split, rows in self.orders.items()
        }

    @cached_property
    def curves(self) -> dict[int, Curves]:
        return {split: Curves(self.suspicion[rows]) for split, rows in self.orders.items()}

    @cached_property
    def _credence(self) -> float:
        """The chance that there is a floor. What one split proves holds for a smaller one too."""
        gain = max((floor.gain for floor in self.floors.values()), default=0)
        return float(expit(gain - EVEN_ODDS_AT_GAIN))

    @cached_property
    def _at_floor(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's vouched chance, and its part of the lowest floor."""
        vouched, assured = np.zeros((2, len(self.examples)))
        for split, rows in self.orders.items():
            if (floor := self.floors[split]).likeliest and len(rows := rows[self.can_tell[rows]]):
                suspicion = self.suspicion[rows]
                likely, lowest = (
                    chances_at(suspicion, n / len(rows)) for n in (floor.likeliest, floor.lowest)
                )
                vouched[rows] = np.maximum(lowest, unvouched(likely * self._credence))
                assured[rows] = likely * floor.lowest / likely.sum()
        return vouched, assured

    def bounds(self, rows: np.ndarray) -> Bounds:
        return label_bounds(self._at_floor[1][rows], self.missed[rows], self.hidden[rows])

    @cached_property
    def chances(self) -> Chances:
        result = Chances(np.zeros(len(self.examples)), self._at_floor[0])
        fewest = self._fewest_likely()
        floor_share = sum(fewest.values()) / max(self.missed.sum(), 1)
        for split, rows in self.orders.items():
            # Errors that the judges agree with may lie anywhere, so the curves leave them out.
            counts = Bounds(fewest[split], MOST_OF_MISSES * self.missed[rows].sum())
            found = self.curves[split].before_answers(result.vouched[rows], counts, floor_share)
            result.p_wrong[rows] = found.p_wrong
        return result

    def _fewest_likely(self) -> dict[int, float]:
        """Each split's floor, or up to twice that if its clearest images are missed as often."""
        fewest = {}
        for split, rows in self.orders.items():
            if not is_weak(chances := self.beliefs.from_image[rows]):
                floor, sureness = self.floors[split].likeliest * self._credence, chances.max(axis=1)
                missed = self.missed[rows][sureness >= np.quantile(sureness, 0.75)].mean()
                fewest[split] = float(np.clip(missed * len(rows), floor, 2 * floor))
        # A split that is too hard to show a floor is taken to be like the others.
        rate = sum(fewest.values()) / max(sum(len(self.orders[split]) for split in fewest), 1)
        return {split: fewest.get(split, rate * len(rows)) for split, rows in self.orders.items()}

    def strata(self, seed: int) -> list[Stratum]:
        """The strata of every split, shuffled for a spot check."""
        lots, p_wrong = np.random.default_rng(seed).random(len(self.examples)), self.chances.p_wrong
        return [
            stratum
            for split, rows in self.orders.items()
            for stratum in stratify(rows, split, self.missed[rows].sum(), p_wrong, lots)
        ]
