"""Each backbone's own preprocessing, from transformers' image processor or timm's transform.

Pictures arrive whole and at the backbone's side, since an audit must see their edges too. So
resizing and cropping are switched off, and all else is the processor's: scale, mean, deviation,
the order of the channels and the cutting into patches.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ghost.features.checkpoint import CONFIG, PROCESSORS, Checkpoint
from ghost.log import log

Inputs = Mapping[str, Tensor]  # a model's keyword arguments
Processor = Callable[[np.ndarray], Inputs]  # takes uint8 [B, side, side, 3]

IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
DINOV2_PROCESSOR = {  # as published, to the last key
    "image_processor_type": "BitImageProcessor",
    "image_mean": IMAGENET[0],
    "image_std": IMAGENET[1],
    "rescale_factor": 1 / 255,
    "resample": 3,
    "size": {"shortest_edge": 256},
    "crop_size": {"height": 224, "width": 224},
} | {
    f"do_{step}": True for step in ("center_crop", "convert_rgb", "normalize", "rescale", "resize")
}
ONE_PROCESSOR = {  # families whose checkpoints use their processor's defaults
    "clip": "CLIPImageProcessor",
    "siglip2": "Siglip2ImageProcessor",
    "siglip": "SiglipImageProcessor",
    "mobilevit": "MobileViTImageProcessor",
}


def timm_processor(model: Any, side: int) -> Processor:
    """The transform that timm evaluates this model with."""
    from timm.data import create_transform, resolve_model_data_config

    whole = {"input_size": (3, side, side), "crop_pct": 1.0}
    transform: Any = create_transform(**resolve_model_data_config(model) | whole)
    return lambda images: {
        "pixel_values": torch.stack([transform(Image.fromarray(image)) for image in images])
    }


def transformers_processor(checkpoint: Checkpoint, side: int) -> Processor:
    """What `AutoImageProcessor` loads from the checkpoint."""
    config, saved = checkpoint.read(CONFIG), [*filter(None, map(checkpoint.read, PROCESSORS))]
    family = config["model_type"]
    # The default backbone is spared the seconds that importing transformers takes.
    if family == "dinov2" and saved in ([], [DINOV2_PROCESSOR]):
        return _imagenet_scaled

    import transformers

    if saved:
        load = transformers.AutoImageProcessor.from_pretrained
        processor = load(checkpoint.folder, trust_remote_code=False)
    elif kind := next((kind for name, kind in ONE_PROCESSOR.items() if name in family), None):
        processor = getattr(transformers, kind)()
    else:
        log.warning(
            f"{checkpoint.name} was saved without its image processor, so pixels are scaled as "
            "for ImageNet; save the processor into that folder if the model expects otherwise"
        )
        return _imagenet_scaled
    options: dict[str, Any] = {"do_resize": False, "do_center_crop": False}
    if family.startswith("siglip2"):  # its processor cuts the patches, and pads to a fixed number
        patch = (config.get("vision_config") or config).get("patch_size", 16)
        options |= {"patch_size": patch, "max_num_patches": (side // patch) ** 2}
    return lambda images: processor(
        torch.from_numpy(images).permute(0, 3, 1, 2),
        input_data_format="channels_first",
        return_tensors="pt",
        **options,
    )


def _imagenet_scaled(images: np.ndarray) -> Inputs:
    # Whole lines at a time: along an axis of three, each step takes many times as long.
    mean, deviation = (torch.tensor(values).repeat(images.shape[2]) for values in IMAGENET)
    lines = torch.from_numpy(images).flatten(2).float().div_(255).sub_(mean).div_(deviation)
    return {"pixel_values": lines.view(images.shape).permute(0, 3, 1, 2)}
