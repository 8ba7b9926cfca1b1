"""A class for each row that has no label, and the order in which to ask a person."""

from dataclasses import dataclass, replace

import numpy as np

from ghost.analysis.beliefs import infer_beliefs
from ghost.analysis.evidence import gather_evidence
from ghost.analysis.examples import Examples
from ghost.analysis.judges import JudgeInputs
from ghost.analysis.label_model import fit_label_model
from ghost.analysis.neighbours import Vectors
from ghost.analysis.space import map_space

SPREAD_OVER, CHOSEN_FROM = 500, 20_000


@dataclass(frozen=True)
class Suggestions:
    classes: np.ndarray  # [rows, 2]: the likeliest and the next
    chances: np.ndarray
    order: np.ndarray


@dataclass(frozen=True)
class _Stacked:
    first: Vectors
    second: Vectors

    def __len__(self) -> int:
        return len(self.first) + len(self.second)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        wanted = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        is_first = wanted < len(self.first)
        result = self.first[np.where(is_first, wanted, 0)]
        result[~is_first] = self.second[wanted[~is_first] - len(self.first)]
        return result


def suggest(inputs: Vectors, examples: Examples, unlabelled: Vectors) -> Suggestions:
    """The rows without labels are judged like the rest, but are evidence for nothing."""
    known, count = len(examples), len(unlabelled)

    def longer(values: np.ndarray | None, filler: int) -> np.ndarray:
        start = np.full(known, filler) if values is None else values
        return np.concatenate([start, np.full(count, filler, start.dtype)])

    everyone = Examples(
        longer(examples.labels, 0),
        examples.classes,
        *(
            longer(values, 0)
            for values in (examples.splits, examples.is_evidence, examples.verified)
        ),
        *(longer(values, -1) for values in (examples.copies, examples.together)),
    )
    space = map_space(_Stacked(inputs, unlabelled), everyone)
    evidence = gather_evidence(JudgeInputs(everyone, space))
    evidence = replace(evidence, sample=evidence.sample[evidence.sample < known])
    beliefs = infer_beliefs(fit_label_model(evidence, everyone), evidence, everyone)
    best = np.argsort(-beliefs.from_image[known:], axis=1)[:, :2]
    classes, chances = (
        np.take_along_axis(v[known:], best, 1) for v in (beliefs.candidates, beliefs.from_image)
    )
    doubtful = np.argsort(chances[:, 0], kind="stable")
    asked = doubtful[:CHOSEN_FROM]
    first = asked[_teaching_order(space.points[known + asked], 1 - chances[asked, 0])]
    return Suggestions(
        classes, chances, np.concatenate([first, doubtful[~np.isin(doubtful, first)]])
    )


def _teaching_order(points: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """The most doubtful first, but an answer for one also settles the unit vectors near it."""
    unsettled, order = np.ones(len(points)), []
    for _ in range(min(SPREAD_OVER, len(points))):
        order.append(row := int(np.argmax(np.where(unsettled < 0, -1, doubts * unsettled))))
        unsettled = np.minimum(unsettled, (1 - points @ points[row]).clip(min=0))
        unsettled[row] = -1
    return np.array(order, np.intp)
