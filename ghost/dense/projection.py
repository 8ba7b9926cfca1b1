"""Patch tokens on their main components, which takes a third of the memory and of the work."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

CHANNELS = 256
TOKENS_AN_IMAGE = 512


def projection_of(grids: Iterable[Tensor], channels: int = CHANNELS) -> nn.Linear:
    """Fit it to a few images' tokens. It sees no annotation, so all folds may share it."""
    flat = (grid.flatten(0, 1).cpu() for grid in grids)
    tokens = torch.cat([part[:: max(1, len(part) // TOKENS_AN_IMAGE)] for part in flat])
    mean, deviation = tokens.mean(0), tokens.std(0).clamp(min=1e-6)
    tokens = (tokens - mean) / deviation
    variances, directions = torch.linalg.eigh((tokens.T @ tokens / len(tokens)).double())
    variances, directions = variances[-channels:].clamp(min=1e-4), directions[:, -channels:]
    # Half whitened: the weak components are heard, and yet their noise is not the loudest.
    weight = (
        directions * (variances * variances.sqrt().mean() ** 2) ** -0.25
    ).T.float() / deviation
    return linear(weight, -weight @ mean)


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.load_state_dict({"weight": weight.contiguous(), "bias": bias}, assign=True)
    return layer.requires_grad_(False)
