"""Whole training, against the loop that most people would write for the same network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from matplotlib.figure import Figure

from ghost.bench.results import write_results
from ghost.devices.choice import choose_device
from ghost.devices.cpu import prepare_cpu
from ghost.devices.hardware import describe_hardware
from ghost.kernels import ghost_loss
from ghost.log import log
from ghost.models.network import seeded_network
from ghost.presentation.figures.style import ACCENT, MUTED, new_figure
from ghost.training.data import Data, Member
from ghost.training.loop import Trainer
from ghost.training.recipe import QUICK_HEAD, QUICK_NETWORK, Recipe

CLASSES = 10
PLAIN, OURS = "plain loop", "ghost-loss"


@dataclass(frozen=True)
class Case:
    name: str
    recipe: Recipe
    shape: tuple[int, ...]
    rows: int
    seeds: int
    plain_seeds: int = 1  # its seeds run one after another, so a few give the same rate as all


def cases(device: torch.device, quick: bool) -> list[Case]:
    heads = Case("heads on 384 features", QUICK_HEAD, (384,), 20_000, 20, 2)
    small = Case("small network, 28 px", QUICK_NETWORK, (28, 28, 1), 60_000, 20)
    if quick:
        return [replace(case, rows=256, seeds=2) for case in (heads, small)]
    # A CPU trains these networks one at a time, and need not do it twenty times over.
    return [heads, small if device.type == "cuda" else replace(small, rows=12_800, seeds=1)]


def plain_loop(case: Case, values: np.ndarray, labels: np.ndarray, device: torch.device) -> None:
    inputs, recipe = torch.tensor(values).float(), case.recipe
    if inputs.dim() == 4:
        inputs = (inputs / 255).permute(0, 3, 1, 2).clone(memory_format=torch.contiguous_format)
    inputs, targets = inputs.to(device), torch.tensor(labels, device=device)
    whole = case.rows // recipe.batch_size * recipe.batch_size
    for seed in range(case.plain_seeds):
        network = seeded_network(seed, recipe.network, inputs.shape[1:], CLASSES, False).to(device)
        optimiser = torch.optim.AdamW(network.parameters(), recipe.learning_rate)
        for _ in range(recipe.epochs):
            for rows in torch.randperm(case.rows, device=device)[:whole].split(recipe.batch_size):
                z = network(inputs[rows])
                loss = ghost_loss(z, targets[rows], backend="eager", validate=False)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()


def our_loop(case: Case, values: np.ndarray, labels: np.ndarray, device: torch.device) -> None:
    rows = np.arange(case.rows)
    members = [Member(f"seed_{seed}", seed, rows, rows) for seed in range(case.seeds)]
    list(Trainer(Data(values, labels, CLASSES, device), case.recipe, case.rows).train(members))


def _measure(case: Case, device: torch.device, rounds: int) -> list[dict[str, Any]]:
    random = np.random.default_rng(0)
    if len(case.shape) == 1:
        values = random.standard_normal((case.rows, *case.shape)).astype(np.float16)
    else:
        values = random.integers(0, 256, (case.rows, *case.shape), np.uint8)
    labels = random.integers(CLASSES, size=case.rows)
    loops: dict[str, tuple[Callable, int]] = {
        PLAIN: (plain_loop, case.plain_seeds),
        OURS: (our_loop, case.seeds),
    }
    rates: dict[str, list[float]] = {name: [] for name in loops}
    warm_up = replace(case, recipe=replace(case.recipe, epochs=1))
    for attempt in (warm_up, *[case] * rounds):
        for name, (loop, seeds) in loops.items():
            start = perf_counter()
            loop(attempt, values, labels, device)
            if device.type == "cuda":
                torch.cuda.synchronize()
            rates[name].append(case.rows * case.recipe.epochs * seeds / (perf_counter() - start))
    medians = {name: float(np.median(measured[1:])) for name, measured in rates.items()}
    return [
        {
            "case": case.name,
            "implementation": name,
            "rows": case.rows,
            "epochs": case.recipe.epochs,
            "seeds": loops[name][1],
            "image_seeds_per_second": medians[name],
            "slowest": min(measured[1:]),
            "fastest": max(measured[1:]),
            "vs_plain": medians[name] / medians[PLAIN],
        }
        for name, measured in rates.items()
    ]


def _plot(rows: list[dict[str, Any]], hardware: str) -> Figure:
    figure, names = new_figure(9, 2.6), list(dict.fromkeys(row["case"] for row in rows))
    for axes, name in zip(figure.subplots(1, len(names)), names, strict=True):
        pair = [row for row in rows if row["case"] == name]
        rates = [row["image_seeds_per_second"] / 1e3 for row in pair]
        bars = axes.barh([row["implementation"] for row in pair], rates, color=[MUTED, ACCENT])
        axes.bar_label(bars, [f"{row['vs_plain']:.1f}x" for row in pair], padding=3)
        axes.set(title=name, xlabel="Thousands of images x seeds a second")
        axes.margins(x=0.15)
    figure.suptitle(f"Whole training on {hardware}")
    return figure


def run_training_benchmark(out: Path, device: str, quick: bool) -> pa.Table:
    where, rounds = choose_device(device), 1 if quick else 3
    prepare_cpu()
    rows = []
    for case in cases(where, quick):
        rows += _measure(case, where, rounds)
        log.info(f"{case.name}: {rows[-1]['vs_plain']:.2f}x the plain loop")
    hardware, settings = describe_hardware(where), {"rounds": rounds, "quick": quick}
    return write_results(out / "training", rows, _plot(rows, hardware), hardware, settings)
