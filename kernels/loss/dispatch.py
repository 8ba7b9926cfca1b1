"""The public functions: check the arguments, then hand them to a backend."""

import torch
from torch import Tensor

from ghost.kernels.loss import ops, reference
from ghost.kernels.loss.autograd import FusedLoss, reduce
from ghost.kernels.loss.backends import implementation
from ghost.kernels.loss.checks import check_reduction, check_vectors, checked_labels, ghost_for

_PLAIN = (Tensor, torch.nn.Parameter)  # a subclass, such as a fake tensor, may hold no data


def _needs_gradient(z: Tensor) -> bool:
    return z.requires_grad and torch.is_grad_enabled()


def _is_traced(z: Tensor) -> bool:
    """Whether something records the operations on `z`, and so must be shown a custom op."""
    return torch.compiler.is_compiling() or torch.jit.is_tracing() or type(z) not in _PLAIN


def ghost_loss(
    z: Tensor,
    labels: Tensor,
    *,
    ghost: bool | Tensor = True,
    backend: str = "auto",
    reduction: str = "mean",
    validate: bool = True,
) -> Tensor:
    """Compute the Hit-or-Miss loss, which spares each image's nearest other class, its ghost.

    Args:
        z: [B, K, n]: a vector for each image and class, before the sigmoid, as `HitOrMiss` gives.
        labels: [B]: integers from 0 to K - 1.
        ghost: Whether to spare a ghost class, or a bool tensor [B] to choose image by image. With
            two classes, True spares nothing.
        backend: auto, eager, cpu or triton.
        reduction: mean, sum or none.
        validate: Whether to check the labels' range. On a GPU and under torch.compile it is never
            checked, and an image whose label is out of range has a loss of NaN.

    Returns:
        A scalar, or [B] with `reduction="none"`. It is float32, or float64 for float64 input.

    Raises:
        GhostError: If a shape or an option is wrong, or a checked label is out of range.
    """
    check_vectors(z)
    check_reduction(reduction)
    labels, ghost = checked_labels(z, labels, ghost, validate), ghost_for(z, ghost)
    if backend != "eager" and _is_traced(z):
        return reduce(ops.loss(z, labels, *ops.split_ghost(ghost), backend), reduction)
    if backend == "eager" or (code := implementation(backend, z.device)) is reference:
        return reduce(reference.loss(z, labels, ghost), reduction)
    if _needs_gradient(z):
        return FusedLoss.apply(z, labels, ghost, reduction, code)
    return reduce(code.loss(z.detach(), labels, ghost), reduction)


def hom_distance(z: Tensor, *, backend: str = "auto") -> Tensor:
    """Compute each class's distance to the centre. The nearest class is the prediction.

    Args:
        z: [B, K, n], as for `ghost_loss`.
        backend: auto, eager, cpu or triton. Where a gradient is needed, eager computes it.

    Returns:
        [B, K], from 0 to sqrt(n) / 2.
    """
    check_vectors(z)
    if backend == "eager":
        return reference.distance(z)
    if _is_traced(z):
        return reference.distance(z) if _needs_gradient(z) else ops.distance(z, backend)
    code = implementation(backend, z.device)
    return reference.distance(z) if _needs_gradient(z) else code.distance(z.detach())


def loss_and_gradient(
    z: Tensor,
    labels: Tensor,
    *,
    ghost: bool | Tensor = True,
    scale: float = 1.0,
    backend: str = "auto",
) -> tuple[Tensor, Tensor]:
    """Each image's loss [B], and `scale` times its gradient [B, K, n] in the dtype of `z`.

    For hand-written training steps: no autograd and no checks. `labels` must be int64.
    """
    if z.requires_grad:
        z = z.detach()
    ghost = ghost_for(z, ghost)
    if _is_traced(z):
        return ops.loss_and_gradient(z, labels, *ops.split_ghost(ghost), scale, None, backend)
    return implementation(backend, z.device).loss_and_gradient(z, labels, ghost, scale)
