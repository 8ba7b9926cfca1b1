"""How many labels are wrong, and each one's chance, from the beliefs and people's decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ghost.analysis import spot_check
from ghost.analysis.bounds import Bounds
from ghost.analysis.chances import Chances, Curves, in_order_of
from ghost.analysis.conflicts import Conflicts
from ghost.analysis.examples import DROPPED, UNDECIDED, Examples
from ghost.analysis.prior import Prior

NOBODY = np.arange(0)
FEWEST_ANSWERS = 10  # in a split, before they recalibrate its chances
READ_SHARE = 0.9  # the top of the list counts as read as far as this share of it is decided


@dataclass(frozen=True)
class Estimate:
    """Of the wrong labels that are left among some rows, after the decisions."""

    wrong: float
    low: int
    high: int
    found: int  # rows that were relabelled or dropped
    answers: int  # in a spot check

    def as_summary(self) -> dict[str, Any]:
        """Under the names that summary.json has."""
        return {
            "estimated_wrong": round(self.wrong, 2),
            "interval": [self.low, self.high],
            "found_wrong": self.found,
            "spot_checked": self.answers,
        }


@dataclass(frozen=True)
class Assessment:
    """What is known once people have decided some rows, or none."""

    prior: Prior
    outcomes: np.ndarray  # UNDECIDED, DROPPED or a class for each row
    strata: Sequence[spot_check.Stratum] = ()  # of the spot check, if there can be one
    inherited: Mapping[int, spot_check.InheritedCheck] = field(default_factory=dict)  # by split

    @classmethod
    def undecided(cls, prior: Prior) -> "Assessment":
        return cls(prior, np.full(len(prior.examples), UNDECIDED))

    def strata_of(self, splits: Sequence[int]) -> list[spot_check.Stratum]:
        return [stratum for stratum in self.strata if stratum.split in splits]

    @cached_property
    def is_decided(self) -> np.ndarray:
        return (self.outcomes != UNDECIDED) | self.prior.examples.verified

    @cached_property
    def is_wrong(self) -> np.ndarray:
        """A drop counts too, since that is the answer for an image of none of the classes."""
        return (self.outcomes != UNDECIDED) & (self.outcomes != self.prior.examples.labels)

    @cached_property
    def decided_examples(self) -> Examples:
        """Under the decided labels. A dropped row is still there, but is a copy of none."""
        before, outcomes = self.prior.examples, self.outcomes
        copies = None if before.copies is None else np.where(outcomes == DROPPED, -1, before.copies)
        labels = np.where(outcomes >= 0, outcomes, before.labels)
        return replace(before, labels=labels, verified=self.is_decided, copies=copies)

    @cached_property
    def conflicts(self) -> Conflicts:
        return Conflicts.find(self.decided_examples, self.prior.beliefs.from_image[:, 0])

    @cached_property
    def sampled(self) -> dict[int, list[spot_check.Stratum]]:
        """The strata of each split that has had a spot check."""
        if not self.is_decided.any() or not self.strata:
            return {}
        return {
            split: strata
            for split in self.prior.orders
            if spot_check.covers(self.tally(strata := self.strata_of([split])))
            and not self._only_inherits(split)
        }

    def _only_inherits(self, split: int) -> bool:
        """Labels that came verified were sampled from another set, so they speak for no others."""
        check = self.inherited.get(split)
        return bool(check and self.is_decided[self._rows([split])].sum() <= check.verified)

    def _check(self, split: int) -> spot_check.InheritedCheck | None:
        """The split's own spot check, or else the one that it inherited, as it stands now."""
        rows = self._rows([split])
        decided = int(self.is_decided[rows].sum())
        if split in self.sampled:
            counts = np.transpose(self.tally(self.sampled[split])).tolist()
            return spot_check.InheritedCheck([*map(tuple, counts)], decided, (0, 0, 0), [])
        if split not in self.inherited:
            return None
        estimate, low, high = np.subtract(self.inherited[split].shifts, self.is_wrong[rows].sum())
        return replace(self.inherited[split], verified=decided, shifts=(estimate, low, high))

    def to_inherit(
        self, split: int, is_changed: np.ndarray, is_relabelled: np.ndarray
    ) -> spot_check.InheritedCheck | None:
        """Return a split's spot check for a copy in which these rows are relabelled or dropped.

        Each change that no person decided may have removed an error, and a relabel may make one.
        """
        if (check := self._check(split)) is None:
            return None
        rows = self._rows([split])
        verified = int((self.is_decided & (self.outcomes != DROPPED))[rows].sum())
        if split in self.sampled:
            answered = rows[self._telling(split)]
            answers = self.prior.suspicion[answered].tolist(), self.is_wrong[answered].tolist()
            check = replace(check, answers=[*zip(*answers, strict=True)])
        rows = rows[is_changed[rows] & ~self.is_decided[rows]]
        chances = self.chances.p_wrong[rows]
        made = float((1 - chances)[is_relabelled[rows]].sum())
        estimate, low, high = np.add(
            check.shifts, (made - chances.sum(), -len(rows), made)
        ).tolist()
        return replace(check, verified=verified, shifts=(estimate, low, high))

    def tally(self, strata: list[spot_check.Stratum]) -> spot_check.Tally:
        return spot_check.tally(strata, self.is_decided, self.is_wrong)

    @cached_property
    def chances(self) -> Chances:
        """0 for a decided row."""
        prior = self.prior
        result = Chances(prior.chances.p_wrong.copy(), prior.chances.vouched.copy())
        for split, rows in prior.orders.items():
            if len(answered := self._telling(split)) < FEWEST_ANSWERS or self._only_inherits(split):
                if split in self.inherited and len(rows := rows[~self.is_decided[rows]]):
                    result.p_wrong[rows], result.vouched[rows] = self._inherited_chances(
                        split, rows
                    )
                continue
            found, (_, left, _) = self.is_wrong[rows].sum(), self._bounds([split])
            result.p_wrong[rows], result.vouched[rows] = prior.curves[split].after_answers(
                Bounds(left.low + found, left.high + found), answered, self.is_wrong[rows[answered]]
            )
        return Chances(*(values * ~self.is_decided for values in result))

    def _inherited_chances(self, split: int, rows: np.ndarray) -> Chances:
        """Of a split's undecided rows. Suspicion has one scale in every audit."""
        suspicion, was_wrong = np.reshape(self.inherited[split].answers, (-1, 2)).T
        curves = Curves(np.append(suspicion, self.prior.suspicion[rows]))
        bounds = Bounds(*np.add(self._bounds([split])[1], was_wrong.sum()))
        chances = curves.after_answers(bounds, np.arange(len(suspicion)), was_wrong > 0)
        return Chances(*(values[len(suspicion) :] for values in chances))

    def chances_by(self, suspicion: np.ndarray) -> Chances:
        """The same chances, dealt out among each split's undecided rows by a newer ranking."""
        result = Chances(*(values.copy() for values in self.chances))
        for rows in self.prior.orders.values():
            rows = rows[~self.is_decided[rows]]
            for values in result:
                values[rows] = in_order_of(suspicion[rows], values[rows])
        return result

    def _telling(self, split: int) -> np.ndarray:
        """The places in a split's order whose answers speak for other rows.

        Those are the spot check and the top of the list. Rows that a person picked out by eye, or
        only wrote down when they were wrong, would mislead.
        """
        rows = self.prior.orders[split]
        is_telling = np.zeros(len(self.outcomes), bool)
        is_telling[read_from_the_top(rows, self.is_decided)] = True
        for stratum in self.sampled.get(split, []):
            is_telling[stratum.sampled(self.is_decided)] = True
        return np.flatnonzero((is_telling & self.is_decided)[rows])

    @cached_property
    def _borne_out(self) -> float:
        """The share of the vouched errors among the decided rows that people have confirmed."""
        vouched = self.prior.chances.vouched[self.is_decided].sum()
        return min(float((self.is_wrong.sum() + 1) / (vouched + 1)), 1)

    def _label_bounds(self, rows: np.ndarray) -> Bounds:
        low, high = self.prior.bounds(rows[~self.is_decided[rows]])
        return Bounds(low * self._borne_out, high)

    def _rows(self, splits: list[int]) -> np.ndarray:
        return np.concatenate([NOBODY, *(self.prior.orders.get(s, NOBODY) for s in splits)])

    def _bounds(self, splits: list[int]) -> tuple[float, Bounds, int]:
        """The spot check's estimate, the bounds of all these splits, and the number of answers."""
        checks = {split: check for split in splits if (check := self._check(split))}
        sampled = list(checks)
        rest = self._label_bounds(self._rows([split for split in splits if split not in sampled]))
        if not sampled:
            return 0, rest, 0
        counts = spot_check.Tally(*np.transpose([s for c in checks.values() for s in c.strata]))
        estimate, (low, high) = spot_check.confidence_interval(counts)
        shifts = np.sum([check.shifts for check in checks.values()], axis=0)
        undecided = (~self.is_decided[self._rows(sampled)]).sum()
        estimate, low, high = np.add((estimate, low, high), shifts).clip(0, undecided)
        # The images' own bounds narrow the interval, unless the answers speak against them.
        alone = self._label_bounds(self._rows(sampled))
        low = max(low, alone.low) if alone.low <= estimate else low
        high = min(high, alone.high) if estimate <= alone.high else high
        return estimate, Bounds(low + rest.low, high + rest.high), int(counts.answered.sum())

    def of_splits(self, splits: list[int] | None = None) -> Estimate:
        """Of these splits together, or of all rows."""
        numbers = self.prior.examples.splits
        splits = np.unique(numbers).tolist() if splits is None else splits
        estimate, bounds, answers = self._bounds(splits)
        rest = self._rows([split for split in splits if self._check(split) is None])
        estimate += self.chances.p_wrong[rest].sum() if len(rest) else 0
        among = np.isin(numbers, splits)
        bounds = Bounds(max(bounds.low, self.conflicts.fewest_wrong(among)), bounds.high)
        return rounded_estimate(estimate, bounds, self.is_wrong[among].sum(), answers)

    def of_classes(self) -> list[Estimate]:
        """By label. A spot check has too few answers in a class to narrow its bounds."""
        labels, overall = self.prior.examples.labels, self.of_splits()
        # Where the answers have shown more errors than the images allow, any class may hold them.
        beyond = max(overall.high - np.ceil(self._label_bounds(np.arange(len(labels))).high), 0)
        ends = np.bincount(labels, minlength=self.prior.examples.classes).cumsum()
        result = []
        for rows in np.split(np.argsort(labels, kind="stable"), ends[:-1]):
            low, high = self._label_bounds(rows)
            high = min(high + beyond, overall.high, (~self.is_decided[rows]).sum())
            wrong, found = self.chances.p_wrong[rows].sum(), self.is_wrong[rows].sum()
            result.append(rounded_estimate(wrong, Bounds(min(low, high), high), found, 0))
        return result


def read_from_the_top(rows: np.ndarray, is_decided: np.ndarray) -> np.ndarray:
    """Return the first of these rows, as far as nearly all of them are decided."""
    return rows[: np.append(0, (is_decided[rows] - READ_SHARE).cumsum()).argmax()]


def rounded_estimate(wrong: float, bounds: Bounds, found: int, answers: int) -> Estimate:
    """Return the estimate with whole bounds, and between them."""
    low = int(bounds.low)
    high = max(int(np.ceil(bounds.high)), low)
    return Estimate(float(np.clip(wrong, low, high)), low, high, int(found), answers)
