"""How long one core of this machine takes for a batch."""

import time
from collections.abc import Callable

import numpy as np
import torch

from ghost.devices.cpu import threads_restored
from ghost.features.backbone import load_backbone
from ghost.features.embedder import Embedder
from ghost.features.extract import batch_size
from ghost.training.data import Data
from ghost.training.loop import Trainer
from ghost.training.recipe import Recipe

CPU = torch.device("cpu")
SECONDS_TO_SPEND = 0.3


def _seconds(work: Callable[[], object]) -> float:
    """The best of a few tries, since the first pays for setting up."""
    times: list[float] = []
    with threads_restored():
        torch.set_num_threads(1)
        while len(times) < 2 or sum(times[1:]) < SECONDS_TO_SPEND:
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return min(times)


def seconds_per_picture(embedder: Embedder) -> tuple[float, int]:
    """And the number of features."""
    backbone = load_backbone(embedder.checkpoint, embedder.side, CPU)
    shape = batch_size(backbone), embedder.side, embedder.side, 3
    pictures, widths = np.random.default_rng(0).integers(0, 256, shape, np.uint8), []
    seconds = _seconds(lambda: widths.append(backbone.features(pictures).shape[1]))
    return seconds / len(pictures), widths[0]


def seconds_per_step(recipe: Recipe, shape: tuple[int, ...], classes: int, rows: int) -> float:
    size = max(2, min(recipe.batch_size, rows))
    values = np.random.default_rng(0).integers(0, 256, (size, *shape), np.uint8)
    data = Data(values, np.arange(size) % classes, classes, CPU)
    step, batch = Trainer(data, recipe, size).step_for([0]), torch.arange(size)[:, None]
    return _seconds(lambda: step(batch, 1e-4))
