"""How many proposals are true faults, and each one's chance, from people's answers or before any.

Only what was proposed is counted. No question about proposals finds a fault that has none.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logit

from ghost.analysis import spot_check
from ghost.analysis.bounds import Bounds
from ghost.analysis.chances import Chances, Curves, unvouched
from ghost.analysis.estimates import FEWEST_ANSWERS, Estimate, read_from_the_top, rounded_estimate
from ghost.analysis.suspects import WORTH_READING_FROM

SUREST = 1 - 1e-4
# Flatter ones than for labels, since the answers may show that a head's order means little.
SLOPES = np.array([0.05, 0.2, 0.4, 0.7, 1.0, 1.4, 2.0, 2.8])


@dataclass(frozen=True)
class ProposalCounts:
    """Each array has a value for each proposal. A chance of 1 is a fact, such as a missing file."""

    proposed_chance: np.ndarray
    kinds: np.ndarray  # as numbers
    is_decided: np.ndarray
    is_fault: np.ndarray  # by a decision
    is_excluded: np.ndarray  # decided without an answer that could speak for others
    is_unmended: np.ndarray  # a confirmed fault that stays in the corrected set
    lots: np.ndarray  # random

    @cached_property
    def is_fact(self) -> np.ndarray:
        return self.proposed_chance >= 1

    @cached_property
    def is_certain(self) -> np.ndarray:
        """Whether it is known to be a fault that is left."""
        return (self.is_fact & ~self.is_decided) | self.is_unmended

    @cached_property
    def suspicion(self) -> np.ndarray:
        return logit(self.proposed_chance.clip(1 - SUREST, SUREST))

    @cached_property
    def orders(self) -> dict[int, np.ndarray]:
        """Each kind's proposals that a person could be asked about, the surest first."""
        order = np.argsort(-self.proposed_chance, kind="stable")
        order = order[~self.is_fact[order]]
        return {int(k): order[self.kinds[order] == k] for k in np.unique(self.kinds[order])}

    @cached_property
    def strata(self) -> dict[int, list[spot_check.Stratum]]:
        """By kind. Their edges follow from the proposals alone, so that no answer moves them."""
        strata, chance = {}, self.proposed_chance
        for kind, rows in self.orders.items():
            listed = int((chance[rows] >= WORTH_READING_FROM).sum())
            parts = spot_check.stratify(rows, kind, listed, chance, self.lots)
            strata[kind] = [
                spot_check.Stratum(kind, left, part.chance)
                for part in parts
                if len(left := part.rows[~self.is_excluded[part.rows]])
            ]
        return strata

    def strata_of(self, kinds: Sequence[int]) -> list[spot_check.Stratum]:
        """Return the strata of these kinds."""
        return [stratum for kind in kinds for stratum in self.strata.get(kind, ())]

    @cached_property
    def sampled(self) -> set[int]:
        """The kinds that have had a spot check."""
        tallies = {
            kind: spot_check.tally(strata, self.is_decided, self.is_fault)
            for kind, strata in self.strata.items()
        }
        return {kind for kind, t in tallies.items() if t.answered.any() and spot_check.covers(t)}

    @cached_property
    def chances(self) -> Chances:
        """Only answers vouch for a proposal, and one that is not vouched for stays under 0.9."""
        chance = np.where(self.is_fact, 1, unvouched(self.proposed_chance))
        vouched = self.is_fact.astype(float)
        for kind, rows in self.orders.items():
            rows = rows[~self.is_excluded[rows]]
            if len(answered := self._telling(kind, rows)) < FEWEST_ANSWERS:
                continue
            (low, high), found = self._bounds([kind], None)[1], self.is_fault[rows].sum()
            chance[rows], vouched[rows] = Curves(self.suspicion[rows], SLOPES).after_answers(
                Bounds(low + found, high + found), answered, self.is_fault[rows[answered]]
            )
        return Chances(chance, vouched)

    def _telling(self, kind: int, rows: np.ndarray) -> np.ndarray:
        """The places among `rows` of the spot check, and of the top of the list if it was read."""
        is_telling = np.zeros(len(self.kinds), bool)
        is_telling[read_from_the_top(rows, self.is_decided)] = True
        for stratum in self.strata[kind] * (kind in self.sampled):
            is_telling[stratum.sampled(self.is_decided)] = True
        return np.flatnonzero((is_telling & self.is_decided)[rows])

    def _open(self, kinds: Sequence[int], among: np.ndarray | None) -> np.ndarray:
        is_open = np.isin(self.kinds, kinds) & ~self.is_decided
        return is_open if among is None else is_open & among

    def _bounds(self, kinds: Sequence[int], among: np.ndarray | None) -> tuple[float, Bounds, int]:
        """Without the facts: the spot check's estimate, the bounds, and the number of answers."""
        sampled = [kind for kind in kinds if kind in self.sampled]
        unasked = self._open([kind for kind in kinds if kind not in sampled], among) & ~self.is_fact
        # A head learns from the very annotations that it judges, so it takes a common fault for
        # the rule. Until people answer, any of its proposals may be real.
        high = unasked.sum()
        if not sampled:
            return 0, Bounds(0, high), 0
        is_counted = self.is_fault if among is None else self.is_fault & among
        counts = spot_check.tally(self.strata_of(sampled), self.is_decided, is_counted)
        estimate, bounds = spot_check.confidence_interval(counts)
        is_left = self._open(sampled, among) & ~self.is_fact
        most = min(bounds.high, is_left.sum())
        bounds = Bounds(min(bounds.low, most), most + high)
        return estimate, bounds, int(counts.answered.sum())

    def estimate(self, kinds: Sequence[int], among: np.ndarray | None = None) -> Estimate:
        """Count the faults of these kinds that are left, `among` some proposals or all."""
        estimate, (low, high), answers = self._bounds(kinds, among)
        unasked = self._open([kind for kind in kinds if kind not in self.sampled], among)
        is_counted = np.isin(self.kinds, kinds) & (True if among is None else among)
        facts = (is_counted & self.is_certain).sum()
        estimate += self.chances.p_wrong[unasked & ~self.is_fact].sum() + facts
        found = is_counted & self.is_fault & ~self.is_unmended
        return rounded_estimate(estimate, Bounds(low + facts, high + facts), found.sum(), answers)
