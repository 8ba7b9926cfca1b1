"""DINOv2 for inference alone: the default backbone, without transformers' start-up or overhead."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ghost.features.precision import Int8Linear

Layer = Callable[[Tensor], Tensor]


def is_plain_dinov2(config: dict[str, Any]) -> bool:
    usual = {"use_swiglu_ffn": False, "qkv_bias": True, "hidden_act": "gelu", "num_channels": 3}
    is_usual = all(config.get(key, value) == value for key, value in usual.items())
    return config.get("model_type") == "dinov2" and is_usual


class Dinov2:
    """Gives the class token and the mean patch, [B, 2 x width], for pixels [B, 3, side, side]."""

    def __init__(
        self,
        config: dict[str, Any],
        weights: dict[str, Tensor],
        side: int,
        device: torch.device,
        dtype: torch.dtype,
        int8: bool,
    ) -> None:
        self.weights = {name.removeprefix("dinov2."): w.float() for name, w in weights.items()}
        self.heads, self.patch = config["num_attention_heads"], config["patch_size"]
        self.epsilon, self.int8 = config["layer_norm_eps"], int8
        self.is_cpu_bf16 = device.type == "cpu" and dtype == torch.bfloat16
        self.placed = partial(torch.Tensor.to, device=device, dtype=dtype)

        weight, bias = self._pair("embeddings.patch_embeddings.projection")
        self.embed = self._linear(weight.flatten(1), bias)
        positions = self.weights["embeddings.position_embeddings"]
        self.first = self.placed(self.weights["embeddings.cls_token"] + positions[:, :1])
        self.positions = self.placed(_resampled(positions[:, 1:], side // self.patch))
        layers = range(config["num_hidden_layers"])
        self.blocks = [self._block(f"encoder.layer.{layer}") for layer in layers]
        self.norm = self._norm("layernorm")
        del self.weights

    def __call__(self, pixels: Tensor) -> Tensor:
        squares = pixels.unfold(2, self.patch, self.patch).unfold(3, self.patch, self.patch)
        patches = self.embed(squares.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2))
        tokens = torch.cat([self.first.expand(len(pixels), -1, -1), patches + self.positions], 1)
        for block in self.blocks:
            tokens = block(tokens)
        tokens = self.norm(tokens).float()
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _norm(self, name: str) -> Layer:
        weight, bias = map(self.placed, self._pair(name))
        return lambda x: functional.layer_norm(x, weight.shape, weight, bias, self.epsilon)

    def _linear(self, weight: Tensor, bias: Tensor, after_norm: bool = False) -> Layer:
        if self.int8 and after_norm:
            return Int8Linear(weight, bias)
        weight, bias = self.placed(weight), self.placed(bias)
        if self.int8 and self.is_cpu_bf16:  # oneDNN is there, and need not pack at every call
            packed = torch.ops.mkldnn._reorder_linear_weight(weight)
            return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")
        return partial(functional.linear, weight=weight, bias=bias)

    def _scaled(self, name: str, scale_name: str) -> Layer:
        """A linear layer with the LayerScale after it folded in."""
        (weight, bias), scale = self._pair(name), self.weights[f"{scale_name}.lambda1"]
        return self._linear(weight * scale[:, None], bias * scale)

    def _block(self, name: str) -> Layer:
        parts = [self._pair(f"{name}.attention.attention.{p}") for p in ("query", "key", "value")]
        weight, bias = (torch.cat(joined) for joined in zip(*parts, strict=True))
        project = self._linear(weight, bias, after_norm=True)
        gather = self._scaled(f"{name}.attention.output.dense", f"{name}.layer_scale1")
        widen = self._linear(*self._pair(f"{name}.mlp.fc1"), after_norm=True)
        narrow = self._scaled(f"{name}.mlp.fc2", f"{name}.layer_scale2")
        first_norm, second_norm = self._norm(f"{name}.norm1"), self._norm(f"{name}.norm2")

        is_unfused = self.is_cpu_bf16 and not torch.cpu._is_amx_tile_supported()
        attend = _attention if is_unfused else functional.scaled_dot_product_attention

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


def _resampled(positions: Tensor, count: int) -> Tensor:
    """The patches' position vectors [1, n x n, width], for a grid of `count` by `count`."""
    grid = positions.mT.unflatten(2, (round(positions.shape[1] ** 0.5), -1))
    return functional.interpolate(grid, (count, count), mode="bicubic").flatten(2).mT.contiguous()
