"""A frozen network that turns pictures into features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ghost.devices.precision import best_dtype, int8_kernel
from ghost.features import families
from ghost.features.blocks import BlockBuilder
from ghost.features.checkpoint import CONFIG, WEIGHTS, Checkpoint, Unusable
from ghost.features.dinov2 import Dinov2, is_plain_dinov2
from ghost.features.families import Forward
from ghost.features.processors import Processor, timm_processor, transformers_processor
from ghost.features.siglip import is_plain_siglip, siglip_forward
from ghost.kernels.transformer import WIDTH_MULTIPLE


@dataclass(frozen=True)
class Backbone:
    processor: Processor
    forward: Forward
    side: int
    device: torch.device
    arithmetic: str

    @torch.inference_mode()
    def features(self, images: np.ndarray) -> np.ndarray:
        """float32 [B, D] from uint8 [B, side, side, 3]."""
        try:
            inputs = {name: part.to(self.device) for name, part in self.processor(images).items()}
            return self.forward(**inputs).flatten(1).float().cpu().numpy()
        except torch.OutOfMemoryError:
            if len(images) == 1:
                raise
        return np.concatenate([self.features(half) for half in np.array_split(images, 2)])


def timm_side(checkpoint: Checkpoint, wanted: int) -> int:
    with torch.device("meta"):
        return _fit_timm(_timm_model(checkpoint, pretrained=False), wanted)


def load_backbone(
    checkpoint: Checkpoint, side: int, device: torch.device, dtype: torch.dtype | None = None
) -> Backbone:
    """Without a `dtype`, the fastest that the device has."""
    try:
        return _load(checkpoint, side, device, dtype)
    except Exception as error:
        raise Unusable(checkpoint.name, error) from error


def _load(
    checkpoint: Checkpoint, side: int, device: torch.device, wanted: torch.dtype | None
) -> Backbone:
    config, dtype = checkpoint.read(CONFIG), wanted or best_dtype(device)
    arithmetic = str(dtype).removeprefix("torch.")
    if "architecture" in config:
        model = _timm_model(checkpoint, pretrained=True)
        _fit_timm(model, side)
        forward = _autocast(model, lambda pixel_values: model(pixel_values), device, dtype)
        return Backbone(timm_processor(model, side), forward, side, device, arithmetic)

    def builder(width: int, inner_width: int, heads: int, epsilon: float) -> BlockBuilder:
        suits_int8 = not (wanted or width % WIDTH_MULTIPLE or inner_width % WIDTH_MULTIPLE)
        return BlockBuilder(
            heads, epsilon, device, dtype, int8_kernel(device) if suits_int8 else None
        )

    blocks = None
    if is_plain_dinov2(config) and (checkpoint.folder / WEIGHTS).exists():
        width, heads = config["hidden_size"], config["num_attention_heads"]
        blocks = builder(width, width * config.get("mlp_ratio", 4), heads, config["layer_norm_eps"])
        forward = Dinov2(config, load_file(checkpoint.folder / WEIGHTS), blocks)
    else:
        model, forward = families.build(checkpoint.folder, config["model_type"], side)
        if is_plain_siglip(config):
            sizes: Any = model.config
            widths = sizes.hidden_size, sizes.intermediate_size
            blocks = builder(*widths, sizes.num_attention_heads, sizes.layer_norm_eps)
        forward = (
            siglip_forward(model, blocks) if blocks else _autocast(model, forward, device, dtype)
        )
    arithmetic += " and int8" * bool(blocks and blocks.kernel)
    return Backbone(transformers_processor(checkpoint, side), forward, side, device, arithmetic)


def _autocast(
    model: nn.Module, forward: Forward, device: torch.device, dtype: torch.dtype
) -> Forward:
    model.eval().to(device)

    def cast(**inputs: Tensor) -> Tensor:
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            return forward(**inputs)

    return cast


def _timm_model(checkpoint: Checkpoint, pretrained: bool) -> Any:
    import timm

    return timm.create_model(f"local-dir:{checkpoint.folder}", pretrained, num_classes=0)


def _fit_timm(model: Any, wanted: int) -> int:
    """Make the model take about `wanted` pixels a side if it can, and say what it takes."""
    from timm.models import VisionTransformer

    if not model.pretrained_cfg.get("fixed_input_size"):
        return max(wanted, model.pretrained_cfg.get("min_input_size", (0,))[-1])
    if type(model) is not VisionTransformer or hasattr(model.patch_embed, "backbone"):
        return model.pretrained_cfg["input_size"][-1]
    patch = model.patch_embed.patch_size[0]
    side = max(1, round(wanted / patch)) * patch
    if not model.patch_embed.proj.weight.is_meta:
        model.set_input_size(img_size=(side, side))
    return side
