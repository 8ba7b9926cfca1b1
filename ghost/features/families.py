"""How each family of transformers models is built and pooled."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ghost.errors import GhostError
from ghost.features.sizes import POOLED, RESAMPLED_POSITIONS
from ghost.files.csv_in import quoted

Forward = Callable[[Tensor], Tensor]

# Weights that a checkpoint may lack: those we remove, and norms, which start as plain scaling.
SPARE = ("classifier", "pooler.layernorm", "mask_token", "text_model", "logit_")


def build(folder: Path, family: str, side: int) -> tuple[nn.Module, Forward]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    has_head = family not in POOLED
    kind = transformers.AutoModelForImageClassification if has_head else transformers.AutoModel
    model, loading = kind.from_pretrained(
        folder,
        use_safetensors=True,
        trust_remote_code=False,
        dtype=torch.float32,
        output_loading_info=True,
    )
    # A weight that the checkpoint lacks would be random, and differ from job to job.
    lacking = [
        key
        for key in loading["missing_keys"]
        if not key.startswith("norm.") and not any(part in key for part in SPARE)
    ]
    if lacking:
        raise GhostError(f"its weights lack {quoted(sorted(lacking), 3)}")
    if has_head:
        for name in {"classifier", "cls_classifier", "distillation_classifier"} & set(dir(model)):
            setattr(model, name, nn.Identity())
        options = {"interpolate_pos_encoding": True} if family in RESAMPLED_POSITIONS else {}
        return model, lambda pixels: model(pixel_values=pixels, **options).logits

    model = getattr(model, "vision_model", model)
    if family == "vit_mae":
        return model, _unmasked(model, side)
    if family.startswith("siglip2"):
        return model, _by_patches(model, side)
    options = {} if family.startswith("dinov3") else {"interpolate_pos_encoding": True}
    return model, lambda pixels: model(pixel_values=pixels, **options).pooler_output


def _unmasked(model: Any, side: int) -> Forward:
    """A masked autoencoder hides most patches at random unless told otherwise."""
    model.config.mask_ratio, patches = 0.0, (side // model.config.patch_size) ** 2

    def forward(pixels: Tensor) -> Tensor:
        in_order = torch.arange(patches, device=pixels.device).expand(len(pixels), -1)
        output = model(pixel_values=pixels, noise=in_order, interpolate_pos_encoding=True)
        return output.last_hidden_state[:, 1:].mean(1)

    return forward


def _by_patches(model: Any, side: int) -> Forward:
    """SigLIP 2 takes its patches ready cut, each with its channels last."""
    patch = model.config.patch_size

    def forward(pixels: Tensor) -> Tensor:
        squares = pixels.unfold(2, patch, patch).unfold(3, patch, patch)
        patches = squares.permute(0, 2, 3, 4, 5, 1).flatten(3).flatten(1, 2)
        shapes = torch.full((len(pixels), 2), side // patch)
        return model(patches, patches.new_ones(patches.shape[:2]), shapes).pooler_output

    return forward
