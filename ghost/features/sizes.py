"""The transformers families whose features we have checked, and the sizes that each can take."""

from typing import Any

from ghost.errors import GhostError
from ghost.files.csv_in import quoted

# These are pooled by their own classification model, less its last layer.
ANY_SIZE = (
    *("bit", "convnext", "convnextv2", "dinov2", "dinov2_with_registers", "mobilenet_v1"),
    *("mobilenet_v2", "mobilevit", "mobilevitv2", "poolformer", "regnet", "resnet", "segformer"),
)
RESAMPLED_POSITIONS = ("deit", "ijepa", "vit", "vit_msn")
OWN_SIZE = ("beit", "data2vec-vision", "efficientnet", "focalnet", "hiera", "swin", "swinv2")
# These were trained to give one vector an image, or have no classification model.
POOLED = (
    *("clip", "clip_vision_model", "dinov3_convnext", "dinov3_vit", "siglip"),
    *("siglip_vision_model", "siglip2", "siglip2_vision_model", "vit_mae"),
)
FAMILIES = (*ANY_SIZE, *RESAMPLED_POSITIONS, *OWN_SIZE, *POOLED)


def family_side(config: dict[str, Any], wanted: int) -> int:
    """The side nearest to `wanted` that the model can take."""
    family, vision = config.get("model_type"), config.get("vision_config") or config
    if family not in FAMILIES:
        raise GhostError(
            f"its family {family!r} is not one whose features we have checked; those are "
            f"{quoted(sorted(FAMILIES), len(FAMILIES))}, and all of timm"
        )
    if family in OWN_SIZE:
        size = vision.get("image_size", 224)
        return size if isinstance(size, int) else size[0]
    patch = vision.get("patch_size")
    step = patch if isinstance(patch, int) and patch > 4 else 32
    return max(1, round(wanted / step)) * step
