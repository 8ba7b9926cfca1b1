"""DINOv2 for inference alone: the default backbone, without transformers' start-up or overhead."""

import ctypes
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ghost.devices.precision import best_dtype, has_onednn
from ghost.kernels.transformer import Affine, BlockWeights, Int8Block

Layer = Callable[[Tensor], Tensor]
TILE_ROWS = 16
EARLIER_DEPTHS = 0.25, 0.5, 0.75


def is_plain_dinov2(config: dict[str, Any]) -> bool:
    usual = {"use_swiglu_ffn": False, "qkv_bias": True, "hidden_act": "gelu", "num_channels": 3}
    is_usual = all(config.get(key, value) == value for key, value in usual.items())
    return config.get("model_type") == "dinov2" and is_usual


def earlier_blocks(depth: int) -> set[int]:
    """The blocks that are pooled beside the last, counted from 1. They see more of the texture."""
    return {math.ceil(depth * share) for share in EARLIER_DEPTHS} - {depth}


def pool_earlier(tokens: Tensor) -> list[Tensor]:
    """The class token, and the patches' mean, deviation and maximum, each on its own channels.

    Channels say much the same as each other, so a sixth of them keep most of the gain, and the
    features are twice as wide as the last block's and not eight times.
    """
    width = tokens.shape[2]
    first, mean, deviation, maximum = (
        tokens[..., part * width // 4 :][..., : width // 6] for part in range(4)
    )
    patches = mean[:, 1:].mean(1), deviation[:, 1:].std(1, correction=0), maximum[:, 1:].amax(1)
    return [first[:, 0], *patches]


class Dinov2:
    """Turns pixels [B, 3, side, side] into features [B, 4 x width].

    The first half is the last block's class token and mean patch; the rest pools earlier blocks.
    """

    def __init__(
        self,
        config: dict[str, Any],
        weights: dict[str, Tensor],
        side: int,
        device: torch.device,
        dtype: torch.dtype,
        kernel: ctypes.CDLL | None,
    ) -> None:
        self.weights = {name.removeprefix("dinov2."): w.float() for name, w in weights.items()}
        self.heads, self.patch = config["num_attention_heads"], config["patch_size"]
        self.epsilon, self.dtype = config["layer_norm_eps"], dtype
        self.is_cpu_bf16 = has_onednn(device) and dtype == best_dtype(device) == torch.bfloat16
        self.placed = partial(torch.Tensor.to, device=device, dtype=dtype)

        weight, bias = self._pair("embeddings.patch_embeddings.projection")
        self.embed = self._linear(weight.flatten(1), bias)
        positions = self.weights["embeddings.position_embeddings"]
        self.first = self.placed(self.weights["embeddings.cls_token"] + positions[:, :1])
        self.positions = self.placed(_resampled(positions[:, 1:], side // self.patch))
        blocks = (self._block_weights(layer) for layer in range(config["num_hidden_layers"]))
        # In int8, the first block gives wrong features for pictures with a flat background.
        self.blocks = [self._block(next(blocks))]
        self.blocks += [
            Int8Block(kernel, block, self.heads, self.epsilon) if kernel else self._block(block)
            for block in blocks
        ]
        self.earlier_blocks = earlier_blocks(len(self.blocks))
        self.norm = Affine(*(part.to(device) for part in self._pair("layernorm")))
        del self.weights

    def __call__(self, pixel_values: Tensor) -> Tensor:
        pixels = pixel_values.to(self.dtype)
        squares = pixels.unfold(2, self.patch, self.patch).unfold(3, self.patch, self.patch)
        patches = self.embed(squares.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2))
        tokens = torch.cat([self.first.expand(len(pixels), -1, -1), patches + self.positions], 1)
        earlier = []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in self.earlier_blocks:
                earlier += pool_earlier(self._final_norm(tokens))
        tokens = self._final_norm(tokens)
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1), *earlier], 1)

    def _final_norm(self, tokens: Tensor) -> Tensor:
        return functional.layer_norm(tokens.float(), tokens.shape[2:], *self.norm, self.epsilon)

    def _pair(self, name: str) -> Affine:
        return Affine(self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _norm(self, norm: Affine) -> Layer:
        weight, bias = map(self.placed, norm)
        return lambda x: functional.layer_norm(x, weight.shape, weight, bias, self.epsilon)

    def _linear(self, weight: Tensor, bias: Tensor) -> Layer:
        weight, bias = self.placed(weight), self.placed(bias)
        if self.is_cpu_bf16:  # packed once, and not at every call
            packed = torch.ops.mkldnn._reorder_linear_weight(weight)
            return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")
        return partial(functional.linear, weight=weight, bias=bias)

    def _scaled(self, name: str, scale_name: str) -> Affine:
        """A linear layer with the LayerScale after it folded in."""
        (weight, bias), scale = self._pair(name), self.weights[f"{scale_name}.lambda1"]
        return Affine(weight * scale[:, None], bias * scale)

    def _block_weights(self, layer: int) -> BlockWeights:
        name = f"encoder.layer.{layer}"
        parts = [self._pair(f"{name}.attention.attention.{p}") for p in ("query", "key", "value")]
        return BlockWeights(
            self._pair(f"{name}.norm1"),
            Affine(*(torch.cat(joined) for joined in zip(*parts, strict=True))),
            self._scaled(f"{name}.attention.output.dense", f"{name}.layer_scale1"),
            self._pair(f"{name}.norm2"),
            self._pair(f"{name}.mlp.fc1"),
            self._scaled(f"{name}.mlp.fc2", f"{name}.layer_scale2"),
        )

    def _block(self, weights: BlockWeights) -> Layer:
        project, gather = self._linear(*weights.project), self._linear(*weights.gather)
        widen, narrow = self._linear(*weights.widen), self._linear(*weights.narrow)
        first_norm, second_norm = self._norm(weights.first_norm), self._norm(weights.second_norm)

        attend: Callable[..., Tensor] = functional.scaled_dot_product_attention
        if self.is_cpu_bf16:
            attend = _tiled_attention if torch.cpu._is_amx_tile_supported() else _attention

        def block(tokens: Tensor) -> Tensor:
            triple = project(first_norm(tokens)).unflatten(2, (3, self.heads, -1))
            attended = attend(*triple.permute(2, 0, 3, 1, 4))  # each [B, heads, tokens, 64]
            tokens += gather(attended.transpose(1, 2).flatten(2))
            return tokens.add_(narrow(functional.gelu(widen(second_norm(tokens)))))

        return block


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


def _resampled(positions: Tensor, count: int) -> Tensor:
    """The patches' position vectors [1, n x n, width], for a grid of `count` by `count`."""
    grid = positions.mT.unflatten(2, (round(positions.shape[1] ** 0.5), -1))
    return functional.interpolate(grid, (count, count), mode="bicubic").flatten(2).mT.contiguous()
