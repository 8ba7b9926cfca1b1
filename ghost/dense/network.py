"""The network that both heads use, and its training on windows of token grids."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ghost.devices.precision import best_dtype

WARM_UP_SHARE = 0.1

# Takes float32 outputs [B, outputs, rows, columns] and the targets of the same window.
Loss = Callable[..., Tensor]


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int = 8
    window: int = 20  # patches a side
    learning_rate: float = 4e-3
    weight_decay: float = 0.05


def small_network(channels: int, outputs: int, width: int = 64, depth: int = 2) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Conv2d(channels, width, 1), nn.ReLU()]
    for _ in range(depth):
        layers += [nn.Conv2d(width, width, 3, padding=1), nn.ReLU()]
    return nn.Sequential(*layers, nn.Conv2d(width, outputs, 1))


def outputs_of(network: nn.Module, tokens: Tensor) -> Tensor:
    """Return float32 [B, outputs, rows, columns] from tokens [B, rows, columns, channels]."""
    dtype = torch.bfloat16 if best_dtype(tokens.device) == torch.bfloat16 else torch.float32
    with torch.autocast(tokens.device.type, torch.bfloat16, enabled=dtype != torch.float32):
        return network(tokens.permute(0, 3, 1, 2).to(dtype)).float()


def train(
    network: nn.Module,
    examples: Sequence[Sequence[Tensor]],
    loss: Loss,
    schedule: Schedule,
    seed: int,
) -> None:
    """Each example is an image's tokens and then its targets, all [rows, columns, ...].

    A grid that is smaller than the window is padded with zeros, so a target of 0 must cost nothing.
    """
    random = np.random.default_rng(seed)
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(
        network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    sides = np.array([example[0].shape[:2] for example in examples])
    window = np.minimum(sides.max(axis=0), schedule.window).tolist()
    count = schedule.steps * schedule.batch
    epochs = [random.permutation(len(examples)) for _ in range(count // len(examples) + 1)]
    for step, batch in enumerate(np.concatenate(epochs)[:count].reshape(schedule.steps, -1)):
        windows = [_window(examples[number], window, random) for number in batch]
        tokens, *targets = map(torch.stack, zip(*windows, strict=True))
        share = (step + 0.5) / schedule.steps
        rate = min(share / WARM_UP_SHARE, (1 - share) / (1 - WARM_UP_SHARE))
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * rate
        optimiser.zero_grad()
        loss(outputs_of(network, tokens), *targets).backward()
        optimiser.step()
    network.eval()


def _window(parts: Sequence[Tensor], size: list[int], random: np.random.Generator) -> list[Tensor]:
    """Windows are drawn towards the edges, or the patches there would seldom be in one."""
    top, left = (
        int(np.clip(random.integers(-side // 2, whole - side // 2), 0, max(0, whole - side)))
        for whole, side in zip(parts[0].shape[:2], size, strict=True)
    )
    cut = [part[top : top + size[0], left : left + size[1]] for part in parts]
    padding = 0, size[1] - cut[0].shape[1], 0, size[0] - cut[0].shape[0]
    if not any(padding):
        return cut
    return [functional.pad(part, (0, 0) * (part.ndim - 2) + padding) for part in cut]
