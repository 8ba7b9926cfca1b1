"""DINOv2 for inference alone: the default backbone, without transformers' start-up or overhead."""

import math
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ghost.features.blocks import BlockBuilder
from ghost.kernels.transformer import Affine, BlockWeights

EARLIER_DEPTHS = 0.25, 0.5, 0.75
GRIDS_KEPT = 16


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
    centred = deviation[:, 1:] - deviation[:, 1:].mean(1, keepdim=True)  # `std` is far slower
    patches = mean[:, 1:].mean(1), centred.square_().mean(1).sqrt_(), maximum[:, 1:].amax(1)
    return [first[:, 0], *patches]


class Dinov2:
    """Turns pixels [B, 3, side, side] into features [B, 4 x width].

    The first half is the last block's class token and mean patch; the rest pools earlier blocks.
    """

    def __init__(
        self, config: dict[str, Any], weights: dict[str, Tensor], builder: BlockBuilder
    ) -> None:
        self.weights = {name.removeprefix("dinov2."): w.float() for name, w in weights.items()}
        self.patch, self.epsilon, self.dtype = config["patch_size"], builder.epsilon, builder.dtype

        weight, bias = self._pair("embeddings.patch_embeddings.projection")
        self.embed = builder.linear(weight.movedim(1, -1).flatten(1), bias)
        positions = self.weights["embeddings.position_embeddings"]
        self.first = builder.placed(self.weights["embeddings.cls_token"] + positions[:, :1])
        self._positions = lru_cache(GRIDS_KEPT)(
            lambda *grid: builder.placed(_resampled(positions[:, 1:], grid))
        )
        self.blocks = builder.blocks(map(self._block_weights, range(config["num_hidden_layers"])))
        self.earlier_blocks = earlier_blocks(len(self.blocks))
        self.norm = Affine(*(part.to(builder.device) for part in self._pair("layernorm")))
        del self.weights

    def __call__(self, pixel_values: Tensor) -> Tensor:
        tokens, earlier = self._embedded(pixel_values), []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in self.earlier_blocks:
                earlier += pool_earlier(self._final_norm(tokens))
        tokens = self._final_norm(tokens)
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1), *earlier], 1)

    def patch_tokens(self, pixel_values: Tensor, blocks: Collection[int]) -> Tensor:
        """Return float32 [B, rows, columns, blocks x width]. `blocks` are counted from 1."""
        tokens, kept = self._embedded(pixel_values), []
        for number, block in enumerate(self.blocks[: max(blocks)], 1):
            tokens = block(tokens)
            if number in blocks:
                kept.append(self._final_norm(tokens[:, 1:]))
        return torch.cat(kept, 2).unflatten(1, (pixel_values.shape[2] // self.patch, -1))

    def _embedded(self, pixel_values: Tensor) -> Tensor:
        pixels = pixel_values.to(self.dtype)
        squares = pixels.unfold(2, self.patch, self.patch).unfold(3, self.patch, self.patch)
        patches = self.embed(squares.permute(0, 2, 3, 4, 5, 1).flatten(3).flatten(1, 2))
        patches = patches + self._positions(*squares.shape[2:4])
        return torch.cat([self.first.expand(len(pixels), -1, -1), patches], 1)

    def _final_norm(self, tokens: Tensor) -> Tensor:
        return functional.layer_norm(tokens.float(), tokens.shape[2:], *self.norm, self.epsilon)

    def _pair(self, name: str) -> Affine:
        return Affine(self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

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


def _resampled(positions: Tensor, size: tuple[int, ...]) -> Tensor:
    """The patches' position vectors [1, n x n, width], for a grid of these rows and columns."""
    grid = positions.mT.unflatten(2, (round(positions.shape[1] ** 0.5), -1))
    return functional.interpolate(grid, size, mode="bicubic").flatten(2).mT.contiguous()
