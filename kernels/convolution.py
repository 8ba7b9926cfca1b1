"""The small network's strided convolutions on one CPU core.

On maps of a few pixels, PyTorch's own spends longer on moving values than on arithmetic.
"""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from ghost.kernels.cpu_build import compiled_product

_RUN = 32  # convolution.c writes this many consecutive channels


class DirectConv2d(nn.Module):
    """Takes over the parameters of an `nn.Conv2d`, and computes the same."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = convolution.weight, convolution.bias
        self.stride = convolution.stride[0]

    def forward(self, maps: Tensor) -> Tensor:
        return _Convolve.apply(maps, self.weight, self.bias, self.stride)


def use_direct_convolutions(trunk: nn.Sequential) -> None:
    """For square, unpadded, ungrouped ones with a bias. Without a compiler nothing changes."""
    for position, layer in enumerate(trunk):
        if isinstance(layer, nn.Conv2d) and compiled_product():
            trunk[position] = DirectConv2d(layer)


def _channels_last(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).contiguous()


@lru_cache(maxsize=16)
def _window_offsets(shape: torch.Size, size: int, stride: int) -> tuple[Tensor, Tensor]:
    """In maps [B, height, width, channels]: where each window starts, and each value in one."""
    batch, height, width, _ = shape
    first = torch.arange(shape[1:].numel()).view(shape[1:])
    corners = first[: height - size + 1 : stride, : width - size + 1 : stride, 0]
    starts = torch.arange(batch).view(-1, 1, 1) * first.numel() + corners
    return starts.contiguous(), first[:size, :size].flatten().clone()


def _offsets(matrix: Tensor) -> tuple[Tensor, Tensor]:
    return torch.arange(0, matrix.numel(), matrix.shape[1]), torch.arange(matrix.shape[1])


def _accumulate(
    out: Tensor,
    out_at: tuple[Tensor, Tensor],
    left: Tensor,
    at: tuple[Tensor, Tensor],
    right: Tensor,
) -> None:
    """out += left @ right, where `out_at` and `at` are the offsets of rows and of columns."""
    product, right = compiled_product(), right.contiguous()
    # The kernel follows bare pointers.
    assert product and all(t.dtype == torch.float32 and t.is_cpu for t in (out, left, right))
    assert right.shape == (len(at[1]), len(out_at[1])) and right.shape[1] % _RUN == 0
    tensors = (left, *at, right, out, *out_at)
    product(*(tensor.data_ptr() for tensor in tensors), at[0].numel(), *right.shape)


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
        maps, filters = _channels_last(maps), _channels_last(weight)
        ctx.save_for_backward(maps, filters)
        ctx.windows = starts, _ = _window_offsets(maps.shape, weight.shape[-1], stride)
        shape = len(maps), len(weight), *starts.shape[1:]
        outputs = torch.empty(shape, memory_format=torch.channels_last)
        rows = outputs.permute(0, 2, 3, 1).view(-1, len(weight)).copy_(bias)
        _accumulate(rows, _offsets(rows), maps, ctx.windows, filters.flatten(1).T)
        return outputs

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        (maps, filters), (starts, within) = ctx.saved_tensors, ctx.windows
        of_rows = _channels_last(upstream[0]).flatten(0, 2)
        of_filters = torch.zeros(len(within), len(filters))
        _accumulate(of_filters, _offsets(of_filters), maps, (within, starts.flatten()), of_rows)
        of_weight = of_filters.view(*filters.shape[1:], -1).permute(3, 2, 0, 1)
        if not ctx.needs_input_grad[0]:
            return None, of_weight, of_rows.sum(0), None
        assert maps.shape[-1] % _RUN == 0
        of_maps = torch.zeros(maps.shape)
        _accumulate(of_maps, ctx.windows, of_rows, _offsets(of_rows), filters.flatten(1))
        return of_maps.permute(0, 3, 1, 2), of_weight, of_rows.sum(0), None
