"""The exact search for neighbours on a GPU, which takes the place of faiss for large sets."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ghost.analysis.neighbours import Search, Vectors, approximate, searching_with
from ghost.files.matrix import blocks

if TYPE_CHECKING:
    import torch

SCORES_AT_ONCE = 2**26  # 256 MB
ROWS_AT_ONCE = 16_384


def searching_on(device: str) -> AbstractContextManager[None]:
    """During the block, large searches run on a card if the setting `device` gives one."""
    return nullcontext() if device == "cpu" else searching_with(partial(_index, device))


def _index(device: str, vectors: Vectors, among: np.ndarray) -> Search:
    from ghost.devices.choice import choose_device  # it loads torch, which a small set never needs

    card = choose_device(device)
    return approximate(vectors, among) if card.type == "cpu" else exact_on(card, vectors, among)


def exact_on(device: "torch.device", vectors: Vectors, among: np.ndarray) -> Search:
    """Return a search that gives places in `among`, nearest first, and -1 for too few."""
    import torch

    send = partial(torch.tensor, dtype=torch.float32, device=device)
    known = torch.cat([send(vectors[among[rows]]) for rows in blocks(len(among), ROWS_AT_ONCE)])
    offsets = -0.5 * known.square().sum(dim=1)  # with these, the greatest product is the nearest

    def find(points: np.ndarray, count: int) -> np.ndarray:
        parts = send(points).split(max(1, SCORES_AT_ONCE // len(known)))
        kept = min(count, len(known))
        places = torch.cat([offsets.addmm(part, known.T).topk(kept).indices for part in parts])
        return np.pad(places.cpu().numpy(), ((0, 0), (0, count - kept)), constant_values=-1)

    return find
