"""The suspected faults of boxes and masks, as the page lists them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.files.arrow import to_array
from ghost.results.proposal_decisions import ABOUT_A_BOX, OnProposals
from ghost.results.reviewed_proposals import ReviewedProposals
from ghost.results.spot_check import USUAL_SIZE
from ghost.results.store import Store, class_numbers


@dataclass(frozen=True)
class PageProposals:
    """A proposal's number is its row of `table`, which no ranking changes."""

    store: Store
    table: pa.Table
    checked: list[str]  # the kinds
    images: np.ndarray  # each one's row among the whole images
    open: np.ndarray  # the undecided ones that are worth a look, surest first
    listed: np.ndarray  # those, and the ones that were so until they were decided here
    spot_check: np.ndarray
    earlier: OnProposals  # the decisions that the audit was run with

    @classmethod
    def read(cls, store: Store) -> "PageProposals":
        review = ReviewedProposals.audited(store)
        return cls(
            *(store, review.table, review.notes["checked"], review.image_rows),
            open=review.listed,
            listed=review.listed,
            spot_check=review.spot_check(USUAL_SIZE),
            earlier=review.on_proposals,
        )

    def __len__(self) -> int:
        return len(self.table)

    def ranked_again(self, review: ReviewedProposals) -> "PageProposals":
        """With new chances. A decided one keeps the audit's, so that Reset brings it back."""
        is_decided = review.table["decision"].is_valid().to_numpy()
        chances = np.where(is_decided, self.table["chance"].to_numpy(), review.chances)
        listed = np.concatenate([self.listed[is_decided[self.listed]], review.listed])
        return replace(
            self,
            table=self.table.set_column(
                self.table.column_names.index("chance"), "chance", [chances]
            ),
            open=review.listed,
            listed=listed[np.argsort(-chances[listed], kind="stable")],
        )

    def open_of_kind(self, kind: str) -> np.ndarray:
        return self.open[pc.equal(self.table["kind"].take(self.open), kind).to_numpy()]

    @cached_property
    def boxes(self) -> np.ndarray:
        """[proposals, 4], with zeros where there is none."""
        boxes, has_one = np.zeros((len(self), 4)), self.table["box"].is_valid().to_numpy()
        if has_one.any():
            boxes[has_one] = to_array(self.table["box"].filter(has_one))
        return boxes

    @cached_property
    def subjects(self) -> np.ndarray:
        """The row of the store that each is about: a box, or an image; or else -1."""
        if not self.store.has_boxes:
            return self.images
        return class_numbers(self.table["annotation"], self.store.index["id"].combine_chunks())

    def by_class(self) -> pa.Table:
        """The open ones' `verdict`, which is their kind, and the `label` that each concerns."""
        table = self.table.take(self.open)
        is_about_a_box = pc.is_in(table["kind"], pa.array(ABOUT_A_BOX))
        label = pc.if_else(is_about_a_box, table["label"], table["suggested"])
        return pa.table({"label": label, "verdict": table["kind"]}).drop_null()
