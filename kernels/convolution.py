"""The small network's strided convolutions on one CPU core.

On maps of a few pixels, PyTorch's own spends longer on moving values than on arithmetic.
"""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from ghost.kernels.cpu_build import compiled_product

_RUN = 32  # convolution.c writes this many consecutive channels

Offsets = tuple[Tensor, Tensor]  # of a matrix's rows, and of its columns


class DirectConvReLU(nn.Module):
    """Takes over the parameters of an `nn.Conv2d`, and computes it and the ReLU after it."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = convolution.weight, convolution.bias
        self.stride = convolution.stride[0]

    def forward(self, maps: Tensor) -> Tensor:
        return _ConvolveReLU.apply(maps, self.weight, self.bias, self.stride)


def use_direct_convolutions(trunk: nn.Sequential) -> None:
    """For square, unpadded, ungrouped ones with a bias. Without a compiler nothing changes."""
    for i, layer in enumerate(trunk):
        if (
            isinstance(layer, nn.Conv2d)
            and isinstance(trunk[i + 1], nn.ReLU)
            and compiled_product()
        ):
            trunk[i], trunk[i + 1] = DirectConvReLU(layer), nn.Identity()


def _channels_last(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).contiguous()


@lru_cache(maxsize=16)
def _windows(shape: torch.Size, size: int, stride: int) -> Offsets:
    """In maps [B, height, width, channels]: where each window starts, and each value in one."""
    batch, height, width, _ = shape
    first = torch.arange(shape[1:].numel()).view(shape[1:])
    corners = first[: height - size + 1 : stride, : width - size + 1 : stride, 0]
    starts = torch.arange(batch).view(-1, 1, 1) * first.numel() + corners
    return starts.contiguous(), first[:size, :size].flatten().contiguous()


@lru_cache(maxsize=16)
def _dense(shape: torch.Size) -> Offsets:
    return torch.arange(0, shape.numel(), shape[1]), torch.arange(shape[1])


def _accumulate(out: Tensor, out_at: Offsets, left: Tensor, at: Offsets, right: Tensor) -> None:
    """out[out_at] += left[at] @ right."""
    product, right = compiled_product(), right.contiguous()
    # The kernel follows bare pointers.
    assert product and all(t.dtype == torch.float32 and t.is_cpu for t in (out, left, right))
    assert right.shape == (at[1].numel(), len(out_at[1])) and right.shape[1] % _RUN == 0
    tensors = (left, *at, right, out, *out_at)
    product(*(tensor.data_ptr() for tensor in tensors), at[0].numel(), *right.shape)


class _ConvolveReLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
        maps, filters = _channels_last(maps), _channels_last(weight)
        ctx.windows = starts, _ = _windows(maps.shape, weight.shape[-1], stride)
        rows = bias.repeat(starts.numel(), 1)
        _accumulate(rows, _dense(rows.shape), maps, ctx.windows, filters.flatten(1).T)
        ctx.save_for_backward(maps, filters, rows.relu_())
        return rows.view(*starts.shape, -1).permute(0, 3, 1, 2)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        (maps, filters, rows), (starts, within) = ctx.saved_tensors, ctx.windows
        of_rows = _channels_last(upstream[0]).view(rows.shape)
        of_rows = torch.ops.aten.threshold_backward(of_rows, rows, 0)
        of_filters, of_maps = torch.zeros(len(within), len(filters)), None
        _accumulate(of_filters, _dense(of_filters.shape), maps, (within, starts), of_rows)
        if ctx.needs_input_grad[0]:
            assert maps.shape[-1] % _RUN == 0
            of_maps = torch.zeros(maps.shape).permute(0, 3, 1, 2)
            _accumulate(of_maps, ctx.windows, of_rows, _dense(rows.shape), filters.flatten(1))
        of_weight = of_filters.view(*filters.shape[1:], -1).permute(3, 2, 0, 1)
        return of_maps, of_weight, of_rows.sum(0), None
