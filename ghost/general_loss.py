"""A ghost for any loss that is a sum of per-class terms: the paper's Equation 3.

    loss = w[label] L1(y[label]) + the sum of w[k] L0(y[k]) over k other than label and ghost

`y` [B, K] is one prediction a class, and the ghost is the most significant class but the label.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ghost.errors import GhostError
from ghost.kernels.loss import reference
from ghost.kernels.loss.autograd import reduce
from ghost.kernels.loss.checks import (
    can_read,
    check_reduction,
    checked_labels,
    describe,
    ghost_for,
    is_float_tensor,
)

Term = Callable[[Tensor], Tensor]
Weights = Tensor | Sequence[float] | None

_SOFTMAX_LOSSES = (F.cross_entropy, F.nll_loss, nn.CrossEntropyLoss, nn.NLLLoss)
_SOFTMAX_REFUSAL = (
    "a ghost does nothing under softmax cross-entropy, or any loss with no term for the other "
    "classes: there is no term to spare; for ordinary logits use ghost.ghost_bce_loss"
)


def _term(name: str, function: Term, predictions: Tensor) -> Tensor:
    if not callable(function):
        raise GhostError(f"{name} must be a function, but is {describe(function)}")
    values = function(predictions)
    if not isinstance(values, Tensor) or values.shape != predictions.shape:
        raise GhostError(
            f"{name} must return one loss for each prediction, {list(predictions.shape)}, "
            f"but returned {describe(values)}"
        )
    return values


def _weights(
    class_weights: Tensor | Sequence[float], predictions: Tensor, validate: bool
) -> Tensor:
    weights = torch.as_tensor(class_weights, dtype=predictions.dtype)
    if weights.shape != predictions.shape[1:]:
        raise GhostError(
            f"class_weights must hold one number for each of the {predictions.shape[1]} classes, "
            f"but has shape {list(weights.shape)}"
        )
    if validate and can_read(weights) and not (weights.isfinite() & (weights >= 0)).all():
        raise GhostError("class_weights must be finite and not negative")
    return weights.to(predictions.device)


def general_ghost_loss(
    predictions: Tensor,
    labels: Tensor,
    label_loss: Term,
    other_loss: Term | None = None,
    *,
    significant: str = "high",
    class_weights: Weights = None,
    ghost: bool | Tensor = True,
    reduction: str = "mean",
    validate: bool = True,
) -> Tensor:
    """Give a ghost class to any loss that is a sum of per-class terms.

    Args:
        predictions: [B, K]: one number for each image and class.
        labels: [B]: integers from 0 to K - 1.
        label_loss: The term of the label's class, L1. It maps [B, K] predictions to [B, K] losses.
        other_loss: The same for the other classes, L0. A loss that has none is refused.
        significant: Which predictions speak for a class: "high" (logits) or "low" (distances).
        class_weights: [K]. They multiply each class's term, and do not sway the ghost's choice.
        ghost: As for `ghost_loss`.
        reduction: mean, sum or none.
        validate: As for `ghost_loss`.

    Returns:
        A scalar, or [B] with `reduction="none"`.
    """
    if other_loss is None or any(
        term in _SOFTMAX_LOSSES or isinstance(term, _SOFTMAX_LOSSES[2:])
        for term in (label_loss, other_loss)
    ):
        raise GhostError(_SOFTMAX_REFUSAL)
    if not is_float_tensor(predictions) or predictions.ndim != 2:
        raise GhostError(
            "predictions must be a floating-point tensor [images, classes], "
            f"but is {describe(predictions)}"
        )
    if significant not in ("high", "low"):
        raise GhostError(f"significant must be high or low, not {significant!r}")
    check_reduction(reduction)
    labels = checked_labels(predictions, labels, ghost, validate)

    y = predictions.to(reference.loss_dtype(predictions))
    column, known = reference.label_column(labels, y.shape[1])
    # Clamped, so that a class masked out by an infinite prediction still ranks before the label.
    remoteness = (y if significant == "low" else -y).detach().nan_to_num(nan=-torch.inf)
    is_other = reference.penalised(remoteness, column, ghost_for(y, ghost)).bool()
    is_label = torch.zeros_like(is_other).scatter(1, column, True)

    # A term such as -log(1 - y) can be infinite just where it does not count. Selecting, before
    # and after it, keeps that out of both the gradient and the loss.
    pulled = _term("label_loss", label_loss, torch.where(is_label, y, y.detach()))
    pushed = _term("other_loss", other_loss, torch.where(is_other, y, y.detach()))
    if y.requires_grad and not pushed.requires_grad:  # such as torch.zeros_like
        raise GhostError(f"other_loss does not depend on the predictions; {_SOFTMAX_REFUSAL}")
    terms = torch.where(is_label, pulled, torch.where(is_other, pushed, 0.0))
    if class_weights is not None:
        terms = terms * _weights(class_weights, y, validate)
    known = known.masked_fill(y.isnan().any(1), torch.nan)  # a NaN in the ghost must show too
    return reduce(terms.sum(1) * known, reduction)


def ghost_bce_loss(
    logits: Tensor,
    labels: Tensor,
    *,
    class_weights: Weights = None,
    ghost: bool | Tensor = True,
    reduction: str = "mean",
    validate: bool = True,
) -> Tensor:
    """Compute binary cross-entropy, summed over classes, and spare the highest other class.

    Args:
        logits: [B, K], before the sigmoid.
        labels: [B]: integers from 0 to K - 1.
        class_weights: As for `general_ghost_loss`.
        ghost: As for `ghost_loss`.
        reduction: mean, sum or none.
        validate: As for `ghost_loss`.

    Returns:
        A scalar, or [B] with `reduction="none"`.
    """
    return general_ghost_loss(
        logits,
        labels,
        lambda y: F.softplus(-y),
        F.softplus,
        class_weights=class_weights,
        ghost=ghost,
        reduction=reduction,
        validate=validate,
    )


def ghost_margin_loss(
    capsules: Tensor,
    labels: Tensor,
    *,
    margins: tuple[float, float] = (0.1, 0.9),
    other_weight: float = 0.5,
    class_weights: Weights = None,
    ghost: bool | Tensor = True,
    reduction: str = "mean",
    validate: bool = True,
) -> Tensor:
    """Compute the capsule margin loss, and spare the longest other capsule.

    Args:
        capsules: Squashed capsules [B, K, n], or their lengths [B, K].
        labels: [B]: integers from 0 to K - 1.
        margins: Other classes' lengths are pushed below the first, the label's above the second.
        other_weight: The weight of the other classes' terms.
        class_weights: As for `general_ghost_loss`.
        ghost: As for `ghost_loss`.
        reduction: mean, sum or none.
        validate: As for `ghost_loss`.

    Returns:
        A scalar, or [B] with `reduction="none"`.
    """
    if not is_float_tensor(capsules) or capsules.ndim not in (2, 3):
        raise GhostError(
            "capsules must be a floating-point tensor [images, classes, n] or [images, classes], "
            f"but is {describe(capsules)}"
        )
    low, high = margins
    if not low < high or not other_weight > 0:
        raise GhostError(
            "margins must be (low, high) and other_weight above 0, "
            f"but they are {margins} and {other_weight}"
        )
    lengths = capsules.to(reference.loss_dtype(capsules))
    return general_ghost_loss(
        torch.linalg.vector_norm(lengths, dim=2) if capsules.ndim == 3 else lengths,
        labels,
        lambda length: (high - length).relu().square(),
        lambda length: other_weight * (length - low).relu().square(),
        class_weights=class_weights,
        ghost=ghost,
        reduction=reduction,
        validate=validate,
    )
