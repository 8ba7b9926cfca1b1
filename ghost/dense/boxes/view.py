"""What a trained network sees in one image. Boxes come and go as arrays, in shares of the image."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ghost.dataset.detections import iou, non_maximum_suppression
from ghost.dense.boxes.network import BoxNetwork, edges_of, network_dtype
from ghost.dense.boxes.tensors import clipped, pooled

LEAST_PEAK = -3.0  # as a logit
CELLS_A_PEAK, SAME_PEAK = 10, 0.6
REFINEMENTS, BOXES_AT_ONCE, PADDED_TO = 2, 128, 8


class Refined(NamedTuple):
    first_fit: np.ndarray  # of the boxes as they came
    corners: np.ndarray
    fit: np.ndarray


class Contents(NamedTuple):
    looks: np.ndarray  # unit vectors
    labels: np.ndarray
    typicality: np.ndarray
    inside: np.ndarray


class View:
    def __init__(self, network: BoxNetwork, tokens: Tensor) -> None:
        self.network, self.tokens = network, tokens.to(network_dtype(tokens.device))[None]
        self.maps = network(network.embedded(self.tokens, edges_of(tokens)[None]))
        self.limits = self.maps.boxes.new_tensor(tokens.shape[1::-1])
        self.patches = tokens.shape[0] * tokens.shape[1]

    def peaks(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the first stage's best boxes and their logits. Cells that agree vote on a box."""
        logits = self.maps.centres.flatten()
        logits, cells = logits.topk(min(CELLS_A_PEAK * most, len(logits)))
        is_high = logits > LEAST_PEAK
        corners = self._in_shares(self.maps.boxes.flatten(0, 2)[cells[is_high]])
        heights = _array(logits[is_high])
        kept = non_maximum_suppression(corners, heights, SAME_PEAK, most)
        votes = (iou(corners[kept, None], corners) > SAME_PEAK) / (1 + np.exp(-heights)) ** 2
        return votes @ corners / votes.sum(axis=1, keepdims=True), heights[kept]

    def refined(self, corners: np.ndarray, times: int = REFINEMENTS) -> Refined:
        parts = [Refined(np.zeros(0), np.zeros((0, 4)), np.zeros(0))]
        for boxes in self._in_patches(corners):
            fits, better = self.network.refine(self.tokens, self.maps, boxes)
            first_fits = fits
            for _ in range(times):
                boxes = clipped(better, self.limits)
                fits, better = self.network.refine(self.tokens, self.maps, boxes)
            parts.append(Refined(_array(first_fits[0]), self._in_shares(boxes[0]), _array(fits[0])))
        return Refined(*(np.concatenate(each)[: len(corners)] for each in zip(*parts, strict=True)))

    def contents(self, corners: np.ndarray) -> Contents:
        boxes, exemplars = self._tensor(corners), self.network.exemplars
        looks = looks_of(self.tokens[0], boxes)
        inside = pooled(self.maps.inside[..., None], boxes[None])[0, :, 0]
        labels = exemplars.classes(looks).cpu().numpy()
        return Contents(_array(looks), labels, _array(exemplars.typicality(looks)), _array(inside))

    def _tensor(self, corners: np.ndarray) -> Tensor:
        return in_patches(corners, self.tokens[0])

    def _in_patches(self, corners: np.ndarray) -> list[Tensor]:
        """In parts of a few sizes, since a CPU compiles its products anew for each."""
        padded = np.resize(corners, (len(corners) + -len(corners) % PADDED_TO, 4))
        return list(self._tensor(padded)[None].split(BOXES_AT_ONCE, 1)) if len(corners) else []

    def _in_shares(self, boxes: Tensor) -> np.ndarray:
        return _array(clipped(boxes, self.limits) / self.limits.repeat(2))


def in_patches(corners: np.ndarray, tokens: Tensor) -> Tensor:
    limits = torch.tensor(tokens.shape[1::-1], device=tokens.device, dtype=torch.float32)
    return clipped(limits.new_tensor(corners) * limits.repeat(2), limits)


def looks_of(tokens: Tensor, boxes: Tensor) -> Tensor:
    """Return a unit vector for what each box holds."""
    grids = tokens.to(network_dtype(tokens.device))[None]
    return functional.normalize(pooled(grids, boxes[None])[0].float())


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.cpu().numpy().astype(float)
