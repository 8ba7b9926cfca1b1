"""Frozen backbones that turn images into features."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from ghost.errors import GhostError

SMALLEST_INPUT = 96
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Backbone:
    model: nn.Module
    side: int
    mean: tuple[float, ...]
    std: tuple[float, ...]

    @torch.no_grad()
    def features(self, images: np.ndarray, device: torch.device) -> np.ndarray:
        """float32 [B, D] from uint8 [B, side, side, 1 or 3]."""
        pixels = torch.tensor(images, device=device).permute(0, 3, 1, 2).expand(-1, 3, -1, -1)
        pixels = interpolate(pixels / 255, (self.side, self.side), mode="bicubic", antialias=True)
        mean, std = (
            pixels.new_tensor(values).view(1, -1, 1, 1) for values in (self.mean, self.std)
        )
        return self.model((pixels.clamp(0, 1) - mean) / std).flatten(1).float().cpu().numpy()


class _Pooled(nn.Module):
    """A transformers vision model, reduced to one vector an image."""

    def __init__(self, model: nn.Module, has_pooler: bool) -> None:
        super().__init__()
        self.model, self.has_pooler = model, has_pooler

    def forward(self, pixels: Tensor) -> Tensor:
        output = self.model(pixel_values=pixels, interpolate_pos_encoding=True)
        pooled = getattr(output, "pooler_output", None) if self.has_pooler else None
        return output.last_hidden_state[:, 0] if pooled is None else pooled


def load_backbone(name: str, stored_side: int) -> Backbone:
    """`name` is a timm model, a Hugging Face repository, or a local folder saved by either."""
    side = max(SMALLEST_INPUT, stored_side)
    folder = Path(name)
    if folder.is_absolute() and not any(folder.glob("*.safetensors")):
        raise GhostError(
            f"the backbone folder {name} has no .safetensors file; pickled weights are not loaded"
        )
    try:
        if folder.is_absolute() and '"pretrained_cfg"' in (folder / "config.json").read_text():
            return _from_timm(f"local-dir:{name}", side)
        if name.startswith("timm/") or "/" not in name:
            return _from_timm(name.removeprefix("timm/"), side)
        return _from_transformers(name, side)
    except Exception as error:  # each hub client and model family raises its own kinds
        reason = str(error).strip().splitlines()[0] if str(error).strip() else repr(error)
        raise GhostError(
            f"cannot load the backbone {name!r}: {reason} Check the name and the network, or pass "
            "a local folder, or `--backbone small`, which needs no download."
        ) from error


def _from_timm(name: str, side: int) -> Backbone:
    import timm

    model = timm.create_model(name, pretrained=True, num_classes=0).eval()
    config = timm.data.resolve_model_data_config(model)
    if getattr(model, "pretrained_cfg", {}).get("fixed_input_size"):
        side = config["input_size"][-1]
    return Backbone(model, side, config["mean"], config["std"])


def _from_transformers(name: str, side: int) -> Backbone:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, loading = transformers.AutoModel.from_pretrained(
        name,
        use_safetensors=True,
        trust_remote_code=False,
        dtype=torch.float32,
        output_loading_info=True,
    )
    model = getattr(model, "vision_model", model)
    if model.main_input_name != "pixel_values":
        raise GhostError("it is not an image model.")
    mean, std = IMAGENET
    if not Path(name).is_absolute() or (Path(name) / "preprocessor_config.json").exists():
        settings, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
        mean, std = settings.get("image_mean", mean), settings.get("image_std", std)
    patch = getattr(model.config, "patch_size", 1)
    # A pooler that the checkpoint lacks would be random, and differ from job to job.
    has_pooler = not any("pooler" in key for key in loading["missing_keys"])
    return Backbone(_Pooled(model, has_pooler).eval(), round(side / patch) * patch, mean, std)
