"""One member's step on a CPU, through our own layers and without autograd."""

import ctypes
import math
from functools import lru_cache, partial
from typing import Any, cast

import torch
from torch import Tensor

from ghost.kernels import loss_and_gradient
from ghost.kernels.layers import DirectLayers, address
from ghost.models.network import VECTOR_SIZE, Network
from ghost.training.data import Data
from ghost.training.recipe import Recipe
from ghost.training.step import Step


class DirectStep(Step):
    """For the small network or a head. It leaves BatchNorm's running statistics as they are."""

    def __init__(self, library: ctypes.CDLL, network: Network, data: Data, recipe: Recipe) -> None:
        super().__init__(network, data, recipe, 1)
        layers = [layer for layer in network.trunk if getattr(layer, "weight", None) is not None]
        make = partial(DirectLayers, library, data.shape, [*layers, network.head[0]])
        self.library, self.layers_for = library, lru_cache(2)(make)
        self.input_norm: Any = network.trunk[0] if len(data.shape) > 1 else torch.nn.Identity()
        self.norm = cast(torch.nn.BatchNorm1d, network.head[1])
        self.factors = torch.empty(max(data.shape[0], len(self.norm.weight)))
        self.of_norm = {p: torch.empty_like(p) for p in (self.norm.weight, self.norm.bias)}

    def predict(self, inputs: Tensor) -> Tensor:
        z = self.norm(self.layers_for(len(inputs))(self.input_norm(inputs)))
        return z.view(len(inputs), -1, VECTOR_SIZE)

    def __call__(self, rows: Tensor, rate: float | Tensor, *, plain: bool = False) -> None:
        layers, shape, size = self.layers_for(len(rows)), self.data.shape, len(rows)
        first, last, width = layers.maps[0], layers.maps[-1], len(self.norm.weight)
        normalise, factors = self.library.normalise, address(self.factors)
        layers.take(self.data.inputs(rows))
        if len(shape) > 1:
            normalise(
                address(first), factors, math.prod(shape[1:]), shape[0], size, self.input_norm.eps
            )
        layers.forward()
        normalise(address(last), factors, 1, width, size, self.norm.eps)
        z = layers.turn(last, torch.empty(size, width), self.norm).view(size, -1, VECTOR_SIZE)

        labels, ghost = self.data.labels[rows[:, 0]], self.data.ghost_of(rows)
        losses, gradient = loss_and_gradient(z, labels, ghost=ghost, scale=1 / size)
        self.loss_sums += losses.sum()

        upstream = layers.turn(gradient.flatten(1), layers.of_maps[-1])
        tensors = upstream, last, self.factors, self.norm.weight, *self.of_norm.values()
        self.library.normalise_backward(*map(address, tensors), width, size)
        layers.backward()
        self._adam(layers.gradients | self.of_norm, float(rate))

    def _adam(self, gradients: dict[Tensor, Tensor], rate: float) -> None:
        torch._foreach_add_(self.counts, 1)
        steps, recipe = self.counts[0].item(), self.recipe
        for p, *moments in zip(
            self.parameters, self.first_moments, self.second_moments, strict=True
        ):
            # All four were made like the parameter, so their values lie alike.
            pointers = (tensor.data_ptr() for tensor in (p, gradients[p], *moments))
            decay = recipe.weight_decay * (p.dim() > 1)
            self.library.adam(*pointers, p.numel(), rate, decay, recipe.second_moment_decay, steps)
