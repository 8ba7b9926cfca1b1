"""How each family of transformers models is built and pooled."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ghost.errors import GhostError
from ghost.features.sizes import POOLED, RESAMPLED_POSITIONS
from ghost.files.csv_in import quoted

Forward = Callable[..., Tensor]  # takes what the backbone's processor gives, by keyword

# Weights that a checkpoint may lack: those we remove, and norms, which start as plain scaling.
SPARE = ("classifier", "pooler.layernorm", "mask_token", "text_model", "logit_")


def build(folder: Path, family: str, side: int) -> tuple[nn.Module, Forward]:
    """The model saved in `folder`, and a function that gives its one vector for each image."""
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
        return model, lambda pixel_values: model(pixel_values=pixel_values, **options).logits

    model = getattr(model, "vision_model", model)
    if family == "vit_mae":
        return model, _unmasked(model, side)
    if family.startswith("siglip2"):
        return model, _by_patches(model)
    options = {} if family.startswith("dinov3") else {"interpolate_pos_encoding": True}
    return model, lambda pixel_values: model(pixel_values=pixel_values, **options).pooler_output


def _unmasked(model: Any, side: int) -> Forward:
    """A masked autoencoder hides most patches at random unless told otherwise."""
    model.config.mask_ratio, patches = 0.0, (side // model.config.patch_size) ** 2

    def forward(pixel_values: Tensor) -> Tensor:
        in_order = torch.arange(patches, device=pixel_values.device).expand(len(pixel_values), -1)
        output = model(pixel_values=pixel_values, noise=in_order, interpolate_pos_encoding=True)
        return output.last_hidden_state[:, 1:].mean(1)

    return forward


def _by_patches(model: Any) -> Forward:
    """SigLIP 2 takes its patches ready cut."""

    def forward(
        pixel_values: Tensor, pixel_attention_mask: Tensor, spatial_shapes: Tensor
    ) -> Tensor:
        return model(pixel_values, pixel_attention_mask, spatial_shapes).pooler_output

    return forward
