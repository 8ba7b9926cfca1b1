"""A vision transformer's blocks for inference alone, in the cheapest arithmetic that holds."""

import ctypes
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from ghost.devices.precision import best_dtype, has_onednn
from ghost.kernels.transformer import (
    Affine,
    BlockWeights,
    Int8Block,
    attention,
    with_scaled_queries,
)

Layer = Callable[[Tensor], Tensor]
TILE_ROWS = 16


@dataclass(frozen=True)
class BlockBuilder:
    """Makes layers from float32 weights. With a `kernel`, the linear layers run in int8."""

    heads: int
    epsilon: float
    device: torch.device
    dtype: torch.dtype
    kernel: ctypes.CDLL | None

    @property
    def is_cpu_bf16(self) -> bool:
        return has_onednn(self.device) and self.dtype == best_dtype(self.device) == torch.bfloat16

    def placed(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.dtype)

    def blocks(self, weights: Iterable[BlockWeights]) -> list[Layer]:
        """Each takes and gives tokens [B, tokens, width], and may change them in place."""
        # In int8, the first block gives wrong features for pictures with a flat background.
        return [
            Int8Block(self.kernel, block, self.heads, self.epsilon)
            if self.kernel and number
            else self._block(block)
            for number, block in enumerate(weights)
        ]

    def _norm(self, norm: Affine) -> Layer:
        weight, bias = map(self.placed, norm)
        return lambda x: functional.layer_norm(x, weight.shape, weight, bias, self.epsilon)

    def linear(self, weight: Tensor, bias: Tensor) -> Layer:
        weight, bias = self.placed(weight), self.placed(bias)
        if self.is_cpu_bf16:  # packed once, and not at every call
            packed = torch.ops.mkldnn._reorder_linear_weight(weight)
            return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")
        return partial(functional.linear, weight=weight, bias=bias)

    def _block(self, weights: BlockWeights) -> Layer:
        attend, gather = self._attention(weights.project), self.linear(*weights.gather)
        widen, narrow = self.linear(*weights.widen), self.linear(*weights.narrow)
        first_norm, second_norm = self._norm(weights.first_norm), self._norm(weights.second_norm)

        def block(tokens: Tensor) -> Tensor:
            tokens += gather(attend(first_norm(tokens)))
            return tokens.add_(narrow(functional.gelu(widen(second_norm(tokens)))))

        return block

    def _attention(self, weights: Affine) -> Layer:
        if kernel := self.kernel:
            scaled = self.linear(*with_scaled_queries(weights, self.heads))
            return lambda x: attention(kernel, self.heads, scaled(x))
        project = self.linear(*weights)
        attend: Callable[..., Tensor] = functional.scaled_dot_product_attention
        if self.is_cpu_bf16:
            attend = _tiled_attention if torch.cpu._is_amx_tile_supported() else _attention

        def layer(tokens: Tensor) -> Tensor:
            triple = project(tokens).unflatten(2, (3, self.heads, -1))
            attended = attend(*triple.permute(2, 0, 3, 1, 4))  # each [B, heads, tokens, 64]
            return attended.transpose(1, 2).flatten(2)

        return layer


def _attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """In bfloat16 on a CPU without AMX, twice as fast as PyTorch's fused kernel."""
    scores = (query * query.shape[-1] ** -0.5).contiguous() @ key.contiguous().mT
    return scores.softmax(-1) @ value.contiguous()


def _tiled_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """256 patches fill AMX's tiles, and one key more doubles the time. So it is mixed in after."""
    if (key.shape[2] - 1) % TILE_ROWS:
        return functional.scaled_dot_product_attention(query, key, value)
    fused = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    attended, log_sum = fused(query, key[:, :, 1:], value[:, :, 1:])
    score = (query * key[:, :, :1]).sum(-1, dtype=torch.float32) * query.shape[-1] ** -0.5
    return attended.lerp_(value[:, :, :1], (score - log_sum).sigmoid()[..., None].to(value.dtype))
