"""The verdict on each image of a set of masks, from the proposals on it."""

import numpy as np
import pyarrow as pa

from ghost.analysis.verdicts import DOUBTFUL_FROM
from ghost.results.masks import Masks
from ghost.results.reviewed_proposals import ReviewedProposals
from ghost.results.store import class_numbers

WRONG_FROM = 0.9  # higher than for a label, since no noise floor vouches for these chances
UNLEARNT = "unlearnt_mask_classes"  # among the proposals' figures


def with_mask_verdicts(table: pa.Table, review: ReviewedProposals) -> pa.Table:
    """Fill in `p_wrong` and `verdict` of an audit table, which may lack some images."""
    rows = class_numbers(table["id"], review.store.index["id"].combine_chunks())
    chances = review.image_chances()[rows]
    is_kept = table["decision"].is_valid().to_numpy()
    is_judged = _judged_images(review)[rows] | is_kept
    verdicts = np.select(
        [chances >= WRONG_FROM, chances >= DOUBTFUL_FROM, is_judged],
        ["wrong", "doubtful", "ok"],
        "not_judged",
    )
    p_wrong = pa.array(chances, mask=~is_judged & (chances == 0))
    for name, column in {"p_wrong": p_wrong, "verdict": pa.array(verdicts)}.items():
        table = table.set_column(table.column_names.index(name), name, column)
    return table


def _judged_images(review: ReviewedProposals) -> np.ndarray:
    """Those with a mask that a head saw, unless most of its objects are of unlearnt classes."""
    masks = Masks.of(review.store)
    if masks is None or "wrong_region" not in review.notes["checked"]:
        return np.zeros(len(review.store), bool)
    unlearnt = review.notes["figures"].get(UNLEARNT, [])
    objects = masks.counts * (np.arange(len(masks.classes)) != masks.background)
    is_known = objects[:, np.isin(masks.classes, unlearnt)].sum(1) <= objects.sum(1) / 2
    return masks.counts.any(axis=1) & is_known
