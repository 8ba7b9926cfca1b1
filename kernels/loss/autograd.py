"""Autograd for the fast backends outside torch.compile: the forward pass makes the gradient too."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from ghost.kernels.loss import cpu, reference


def reduce(losses: Tensor, reduction: str) -> Tensor:
    if reduction == "none":
        return losses
    # An empty batch costs 0, so that NaN always means a fault.
    return losses.mean() if reduction == "mean" and losses.shape[0] else losses.sum()


class FusedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, z: Tensor, labels: Tensor, ghost: bool | Tensor, reduction: str, code: ModuleType
    ) -> Tensor:
        ctx.scale = 1 / max(z.shape[0], 1) if reduction == "mean" else 1.0
        ctx.code, ctx.ghost = code, ghost is True
        ctx.save_for_backward(z, labels, None if isinstance(ghost, bool) else ghost)
        if code is cpu and reduction != "none":
            total, ctx.gradient = cpu.total_and_gradient(z.detach(), labels, ghost, ctx.scale)
            return total
        losses, ctx.gradient = code.loss_and_gradient(z.detach(), labels, ghost, ctx.scale)
        return reduce(losses, reduction)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        z, labels, flags = ctx.saved_tensors
        arguments = (labels, ctx.ghost if flags is None else flags, ctx.scale, upstream)
        # The buffer is given away, so autograd need not copy it; a second pass computes anew.
        gradient, ctx.gradient = ctx.gradient, None
        if torch.is_grad_enabled():  # create_graph=True: the gradient must be differentiable
            gradient = reference.loss_and_gradient(z, *arguments)[1]
        elif gradient is None:
            gradient = ctx.code.loss_and_gradient(z.detach(), *arguments)[1]
        else:
            gradient = ctx.code.apply_upstream(gradient, z.detach(), *arguments)
        return gradient, None, None, None, None
