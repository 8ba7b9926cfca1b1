"""Training a stack of members, from the start or from their checkpoints."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ghost.errors import GhostError
from ghost.kernels import resolve_backend
from ghost.kernels.convolution import use_direct_convolutions
from ghost.models.network import Network, seeded_network
from ghost.models.stack import can_stack, stack
from ghost.training.checkpoint import (
    checkpoint_path,
    load_checkpoints,
    save_checkpoints,
    saved_epochs,
)
from ghost.training.data import Data, Member
from ghost.training.graph import StepFunction, checked
from ghost.training.hardware import describe_hardware
from ghost.training.recipe import HEAD, Recipe
from ghost.training.step import Step

STATISTICS_BATCHES = 50
STACKED_PARAMETERS = {"cpu": 2_000_000, "cuda": 50_000_000}


@dataclass(frozen=True)
class Trained:
    members: list[Member]
    network: Network
    notes: dict[str, Any]


@dataclass
class Trainer:
    data: Data
    recipe: Recipe
    epoch_rows: int  # the same for every member, whichever others it is stacked with
    checkpoints: Path | None = None
    checkpoint_seconds: float = 3.0
    after_epoch: Callable[[], None] = field(default=lambda: None)

    def train(self, members: list[Member]) -> Iterator[Trained]:
        """Yield each stack as it finishes. Only members at the same epoch can share one."""
        by_epoch: dict[int, list[Member]] = {}
        for member in members:
            done = saved_epochs(self._paths([member])[0]) if self.checkpoints else 0
            by_epoch.setdefault(done, []).append(member)
        size = self._stack_size()
        for done, group in sorted(by_epoch.items(), reverse=True):
            for start in range(0, len(group), size):
                yield self._train_stack(group[start : start + size], done)

    def step_for(self, seeds: list[int]) -> Step:
        network, device = stack([self._network(seed) for seed in seeds]), self.data.device
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if device.type == "cpu" and self.recipe.network == "small":
            use_direct_convolutions(network.trunk)
        return Step(network, self.data, self.recipe, len(seeds))

    def _network(self, seed: int) -> Network:
        recipe, data = self.recipe, self.data
        return seeded_network(seed, recipe.network, data.shape, data.classes, recipe.decoder)

    def _stack_size(self) -> int:
        device, name = self.data.device.type, self.recipe.network
        # On a CPU, convolutions are bound by arithmetic, which stacking does not save.
        if not can_stack(name) or (device == "cpu" and name != HEAD):
            return 1
        parameters = sum(p.numel() for p in self._network(0).parameters())
        return max(1, STACKED_PARAMETERS[device] // parameters)

    def _paths(self, members: list[Member]) -> list[Path]:
        folder = self.checkpoints
        return [checkpoint_path(folder, member.name) for member in members] if folder else []

    def _batches(self, members: list[Member], epoch: int) -> Tensor:
        """Rows [steps, B, members]. BatchNorm needs a batch of at least two."""
        steps = self.recipe.steps_per_epoch(self.epoch_rows)
        size = max(2, min(self.recipe.batch_size, self.epoch_rows))
        rows = np.stack([member.batches(epoch, steps, size) for member in members], axis=-1)
        return torch.from_numpy(rows).to(self.data.device)

    def _train_stack(self, members: list[Member], done: int) -> Trained:
        recipe, device, paths = self.recipe, self.data.device, self._paths(members)
        step = self.step_for([member.seed for member in members])
        network = step.network
        if done:
            load_checkpoints(paths, step.state())
            print(f"Resuming {', '.join(m.name for m in members)} after epoch {done}", flush=True)
        take_step: StepFunction = step
        mode = "eager"
        if device.type == "cuda":
            take_step, mode = checked(step, self._batches(members, 0)[0])

        saved_at = time.monotonic()
        for epoch in range(done, recipe.epochs):
            batches = self._batches(members, epoch)
            step.loss_sums.zero_()
            for i, rows in enumerate(batches):
                progress = (epoch + (i + 0.5) / len(batches)) / recipe.epochs
                take_step(rows, recipe.rate_at(progress))
            _check_finite(step, members, epoch)
            if time.monotonic() - saved_at >= self.checkpoint_seconds:
                save_checkpoints(paths, step.state(), epoch + 1)
                saved_at = time.monotonic()
            self.after_epoch()

        self._settle_statistics(network, members)
        backend = "eager" if mode == "plain" else resolve_backend("auto", device)
        notes = {"backend": backend, "step": mode, "hardware": describe_hardware(device)}
        return Trained(members, network.eval(), notes)

    @torch.no_grad()
    def _settle_statistics(self, network: Network, members: list[Member]) -> None:
        """Measure BatchNorm's statistics on the final weights; running averages lag them."""
        for layer in network.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.reset_running_stats()
                layer.momentum = None
        for rows in self._batches(members, self.recipe.epochs)[:STATISTICS_BATCHES]:
            network(self.data.inputs(rows))


def _check_finite(step: Step, members: list[Member], epoch: int) -> None:
    for member, loss in zip(members, step.loss_sums.tolist(), strict=True):
        if not np.isfinite(loss):
            raise GhostError(
                f"the loss of {member.name} became NaN in epoch {epoch + 1}; "
                f"try a learning rate below {step.recipe.learning_rate:g}"
            )
