"""Accuracy after training on noisy labels: the ghost loss, the strict loss and cross-entropy."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from ghost.analysis.standardise import Standardised
from ghost.devices.choice import CPU
from ghost.models.trunks import HEAD_WIDTH, head
from ghost.training.data import Data, Member
from ghost.training.loop import Trainer
from ghost.training.recipe import QUICK_HEAD, Recipe
from ghost.training.scoring import score

SEEDS = 3
TRAINED_SHARE = 0.8
LENGTHS = QUICK_HEAD.epochs, 5 * QUICK_HEAD.epochs  # the second has time to memorise
GHOST, STRICT, CROSS_ENTROPY = "ghost loss", "strict loss", "cross-entropy"


def _by_distance(data: Data, recipe: Recipe, member: Member) -> np.ndarray:
    [trained] = Trainer(data, recipe, len(member.rows)).train([member])
    return score(trained, data)[0].nearest_classes[:, 0]


def _by_softmax(data: Data, recipe: Recipe, member: Member) -> np.ndarray:
    """The same hidden layer, batches, schedule and decay."""
    torch.manual_seed(member.seed)
    network = nn.Sequential(head(data.shape[0]), nn.Linear(HEAD_WIDTH, data.classes))
    betas, steps = (0.9, recipe.second_moment_decay), recipe.steps_per_epoch(len(member.rows))
    optimiser = torch.optim.AdamW(
        network.parameters(), betas=betas, weight_decay=recipe.weight_decay, fused=True
    )
    for epoch in range(recipe.epochs):
        for i, rows in enumerate(member.batches(epoch, steps, recipe.batch_size)):
            progress = (epoch + (i + 0.5) / steps) / recipe.epochs
            optimiser.param_groups[0]["lr"] = recipe.rate_at(progress)
            optimiser.zero_grad()
            logits = network(data.values[rows].float())
            nn.functional.cross_entropy(logits, data.labels[rows]).backward()
            optimiser.step()
    return network(data.values[member.scored].float()).argmax(1).numpy()


def accuracies(
    name: str, features: np.ndarray, labels: np.ndarray, truth: np.ndarray
) -> Iterator[dict[str, Any]]:
    """Trained on the first rows' labels, and scored on the other rows' truth."""
    trained, tested = np.split(np.arange(len(labels)), [int(TRAINED_SHARE * len(labels))])
    inputs = Standardised.by(features, trained)[:]
    members = [Member(f"seed_{seed}", seed, trained, tested) for seed in range(SEEDS)]
    methods = {GHOST: _by_distance, STRICT: _by_distance, CROSS_ENTROPY: _by_softmax}
    for epochs in LENGTHS:
        for method, predict in methods.items():
            data = Data(inputs, labels, int(truth.max()) + 1, CPU, ghost=method == GHOST)
            recipe = replace(QUICK_HEAD, epochs=epochs)
            right = [(predict(data, recipe, member) == truth[tested]).mean() for member in members]
            case = {"case": name, "method": method, "epochs": epochs, "images": len(tested)}
            yield case | {"share": np.mean(right), "sd": np.std(right, ddof=1)}
