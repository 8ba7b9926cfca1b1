"""How a network is trained. Nothing here needs torch."""

import math
from dataclasses import dataclass, replace

SCRATCH_NETWORKS = ("small", "paper", "densenet")
HEAD = "head"
FOLDS = 5


@dataclass(frozen=True)
class Recipe:
    network: str
    epochs: int
    learning_rate: float
    weight_decay: float = 0.0
    second_moment_decay: float = 0.99
    warm_up: float | None = 0.2  # the share of steps before the peak; None keeps the rate constant
    batch_size: int = 128
    decoder: bool = False

    def rate_at(self, progress: float) -> float:
        if self.warm_up is None:
            return self.learning_rate
        return self.learning_rate * min(
            progress / self.warm_up, (1 - progress) / (1 - self.warm_up)
        )

    def steps_per_epoch(self, rows: int) -> int:
        return max(1, rows // self.batch_size)


QUICK_NETWORK = Recipe("small", epochs=6, learning_rate=0.005, weight_decay=0.1)
# Heads memorise wrong labels within a few epochs, so they stop early and decay hard.
QUICK_HEAD = Recipe(HEAD, epochs=4, learning_rate=0.01, weight_decay=0.5)
PAPER = Recipe(
    "paper", epochs=250, learning_rate=0.001, second_moment_decay=0.999, warm_up=None, decoder=True
)
MIN_STEPS = 250
SMALLEST_BATCH, FEWEST_BATCHES = 32, 8


def choose_recipe(preset: str, network: str, rows: int) -> Recipe:
    """The preset's recipe for `network`, with smaller batches and more epochs on few rows."""
    if preset == "paper":
        return replace(PAPER, network=network, decoder=network != HEAD)
    recipe = QUICK_HEAD if network == HEAD else replace(QUICK_NETWORK, network=network)
    batch_size = min(recipe.batch_size, max(SMALLEST_BATCH, rows // FEWEST_BATCHES))
    recipe = replace(recipe, batch_size=batch_size)
    needed = math.ceil(MIN_STEPS / recipe.steps_per_epoch(rows))
    return replace(recipe, epochs=max(recipe.epochs, needed))
