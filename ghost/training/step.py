"""One optimiser step for all members of a stack."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

from ghost.devices.precision import best_dtype
from ghost.kernels import loss_and_gradient
from ghost.models.network import RECONSTRUCTION_WEIGHT, Network
from ghost.training.data import Data
from ghost.training.recipe import Recipe


class _WithGradient(torch.autograd.Function):
    """A scalar with this gradient. Handing autograd the gradient itself loads SymPy in each job."""

    @staticmethod
    def forward(ctx: Any, z: Tensor, gradient: Tensor) -> Tensor:
        ctx.save_for_backward(gradient)
        return z.new_zeros((), dtype=torch.float32)

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None]:
        return ctx.saved_tensors[0], None


class Step:
    """Holds Adam's state itself, so that it can be cut into members and captured in a graph."""

    def __init__(self, network: Network, data: Data, recipe: Recipe, members: int) -> None:
        self.network, self.data, self.recipe = network, data, recipe
        # Not float16, whose small gradients would vanish, nor bfloat16 that a card only emulates.
        self.half = data.device.type == "cuda" and best_dtype(data.device) == torch.bfloat16
        self.parameters: list[Tensor] = [p for p in network.parameters() if p.requires_grad]
        self.first_moments = [torch.zeros_like(p) for p in self.parameters]
        self.second_moments = [torch.zeros_like(p) for p in self.parameters]
        self.counts = [torch.zeros((), device=data.device) for _ in self.parameters]
        self.loss_sums = torch.zeros(members, device=data.device)
        # Decay would pull BatchNorm's scale to 0, and with it every class into the hit zone.
        self.decayed = [p for p in self.parameters if p.dim() > 1]

    def state(self) -> list[Tensor]:
        """All that a step changes. Tensors with a dimension divide evenly among the members."""
        weights = self.network.state_dict().values()
        return [*weights, *self.first_moments, *self.second_moments, *self.counts, self.loss_sums]

    def predict(self, inputs: Tensor) -> Tensor:
        """z in the network's present mode, for use without gradients."""
        return self.network(inputs)

    def __call__(self, rows: Tensor, rate: float | Tensor, *, plain: bool = False) -> None:
        """Train on rows [B, members]. `plain` is float32, the reference loss, unfused Adam."""
        self._update(self._gradients(rows, plain), rate, fused=not plain)

    def _gradients(self, rows: Tensor, plain: bool) -> tuple[Tensor, ...]:
        size, members = rows.shape
        inputs, labels = self.data.inputs(rows), self.data.labels[rows]
        half = self.half and not plain
        with torch.autocast(inputs.device.type, torch.bfloat16, half, cache_enabled=False):
            z = self.network(inputs)
            rebuilt = self.network.reconstruct(z, labels) if self.recipe.decoder else None
        losses, gradient = loss_and_gradient(
            z.detach(),
            labels.flatten(),
            ghost=self.data.ghost_of(rows),
            scale=1 / size,
            backend="eager" if plain else "auto",
        )
        self.loss_sums += losses.view(size, members).sum(0)
        loss = _WithGradient.apply(z, gradient)
        if rebuilt is not None:
            error = (rebuilt.float() - inputs.flatten(1)).square().mean()
            loss = loss + RECONSTRUCTION_WEIGHT * members * error
        return torch.autograd.grad(loss, self.parameters)

    @torch.no_grad()
    def _update(self, gradients: tuple[Tensor, ...], rate: float | Tensor, fused: bool) -> None:
        if self.recipe.weight_decay:
            torch._foreach_mul_(self.decayed, 1 - rate * self.recipe.weight_decay)
        # The fused kernel walks memory, so each gradient must lie as its parameter does.
        aligned = [
            g if g.stride() == p.stride() else torch.empty_like(p).copy_(g)
            for p, g in zip(self.parameters, gradients, strict=True)
        ]
        adam(
            self.parameters,
            aligned,
            self.first_moments,
            self.second_moments,
            [],
            self.counts,
            fused=fused,
            foreach=False,
            amsgrad=False,
            beta1=0.9,
            beta2=self.recipe.second_moment_decay,
            lr=rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )
