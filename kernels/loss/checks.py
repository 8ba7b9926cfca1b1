"""What the losses ask of their arguments."""

import torch
from torch import Tensor

from ghost.errors import GhostError

REDUCTIONS = ("mean", "sum", "none")
_FLOATS = (torch.float32, torch.bfloat16, torch.float16, torch.float64)
_INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)


def describe(value: object) -> str:
    if isinstance(value, Tensor):
        return f"a {value.dtype} tensor of shape {list(value.shape)}"
    return f"a value of type {type(value).__name__}"


def is_float_tensor(value: object) -> bool:
    return isinstance(value, Tensor) and value.dtype in _FLOATS


def can_read(values: Tensor) -> bool:
    """Whether a look at `values` would neither stall a GPU nor break a graph."""
    return values.is_cpu and not torch.compiler.is_compiling()


def check_vectors(z: Tensor) -> None:
    if not is_float_tensor(z) or z.ndim != 3 or z.shape[1] == 0 or z.shape[2] == 0:
        raise GhostError(
            f"z must be a floating-point tensor [images, classes, n], such as HitOrMiss returns, "
            f"but is {describe(z)}; for ordinary logits use ghost.ghost_bce_loss"
        )


def check_reduction(reduction: str) -> None:
    if reduction not in REDUCTIONS:
        raise GhostError(f"reduction must be one of {', '.join(REDUCTIONS)}, not {reduction!r}")


def ghost_for(outputs: Tensor, ghost: bool | Tensor) -> bool | Tensor:
    """With two classes there is none: sparing the only other class would push nothing away."""
    return False if ghost is True and outputs.shape[1] == 2 else ghost


def checked_labels(outputs: Tensor, labels: Tensor, ghost: bool | Tensor, validate: bool) -> Tensor:
    """`labels` as int64, once they and `ghost` are seen to fit `outputs` [B, K, ...]."""
    batch, classes = outputs.shape[:2]
    if classes < 2:
        raise GhostError(f"the loss needs at least 2 classes, but the outputs have {classes}")
    if not isinstance(labels, Tensor) or labels.dtype not in _INTEGERS or labels.shape != (batch,):
        raise GhostError(
            f"labels must be an integer tensor of shape [{batch}], one class index an image, "
            f"but is {describe(labels)}"
        )
    if labels.device != outputs.device:
        raise GhostError(f"labels are on {labels.device}, but the outputs on {outputs.device}")
    if not isinstance(ghost, bool):
        if not isinstance(ghost, Tensor) or ghost.dtype != torch.bool or ghost.shape != (batch,):
            raise GhostError(
                f"ghost must be True, False or a bool tensor of shape [{batch}], "
                f"but is {describe(ghost)}"
            )
        if ghost.device != outputs.device:
            raise GhostError(f"ghost is on {ghost.device}, but the outputs on {outputs.device}")
    labels = labels.long()
    if validate and can_read(labels) and batch:  # elsewhere a bad label gives NaN
        _check_range(labels, classes)
    return labels


def _check_range(labels: Tensor, classes: int) -> None:
    low, high = labels.aminmax()
    if low.item() < 0 or high.item() >= classes:
        image = int(((labels < 0) | (labels >= classes)).nonzero()[0])
        raise GhostError(
            f"label {int(labels[image])} (image {image} of the batch) is out of range: "
            f"with {classes} classes, labels run from 0 to {classes - 1}"
        )
