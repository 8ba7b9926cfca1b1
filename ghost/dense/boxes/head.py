"""The head that proposes missing, loose and background boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, cast

import numpy as np
import pyarrow as pa

from ghost.dataset.detections import Detections
from ghost.dense.base import DenseHead, Observations, Outcome, TokenGrid
from ghost.dense.boxes.annotations import BoxAnnotations
from ghost.dense.boxes.evidence import gather_evidence
from ghost.dense.boxes.proposals import box_outcome
from ghost.dense.boxes.remarks import NOT_LOOKED_FOR

if TYPE_CHECKING:
    from torch import nn

    from ghost.dense.boxes.network import BoxNetwork


@dataclass(frozen=True)
class BoxHead(DenseHead):
    """torch is loaded only by the methods that need it."""

    annotations: BoxAnnotations
    predictions: Detections = field(default_factory=Detections.none)  # of the user's detector
    name = "boxes"

    def patches(self) -> int:
        return self.annotations.patches()

    def classes_of(self, row: int) -> np.ndarray | None:
        return self.annotations.boxes.on(row).labels if self.annotations.is_annotated[row] else None

    def network(self, channels: int) -> "nn.Module":
        from ghost.dense.boxes.network import BoxNetwork

        return BoxNetwork(channels, len(self.annotations.classes))

    def fit(self, network: "nn.Module", images: Sequence[TokenGrid], seed: int) -> None:
        import torch

        from ghost.dense.boxes.network import edges_of
        from ghost.dense.boxes.targets import Example
        from ghost.dense.boxes.training import train
        from ghost.dense.boxes.view import in_patches, looks_of

        examples, labels = [], []
        for image in images:
            given, ignored = (
                self.annotations.boxes.on(image.row),
                self.annotations.ignored.on(image.row),
            )
            boxes, regions = (in_patches(each.corners, image.tokens) for each in (given, ignored))
            examples.append(Example(image.tokens, edges_of(image.tokens), boxes, regions))
            labels += given.labels.tolist()
        if not labels:
            return  # untrained, it sees no object
        detector = cast("BoxNetwork", network)
        train(detector, examples, seed)
        looks = torch.cat([looks_of(example.tokens, example.boxes) for example in examples])
        detector.exemplars.fit(looks, torch.tensor(labels, device=looks.device))

    def examine(self, network: "nn.Module", image: TokenGrid) -> Observations:
        from ghost.dense.boxes.view import View

        each = self.annotations.boxes, self.annotations.ignored, self.predictions
        view = View(cast("BoxNetwork", network), image.tokens)
        return gather_evidence(view, image.row, *(boxes.on(image.row) for boxes in each))

    def conclude(self, observations: Observations | None, why_not: str | None) -> Outcome:
        if observations is None:
            return Outcome(pa.table({}), [], [NOT_LOOKED_FOR.format(why_not)])
        return box_outcome(self.annotations, observations)
