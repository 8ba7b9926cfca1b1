"""The implementations that the loss benchmark compares, each as one forward and backward pass."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import torch
from torch import Tensor

from ghost.kernels import ghost_loss
from ghost.kernels.loss import reference

EAGER, LEAN = "eager", "lean eager"
COMPILED, LEAN_COMPILED = "torch.compile", "lean torch.compile"
CPU, TRITON, COPY = "CPU fast path", "Triton", "copy"

Step = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Contender:
    name: str
    device: torch.device
    step: Step  # (z, labels) -> the gradient


def _eager(z: Tensor, labels: Tensor) -> Tensor:
    return reference.loss(z, labels, True).mean()


def _lean(z: Tensor, labels: Tensor) -> Tensor:
    """The reference without vector_norm, whose backward pass divides and masks all of [B, K, n]."""
    d = z.float().sigmoid() - 0.5
    p = (d * d).sum(2).clamp_min(reference.TINY).sqrt()
    return reference.loss_from_distances(p, labels, True).mean()


def _with_backward(loss: Step) -> Step:
    return lambda z, labels: torch.autograd.grad(loss(z, labels), z)[0]


def _copier() -> Step:
    """Copy into one buffer for each size, so that the time is the memory's and not page faults."""
    buffer = lru_cache(1)(torch.empty)
    return lambda z, _: buffer(z.shape, dtype=z.dtype, device=z.device).copy_(z.detach())


def contenders(device: torch.device) -> list[Contender]:
    """For one size: torch.compile starts afresh, so that it can specialise on that shape."""
    torch.compiler.reset()
    losses: list[tuple[str, torch.device, Step]] = [
        (EAGER, device, _eager),
        (LEAN, device, _lean),
        (COMPILED, device, torch.compile(_eager, fullgraph=True, dynamic=False)),
        (CPU, torch.device("cpu"), partial(ghost_loss, backend="cpu")),
    ]
    if device.type == "cuda":  # on a CPU the lean form compiles to slower code at every size
        losses.append((LEAN_COMPILED, device, torch.compile(_lean, fullgraph=True, dynamic=False)))
        losses.append((TRITON, device, partial(ghost_loss, backend="triton")))
    floor = Contender(COPY, device, _copier())
    return [*(Contender(name, where, _with_backward(f)) for name, where, f in losses), floor]
