"""How a network is trained. Nothing here needs torch."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

SCRATCH_NETWORKS = ("small", "paper", "densenet")
HEAD = "head"
FOLDS = 5
MOST_CYCLES, CYCLE_GROWTH = 3, 3
# A run fits once this share of its rows lies well inside the loss's margin of 0.1. It is no
# median, which wrong labels would keep out of reach.
FIT_SHARE, FIT_WITHIN = 0.25, 0.06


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
    cycles: int = 1  # at most; a seed that does not yet fit goes through a longer one

    def cycle_spans(self, cycles: int) -> list[range]:
        ends = list(accumulate((self.epochs * CYCLE_GROWTH**n for n in range(cycles)), initial=0))
        return [range(start, end) for start, end in pairwise(ends)]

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
# Short training leaves a whole class near its ghost's centre. Decay keeps long training general.
LONG_NETWORK = replace(QUICK_NETWORK, epochs=24, weight_decay=1.0)
LONG_HEAD = replace(QUICK_HEAD, epochs=16)
MIN_STEPS = {"quick": 250, "long": 1000}
SMALLEST_BATCH, FEWEST_BATCHES = 32, 8


def choose_recipe(preset: str, network: str, rows: int) -> Recipe:
    """The preset's recipe for `network`, with smaller batches and more epochs on few rows."""
    if preset == "paper":
        return replace(PAPER, network=network, decoder=network != HEAD)
    head, scratch = (LONG_HEAD, LONG_NETWORK) if preset == "long" else (QUICK_HEAD, QUICK_NETWORK)
    recipe = head if network == HEAD else replace(scratch, network=network)
    batch_size = min(recipe.batch_size, max(SMALLEST_BATCH, rows // FEWEST_BATCHES))
    recipe = replace(recipe, batch_size=batch_size)
    needed = math.ceil(MIN_STEPS[preset] / recipe.steps_per_epoch(rows))
    return replace(recipe, epochs=max(recipe.epochs, needed))
