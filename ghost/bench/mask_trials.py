"""An audit's head, trained anew on each faulty version of a set's masks, with the same tokens."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ghost import steps
from ghost.bench.mask_faults import ByRow
from ghost.dense.base import Observations, TokenGrid
from ghost.dense.cross_validation import CrossValidation
from ghost.dense.masks.cells import resampled
from ghost.dense.masks.head import MaskHead
from ghost.results.masks import Masks
from ghost.results.observations import joined
from ghost.settings import Request
from ghost.steps.propose import dense_run

PEER_GRID = 96, 96  # about that of the cells; cleanlab needs all images in one shape


class Trial(NamedTuple):
    proposals: list[dict[str, Any]]
    labels: np.ndarray  # [images, ...] on `PEER_GRID`
    chances: np.ndarray  # [images, classes, ...], held out


@dataclass(frozen=True)
class FaultyMasks(Masks):
    faulty: ByRow

    def __getitem__(self, row: int) -> np.ndarray | None:
        return self.faulty[row] if row in self.faulty else super().__getitem__(row)


@dataclass
class RecordingHead(MaskHead):
    chances: ByRow = field(default_factory=dict)

    def examine(self, network: Any, image: TokenGrid) -> Observations:
        self.chances[image.row] = resampled(network.chances(image.tokens), PEER_GRID)
        return super().examine(network, image)


@dataclass(frozen=True)
class MaskTrials:
    masks: Masks
    head: MaskHead
    crossed: CrossValidation
    grids: list[TokenGrid]

    @classmethod
    def of(cls, source: Path, folder: Path, void: str | None) -> "MaskTrials":
        """Run an audit's steps as far as the tokens, so that the folds are an audit's own."""
        request = Request(source=str(source), void=void)
        for step in (steps.DECODE, steps.PLAN, steps.PREPARE, steps.TWINS):
            step.update(folder, request)
        run = dense_run(folder, None, request.device, request.cores)
        (head,) = run.heads
        assert isinstance(head, MaskHead) and isinstance(head.masks, Masks)
        with run.cross_validation() as crossed:
            return cls(head.masks, head, crossed, run.sample_grids(crossed))

    @property
    def ids(self) -> list[str]:
        return self.head.ids

    @cached_property
    def published(self) -> ByRow:
        masks = ((row, self.masks[row]) for row in range(len(self.masks)))
        return {row: mask for row, mask in masks if mask is not None}

    def run(self, faulty: ByRow) -> Trial:
        masks = FaultyMasks(self.masks.table, self.masks.notes, faulty)
        head = RecordingHead(masks, self.ids, self.head.splits)
        crossed = replace(self.crossed, heads=[head])
        crossed.projection = self.crossed.projection
        list(crossed.fit(self.grids))
        outcome = head.conclude(joined(crossed.examine(self.grids))[head.name], None)
        rows, given = range(len(self.ids)), self.published | faulty
        labels = np.stack([resampled(given[row], PEER_GRID) for row in rows])
        return Trial(
            outcome.proposals.to_pylist(), labels, np.stack([head.chances[r] for r in rows])
        )
