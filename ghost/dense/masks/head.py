"""The dense head for masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ghost.dense.base import DenseHead, Observations, Outcome, TokenGrid
from ghost.dense.masks.mask_set import MaskSet
from ghost.dense.masks.observing import observe
from ghost.dense.masks.outcome import outcome_of
from ghost.dense.masks.outlines import object_chances
from ghost.dense.masks.resolution import patches_needed

if TYPE_CHECKING:
    from torch import nn

NAME = "masks"


@dataclass
class MaskHead(DenseHead):
    masks: MaskSet
    ids: list[str]  # of the images
    splits: np.ndarray
    name = NAME

    def patches(self) -> int:
        return patches_needed(self.masks)

    def classes_of(self, row: int) -> np.ndarray | None:
        classes = np.flatnonzero(self.masks.counts[row])
        return classes if len(classes) and not self.masks.problems[row] else None

    def network(self, channels: int) -> "nn.Module":
        from ghost.dense.masks.network import MaskNetwork  # it loads torch

        return MaskNetwork(channels, len(self.masks.classes))

    def fit(self, network: Any, images: Sequence[TokenGrid], seed: int) -> None:
        from ghost.dense.masks.training import example_of, train

        masks = ((image, self.masks[image.row]) for image in images)
        train(network, [example_of(image.tokens, m) for image, m in masks if m is not None], seed)

    def examine(self, network: Any, image: TokenGrid) -> Observations:
        if (mask := self.masks[image.row]) is None:
            return {}
        chances = network.chances(image.tokens)
        observed = observe(image.row, mask, chances)
        if self.masks.are_outlines:
            observed["objects"] = object_chances(image.row, chances)
        return observed

    def conclude(self, observations: Observations | None, why_not: str | None) -> Outcome:
        return outcome_of(self.masks, self.ids, self.splits, observations, why_not)
