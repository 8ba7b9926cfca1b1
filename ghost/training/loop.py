"""Training a stack of members, from the start or from their checkpoints."""

import time
from collections.abc import Callable, Iterator
from ctypes import CDLL
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ghost.devices.hardware import describe_hardware
from ghost.errors import GhostError
from ghost.kernels import hom_distance, resolve_backend
from ghost.kernels.build import best_arithmetic, compiled_layers
from ghost.log import log
from ghost.models.network import Network, seeded_network
from ghost.models.stack import can_stack, stack
from ghost.training.checkpoint import load_checkpoints, save_checkpoints
from ghost.training.data import Data, Member
from ghost.training.direct import DirectStep
from ghost.training.epochs import checkpoint_path, saved_epochs
from ghost.training.graph import StepFunction, checked
from ghost.training.recipe import FIT_SHARE, FIT_WITHIN, HEAD, Recipe
from ghost.training.step import Step

STATISTICS_BATCHES, FIT_BATCHES = 50, 16
STACKED_PARAMETERS = {"cpu": 2_000_000, "cuda": 50_000_000}


@dataclass(frozen=True)
class Trained:
    members: list[Member]
    network: Network
    predict: Callable[[Tensor], Tensor]  # the network's result, by the quickest way
    notes: dict[str, Any]
    finished: dict[int, float]  # the fit of each member, by position, whose training ends here


@dataclass
class Trainer:
    data: Data
    recipe: Recipe
    epoch_rows: int  # the same for every member, whichever others it is stacked with
    checkpoints: Path | None = None
    checkpoint_seconds: float = 3.0
    after_epoch: Callable[[], None] = field(default=lambda: None)
    cycles: int = 1

    def train(self, members: list[Member]) -> Iterator[Trained]:
        """Yield each stack as it finishes. Only members at the same epoch can share one."""
        by_epoch: dict[int, list[Member]] = {}
        for member in members:
            done = saved_epochs(self._paths([member])[0]) if self.checkpoints else 0
            by_epoch.setdefault(done, []).append(member)
        size = self._stack_size()
        for done, group in sorted(by_epoch.items(), reverse=True):
            for start in range(0, len(group), size):
                yield from self._train_stack(group[start : start + size], done)

    def step_for(self, seeds: list[int]) -> Step:
        network, device = stack([self._network(seed) for seed in seeds]), self.data.device
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if len(seeds) == 1 and (library := self._direct_layers()):
            return DirectStep(library, network, self.data, self.recipe)
        return Step(network, self.data, self.recipe, len(seeds))

    def _network(self, seed: int) -> Network:
        recipe, data = self.recipe, self.data
        return seeded_network(seed, recipe.network, data.shape, data.classes, recipe.decoder)

    def _direct_layers(self) -> CDLL | None:
        is_light = self.recipe.network in ("small", HEAD) and not self.recipe.decoder
        is_cpu = self.data.device.type == "cpu"
        return compiled_layers(best_arithmetic()) if is_light and is_cpu else None

    def _stack_size(self) -> int:
        device, name = self.data.device.type, self.recipe.network
        # On a CPU, convolutions are bound by arithmetic, which stacking does not save.
        if not can_stack(name) or self._direct_layers() or (device == "cpu" and name != HEAD):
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

    def _train_stack(self, members: list[Member], done: int) -> Iterator[Trained]:
        recipe, device, paths = self.recipe, self.data.device, self._paths(members)
        step = self.step_for([member.seed for member in members])
        network = step.network
        if done:
            load_checkpoints(paths, step.state())
            log.info(f"Resuming {', '.join(m.name for m in members)} after epoch {done}")
        take_step: StepFunction = step
        mode = "eager"
        if device.type == "cuda":
            take_step, mode = checked(step, self._batches(members, 0)[0])

        backend = "eager" if mode == "plain" else resolve_backend("auto", device)
        notes = {"backend": backend, "step": mode, "hardware": describe_hardware(device)}
        saved_at, spans = time.monotonic(), recipe.cycle_spans(self.cycles)
        unfit = set(range(len(members)))
        for span in (span for span in spans if span.stop >= done):
            network.train()
            for epoch in range(max(done, span.start), span.stop):
                batches = self._batches(members, epoch)
                step.loss_sums.zero_()
                for i, rows in enumerate(batches):
                    progress = (epoch - span.start + (i + 0.5) / len(batches)) / len(span)
                    take_step(rows, recipe.rate_at(progress))
                _check_finite(step, members, epoch)
                if time.monotonic() - saved_at >= self.checkpoint_seconds:
                    save_checkpoints(paths, step.state(), epoch + 1, unfit)
                    saved_at = time.monotonic()
                self.after_epoch()

            self._settle_statistics(step, members)
            network.eval()
            fits = self._fits(step, members)
            finished = {i: fits[i] for i in unfit if fits[i] <= FIT_WITHIN or span is spans[-1]}
            if finished:
                yield Trained(
                    members, network, step.predict, notes | {"epochs": span.stop}, finished
                )
            if not (unfit := unfit - finished.keys()):
                return

    @torch.no_grad()
    def _fits(self, step: Step, members: list[Member]) -> list[float]:
        """For each member, the distance to their labels within which FIT_SHARE of its rows lie."""
        parts = []
        for rows in self._batches(members, 0)[:FIT_BATCHES]:
            distances = hom_distance(step.predict(self.data.inputs(rows))).unflatten(0, rows.shape)
            parts.append(distances.gather(2, self.data.labels[rows][..., None])[..., 0])
        return torch.cat(parts).float().quantile(FIT_SHARE, dim=0).tolist()

    @torch.no_grad()
    def _settle_statistics(self, step: Step, members: list[Member]) -> None:
        """Measure BatchNorm's statistics on the final weights; running averages lag them."""
        for layer in step.network.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.reset_running_stats()
                layer.momentum = None
        for rows in self._batches(members, self.recipe.epochs)[:STATISTICS_BATCHES]:
            step.predict(self.data.inputs(rows))


def _check_finite(step: Step, members: list[Member], epoch: int) -> None:
    for member, loss in zip(members, step.loss_sums.tolist(), strict=True):
        if not np.isfinite(loss):
            raise GhostError(
                f"the loss of {member.name} became NaN in epoch {epoch + 1}; "
                f"try a learning rate below {step.recipe.learning_rate:g}"
            )
