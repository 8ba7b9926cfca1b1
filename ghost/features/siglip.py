"""SigLIP's image half with our own blocks, which on a CPU take a fraction of transformers' time."""

from typing import Any

import torch
from torch import Tensor, nn

from ghost.features.blocks import BlockBuilder
from ghost.features.families import Forward
from ghost.kernels.transformer import Affine, BlockWeights


def is_plain_siglip(config: dict[str, Any]) -> bool:
    activation = (config.get("vision_config") or config).get("hidden_act", "gelu")
    return config.get("model_type") == "siglip" and activation.startswith("gelu")


def siglip_forward(model: Any, builder: BlockBuilder) -> Forward:
    """From transformers' vision model, whose embedding and pooling are kept."""
    model.requires_grad_(False)
    blocks = builder.blocks(map(_block_weights, model.encoder.layers))
    embed = model.embeddings.to(builder.device, builder.dtype)
    # In bfloat16 on a CPU, the attention that pools would take longer than all the blocks.
    pool = nn.Sequential(model.post_layernorm, model.head).to(builder.device).eval()

    def forward(pixel_values: Tensor) -> Tensor:
        tokens = embed(pixel_values.to(builder.dtype), interpolate_pos_encoding=True)
        for block in blocks:
            tokens = block(tokens)
        return pool(tokens.float())

    return forward


def _block_weights(layer: Any) -> BlockWeights:
    def pair(*parts: nn.Linear) -> Affine:
        return Affine(torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts]))

    attention = layer.self_attn
    return BlockWeights(
        pair(layer.layer_norm1),
        pair(attention.q_proj, attention.k_proj, attention.v_proj),
        pair(attention.out_proj),
        pair(layer.layer_norm2),
        pair(layer.mlp.fc1),
        pair(layer.mlp.fc2),
    )
