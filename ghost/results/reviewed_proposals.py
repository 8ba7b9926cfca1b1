"""An audit's proposals in the light of some decisions. Nothing is written."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.answers_needed import answers_for
from ghost.analysis.estimates import Estimate
from ghost.analysis.proposal_counts import ProposalCounts
from ghost.analysis.spot_check import asking_order
from ghost.analysis.suspects import WORTH_READING_FROM
from ghost.results.proposal_decisions import (
    ABOUT_A_BOX,
    UNWANTED_IMAGE,
    WHOLE_MASK_KINDS,
    OnProposals,
    Places,
    current_proposals,
    taken_on_proposals,
)
from ghost.results.proposals import BOX_KINDS, MASK_KINDS, ProposalNotes
from ghost.results.readers import Outcomes, taken_decisions
from ghost.results.store import Store, class_numbers
from ghost.tasks.base import RECTANGLE, issue_table

PROPOSED_KINDS = (*BOX_KINDS, *MASK_KINDS)
# What has become of a proposal. One is moot if its image or box goes, or another is of its fault.
OPEN, ACCEPTED, REJECTED, GONE, REPEATED, INHERITED = range(6)
DECISIONS = pa.array([None, "accept", "reject", "moot", "moot", "reject"])


@dataclass(frozen=True)
class ReviewedProposals:
    """Each array has a value for each proposal, in the order of their file."""

    store: Store
    proposals: pa.Table
    notes: ProposalNotes
    outcomes: Outcomes
    on_proposals: OnProposals

    @classmethod
    def of(cls, store: Store, outcomes: Outcomes, on_proposals: OnProposals) -> "ReviewedProposals":
        """`store` has every row. A set with no proposals gives an empty one."""
        own = {row: new for row, new in outcomes.items() if row < len(store)}
        return cls(store, *current_proposals(store), own, on_proposals)

    @classmethod
    def audited(cls, store: Store) -> "ReviewedProposals":
        """With the decisions that the audit was run with."""
        return cls.of(store, taken_decisions(store), taken_on_proposals(store))

    @cached_property
    def table(self) -> pa.Table:
        """The proposals with today's `chance`, their `decision`, and whether each `is_listed`."""
        place = self.proposals.column_names.index("chance")
        table = self.proposals.set_column(place, "chance", [self.chances])
        table = table.append_column("decision", DECISIONS.take(self.states))
        return table.append_column("is_listed", [self.is_listed])

    @property
    def chances(self) -> np.ndarray:
        return self.counts.chances.p_wrong

    @cached_property
    def is_listed(self) -> np.ndarray:
        return (self.states == OPEN) & (self.chances >= WORTH_READING_FROM)

    @cached_property
    def listed(self) -> np.ndarray:
        """The rows that are open and worth a look, surest first."""
        rows = np.flatnonzero(self.is_listed)
        return rows[np.argsort(-self.chances[rows], kind="stable")]

    @cached_property
    def kinds(self) -> np.ndarray:
        """As positions in `PROPOSED_KINDS`."""
        return class_numbers(self.proposals["kind"], list(PROPOSED_KINDS))

    @cached_property
    def image_rows(self) -> np.ndarray:
        """Those of `store.images_store`."""
        if not len(self.proposals):
            return np.arange(0)
        images = self.store.images_store.index["id"].combine_chunks()
        return class_numbers(self.proposals["image"], images)

    @cached_property
    def image_stays(self) -> np.ndarray:
        """For each whole image, whether no decision drops it."""
        index = self.store.images_store.index
        unwanted = [
            d.image
            for d in self.on_proposals.values()
            if d.kind == UNWANTED_IMAGE and d.is_accepted
        ]
        stays = ~pc.is_in(index["id"], pa.array(unwanted, pa.string())).to_numpy()
        return stays if self.store.has_boxes else stays & ~self._rows_that_are_decided[1]

    @cached_property
    def _rows_that_are_decided(self) -> np.ndarray:
        """[2, rows of the store]: whether each is verified, and whether it is dropped."""
        found = np.zeros((2, len(self.store)), bool)
        for row, new in self.outcomes.items():
            found[int(new is None), row] = True
        return found

    @cached_property
    def states(self) -> np.ndarray:
        """A decision on the proposal itself beats what follows from keeping its box or image."""
        states = np.full(len(self.proposals), OPEN)
        if not len(states) or not (self.outcomes or self.on_proposals):
            return states
        rows, is_doubted = self.image_rows, np.full(len(states), self.store.has_masks)
        if self.store.has_boxes:
            ids = self.store.index["id"].combine_chunks()
            rows = class_numbers(self.proposals["annotation"], ids)
            is_doubted = self.kinds == PROPOSED_KINDS.index("background_box")
        is_verified, is_dropped = self._rows_that_are_decided[:, rows] & (rows >= 0)
        states[is_verified & is_doubted] = REJECTED
        for row, state in self._decided_states().items():
            states[row] = state
        states[(is_dropped | ~self.image_stays[self.image_rows]) & (states != REJECTED)] = GONE
        return states

    def _decided_states(self) -> dict[int, int]:
        places, by_image, states = Places(self.store), defaultdict(list), {}
        for decision in self.on_proposals.values():
            by_image[decision.image].append(decision)
        for image, decisions in by_image.items():
            removed = {
                d.annotation for d in decisions if d.kind == "background_box" and d.is_accepted
            }
            for proposed in places.proposed_on(image):
                row = places.proposal_rows[proposed.id]
                if own := self.on_proposals.get(proposed.id):
                    state = ACCEPTED if own.is_accepted else REJECTED
                    states[row] = INHERITED if own.is_inherited and not own.is_accepted else state
                elif any(places.settles(d, proposed) for d in decisions):
                    states[row] = REPEATED
                elif proposed.annotation in removed - {None}:
                    states[row] = GONE
        return states

    @cached_property
    def counts(self) -> ProposalCounts:
        # An id ends in a hash of its proposal, which is as good as a lot and never changes.
        lots = [int(name[-10:], 16) for name in self.proposals["id"].to_pylist()]
        states = self.states
        return ProposalCounts(
            self.proposals["chance"].fill_null(0).to_numpy(),
            self.kinds,
            is_decided=states != OPEN,
            # To drop an image or a box is an answer to a true fault, as it is for a label.
            is_fault=np.isin(states, (ACCEPTED, GONE)),
            is_excluded=np.isin(states, (REPEATED, INHERITED)),
            is_unmended=(states == ACCEPTED) & self._is_of(WHOLE_MASK_KINDS),
            lots=np.array(lots, float),
        )

    def in_split(self, split: str | None) -> np.ndarray | None:
        """Return whether each proposal is in this split, or None for all."""
        if split is None:
            return None
        return (self.store.images_store.index["split"].to_numpy() == split)[self.image_rows]

    def estimate(self, kinds: Sequence[str], split: str | None = None) -> Estimate:
        """Count the faults of these kinds that were proposed and are left undecided."""
        return self.counts.estimate([*map(PROPOSED_KINDS.index, kinds)], self.in_split(split))

    def wrong_masks(self, split: str | None = None) -> Estimate:
        """Count the images with any such fault in their masks."""
        faults = self.estimate(MASK_KINDS, split)
        among = self._is_of(MASK_KINDS) & (True if split is None else self.in_split(split))
        counts = self.counts
        is_open = among & ((self.states == OPEN) | counts.is_unmended)
        per_image = np.sort(np.unique(self.image_rows[is_open], return_counts=True)[1])[::-1]
        # The fewest images that can hold the fewest faults.
        fewest = int(np.searchsorted(np.append(0, per_image.cumsum()), faults.low))
        low = max(fewest, len(np.unique(self.image_rows[is_open & counts.is_certain])))
        high = min(faults.high, len(per_image))
        share = self._image_chances(is_open).sum() / max(self.chances[is_open].sum(), 1e-9)
        found = len(np.unique(self.image_rows[among & counts.is_fault & ~is_open]))
        wrong = float(np.clip(faults.wrong * share, low, high))
        return replace(faults, wrong=wrong, low=low, high=high, found=found)

    def image_chances(self) -> np.ndarray:
        """Return, for each whole image, the chance that one of its open proposals is a fault."""
        return self._image_chances((self.states == OPEN) | self.counts.is_unmended)

    def _image_chances(self, is_counted: np.ndarray) -> np.ndarray:
        """The proposals on one image seldom fail apart, so the surest stands for them all."""
        chances = np.zeros(len(self.store.images_store))
        each = np.maximum(self.chances, self.counts.is_unmended)
        np.maximum.at(chances, self.image_rows[is_counted], each[is_counted])
        return chances

    def asking_order(self, kinds: Sequence[str] = PROPOSED_KINDS) -> np.ndarray:
        """Return the open proposals, such that any first part of them is a spot check."""
        strata = self.counts.strata_of([*map(PROPOSED_KINDS.index, kinds)])
        order = asking_order(strata) if strata else np.arange(0)
        return order[self.states[order] == OPEN]

    def spot_check(self, size: int, kinds: Sequence[str] = PROPOSED_KINDS) -> np.ndarray:
        """Return the next rows to ask about, shuffled, so that their order gives nothing away."""
        return np.random.default_rng(0).permutation(self.asking_order(kinds)[:size])

    def answers_needed(
        self, kinds: Sequence[str], split: str | None, most: float
    ) -> tuple[int, int]:
        """Return how many answers should tell if over `most` are left, and how many could pass."""
        counts, among = self.counts, True if split is None else self.in_split(split)
        strata = counts.strata_of([*map(PROPOSED_KINDS.index, kinds)])
        most -= (counts.is_certain & self._is_of(kinds) & among).sum()
        return answers_for(
            strata, counts.is_decided, counts.is_fault & among, self.chances * among, most
        )

    def issues(self) -> pa.Table:
        """Return the listed proposals as `ISSUES`."""
        listed = self.table.take(self.listed)
        # With three decimals, some spreadsheets would take the point for a mark of thousands.
        sides = {
            side: pc.round(pc.list_element(listed["box"], at), 2)
            for at, side in enumerate(RECTANGLE)
        }
        names = ("id", "image", "kind", "label", "suggested", "chance")
        return issue_table(len(listed), **{name: listed[name] for name in names}, **sides)

    def _is_of(self, kinds: Sequence[str]) -> np.ndarray:
        return np.isin(self.kinds, [*map(PROPOSED_KINDS.index, kinds)])

    def summary(self) -> dict[str, Any]:
        """Return this part of summary.json, which is empty if no kind of fault was checked."""
        if not (checked := self.notes["checked"]) and not self.notes["remarks"]:
            return {}
        parts = {kind: self._summary_of(kind) for kind in PROPOSED_KINDS if kind in checked}
        summary: dict[str, Any] = {
            "proposals": parts,
            "proposal_remarks": self.notes["remarks"],
            "proposal_figures": self.notes["figures"],
        }
        if set(checked) & set(MASK_KINDS):
            summary["wrong_masks"] = self.wrong_masks().as_summary()
        if "wrong_masks" in summary and self.store.has_masks:
            summary |= summary["wrong_masks"]
        return summary

    def _summary_of(self, kind: str) -> dict[str, Any]:
        is_of_kind = self._is_of([kind])
        states, is_listed = self.states[is_of_kind], is_of_kind & self.is_listed
        names = self.proposals["label" if kind in ABOUT_A_BOX else "suggested"].filter(is_listed)
        by_class = {part["values"]: part["counts"] for part in names.value_counts().to_pylist()}
        by_class.pop(None, None)
        return {
            "listed": int(is_listed.sum()),
            "in_images": len(np.unique(self.image_rows[is_listed])),
            **self.estimate([kind]).as_summary(),
            "accepted": int((states == ACCEPTED).sum()),
            "rejected": int(np.isin(states, (REJECTED, INHERITED)).sum()),
            "listed_by_class": dict(sorted(by_class.items(), key=lambda part: -part[1])),
        }
