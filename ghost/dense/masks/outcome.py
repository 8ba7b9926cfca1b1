"""From all images' observations to the proposals on a set's masks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.dense.base import Observations, Outcome
from ghost.dense.masks.chances import (
    MISFIT_FLOOR,
    WELL_PLACED_QUANTILE,
    placement_chances,
    region_chances,
)
from ghost.dense.masks.habits import Confusions
from ghost.dense.masks.mask_set import MaskSet
from ghost.dense.masks.owners import find_owners
from ghost.dense.masks.pixel_counts import named, pixel_figures, untaught_classes

FACTS = ["mask_size", "unknown_colours", "no_mask"]
JUDGED = ["wrong_region", "shifted_mask", "other_mask"]
NOT_LOOKED_FOR = "Wrong regions, shifted masks and masks of other images were not looked for"
UNLEARNT = "unlearnt_mask_classes"  # among the figures
LEAST_KEPT, ALL_KEPT_FROM = 0.002, 0.02
# Beyond this, a sound mask misfits nearly as much as an unrelated one, which has 1.
MOST_USUAL_MISFIT = 0.6
STRAY_FROM, MOST_STRAYS_TRACED = 0.2, 500

Proposal = dict[str, Any]


def outcome_of(
    masks: MaskSet,
    ids: list[str],
    splits: np.ndarray,
    observations: Observations | None,
    why_not: str | None,
) -> Outcome:
    """Return the faults that reading the masks showed, and those that the networks saw.

    Args:
        ids: Of the images, by row; and so are `splits`.
        observations: None if no network was trained, and then `why_not` says why.
    """
    proposals: list[Proposal] = [
        {"image": ids[row], "kind": problem, "chance": 1.0, "remark": masks.remarks[row]}
        for row, problem in enumerate(masks.problems)
        if problem
    ]
    checked = [] if masks.are_outlines and not proposals else FACTS
    remarks, figures = [], pixel_figures(masks, splits)
    if observations:
        confusions = Confusions(observations["confusions"], len(masks.classes))
        is_learnt = confusions.learnt_classes()
        unlearnt = [masks.classes[k] for k in np.flatnonzero(masks.counts.any(0) & ~is_learnt)]
        figures[UNLEARNT] = unlearnt
        if is_learnt.sum() < 2:
            why_not = "the masks' classes could not be learnt from these images"
        elif np.median(observations["placements"]["misfit"].to_numpy()) > MOST_USUAL_MISFIT:
            why_not = (
                "most masks hardly fit what was learnt from the other images, so either the "
                "classes are too hard to see or the masks are paired with the wrong images"
            )
        else:
            proposals += _judged(masks.classes, ids, observations, confusions)
            checked = [*JUDGED, *checked]
            if unlearnt:
                remarks.append(
                    f"The audit cannot tell whether regions of {named(unlearnt)} are right or left "
                    "out: it could not learn to see them, so it proposes nothing about them."
                )
    if why_not:
        remarks.append(f"{NOT_LOOKED_FOR}: {why_not}.")
    names = dict.fromkeys(name for proposal in proposals for name in proposal)
    table = pa.table({name: [proposal.get(name) for proposal in proposals] for name in names})
    return Outcome(table, checked, [*remarks, *untaught_classes(masks, splits)], figures)


def _judged(
    classes: list[str], ids: list[str], observations: Observations, confusions: Confusions
) -> Iterator[Proposal]:
    placements, candidates = observations["placements"], observations["candidates"]
    rows = placements["row"].to_numpy()
    is_shifted, is_other = placement_chances(placements)
    misplaced = np.zeros(len(ids))
    misplaced[rows] = is_shifted + is_other
    yield from _misplaced(placements, [ids[row] for row in rows], is_shifted, is_other)

    # A misplaced mask disagrees in many places, and to repaint those would not mend it.
    images = candidates["row"].to_numpy()
    chances = region_chances(observations, confusions) * (1 - misplaced[images]) ** 2
    # An unlikely region is kept only if it is its image's surest, and so gives the image its rank.
    surest = np.zeros(len(ids))
    np.maximum.at(surest, images, chances)
    kept = np.flatnonzero(chances >= surest[images].clip(LEAST_KEPT, ALL_KEPT_FROM))
    for found, chance in zip(candidates.take(kept).to_pylist(), chances[kept], strict=True):
        yield {
            "image": ids[found["row"]],
            "kind": "wrong_region",
            "label": classes[found["label"]],
            "suggested": classes[found["suggested"]],
            "chance": chance,
            "box": found["box"],
            "region": found["region"],
        }


def _misplaced(
    placements: pa.Table, ids: list[str], is_shifted: np.ndarray, is_other: np.ndarray
) -> Iterator[Proposal]:
    """One proposal for each such mask, of the likelier kind."""
    chances = is_shifted + is_other
    is_stray = np.zeros(len(ids), bool)
    is_stray[np.argsort(-chances, kind="stable")[:MOST_STRAYS_TRACED]] = True
    owners = find_owners(placements, is_stray & (chances >= STRAY_FROM))
    usual = np.quantile(placements["misfit"].to_numpy(), WELL_PLACED_QUANTILE) + MISFIT_FLOOR
    for place in np.flatnonzero(chances >= LEAST_KEPT).tolist():
        found = placements.slice(place, 1).to_pylist()[0]
        kind, remark = "other_mask", "The mask does not fit this image."
        if found["turned_misfit"] < min(found["shifted_misfit"], found["misfit"] / 2, 2 * usual):
            kind, remark = "shifted_mask", f"The mask fits if it is {found['turn']}."
        elif is_shifted[place] > is_other[place] and (
            found["shifted_misfit"] < usual or place not in owners
        ):
            kind, remark = "shifted_mask", f"The mask fits better if it is moved {_move(found)}."
        elif place in owners:
            remark = f"The mask does not fit this image, but it fits {ids[owners[place]]}."
        yield {"image": ids[place], "kind": kind, "chance": chances[place], "remark": remark}


def _move(found: Proposal) -> str:
    ways = {"right": ("to the left", "to the right"), "down": ("up", "down")}
    moves = [
        f"{abs(found[axis]):.0f} pixels {names[found[axis] > 0]}"
        for axis, names in ways.items()
        if found[axis]
    ]
    return f"about {' and '.join(moves)}"
