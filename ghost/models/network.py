"""One member of an ensemble: a trunk, the Hit-or-Miss head and, if asked for, the decoder."""

import math

import torch
from torch import Tensor, nn

from ghost.loss import HitOrMiss
from ghost.models.trunks import TRUNKS

VECTOR_SIZE = 16
RECONSTRUCTION_WEIGHT = 0.392


class Network(nn.Module):
    """`shape` is one input's: (channels, height, width) or (features,)."""

    def __init__(self, name: str, shape: tuple[int, ...], classes: int, decoder: bool) -> None:
        super().__init__()
        self.classes = classes
        self.trunk = TRUNKS[name](shape[0])
        with torch.no_grad():
            width = self.trunk.eval()(torch.zeros(1, *shape)).shape[1]
        head = HitOrMiss(width, classes, VECTOR_SIZE)
        self.head = nn.Sequential(head.linear, head.norm)
        self.decoder = _decoder(classes * VECTOR_SIZE, math.prod(shape)) if decoder else None
        self.train()

    def forward(self, inputs: Tensor) -> Tensor:
        """z [B x members, K, n]: members vary fastest, and there is one unless stacked."""
        return self.head(self.trunk(inputs)).reshape(-1, self.classes, VECTOR_SIZE)

    def reconstruct(self, z: Tensor, classes: Tensor) -> Tensor:
        """Flat images in 0..1, from the vector of one class each. `classes` is [B, members]."""
        assert self.decoder is not None
        kept = classes.reshape(-1, 1) == torch.arange(self.classes, device=z.device)
        return self.decoder((z.sigmoid() * kept[..., None]).reshape(len(classes), -1))


def _decoder(inputs: int, pixels: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, 512),
        nn.ReLU(),
        nn.Linear(512, 1024),
        nn.ReLU(),
        nn.Linear(1024, pixels),
        nn.Sigmoid(),
    )


def seeded_network(
    seed: int, name: str, shape: tuple[int, ...], classes: int, decoder: bool
) -> Network:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return Network(name, shape, classes, decoder)
