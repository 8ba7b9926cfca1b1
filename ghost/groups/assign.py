"""The likeliest labelling of a group whose items all have different labels."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from ghost.errors import GhostError

Setting = TypeVar("Setting")

_CHUNK_VALUES = 1 << 18  # keeps the margin's working arrays in cache


@dataclass(frozen=True, eq=False)
class Assignment:
    """NumPy arrays, or tensors on the input's device if that was a tensor.

    `labels` has a class position for each item. The rest have one float a group: `confidence` is
    the product of the chosen probabilities, and `log_confidence` its natural logarithm, which does
    not underflow.
    """

    labels: Any
    confidence: Any
    log_confidence: Any
    _find_margin: Callable[[], Any] = field(repr=False)

    @cached_property
    def margin(self) -> Any:
        """`log_confidence` less that of the second-best labelling, computed when first read.

        It is 0 for a tie, and infinite where no other labelling is possible.
        """
        return self._find_margin()


def assign_distinct(probabilities: Any, *, names: Sequence[object] | None = None) -> Assignment:
    """Give the items of each group different classes, with the greatest joint probability.

    Args:
        probabilities: [items, K] or [groups, items, K], in NumPy or torch. Zero rules out a class.
        names: What an error calls each group; else its position.

    Returns:
        An `Assignment`. Its `labels` has a class for each item. For each group it has `confidence`,
        the product of the chosen probabilities; `log_confidence`; and `margin`, which is how far
        that logarithm lies above the second-best labelling's.
    """
    values = _as_array(probabilities)
    batch = values if values.ndim == 3 else values[None]

    def refuse(group: int, fault: str) -> GhostError:
        if names is not None:
            return GhostError(f"group {names[group]!r} {fault}")
        return GhostError(f"group {group} {fault}" if values.ndim == 3 else f"the group {fault}")

    _check(batch, refuse)
    with np.errstate(divide="ignore"):
        cost = np.log(batch, dtype=np.float64)
    np.negative(cost, out=cost)
    labels = np.empty(cost.shape[:2], dtype=np.int64)
    try:
        for group, matrix in enumerate(cost):
            labels[group] = linear_sum_assignment(matrix)[1]
    except ValueError as error:
        fault = "has no labelling with distinct classes that avoids every zero probability"
        raise refuse(group, fault) from error
    log_confidence = 0.0 - np.take_along_axis(cost, labels[..., None], 2).sum(axis=(1, 2))

    def deliver(result: np.ndarray) -> Any:
        return _like(probabilities, result if values.ndim == 3 else result[0])

    return Assignment(
        deliver(labels.copy()),
        deliver(np.exp(log_confidence)),
        deliver(log_confidence),
        lambda: deliver(_margins(cost, labels)),
    )


def most_confident(candidates: Mapping[Setting, Any]) -> Setting:
    """Choose a setting with no labels: the one whose labellings are jointly the likeliest.

    Each setting maps to the probabilities that it gives for the same group or groups.
    """
    if len({tuple(np.shape(p)) for p in candidates.values()}) != 1:
        raise GhostError("give one or more settings, each with probabilities of the same shape")
    totals = {}
    for setting, probabilities in candidates.items():
        try:
            totals[setting] = float(assign_distinct(probabilities).log_confidence.sum())
        except GhostError as error:
            raise GhostError(f"with setting {setting!r}, {error}") from error
    return max(totals, key=totals.__getitem__)


def _is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")  # whoever has a tensor has imported it
    return torch is not None and isinstance(value, torch.Tensor)


def _as_array(probabilities: Any) -> np.ndarray:
    if _is_tensor(probabilities):
        probabilities = probabilities.detach().cpu().double()  # NumPy has no bfloat16
        return _as_array(probabilities.numpy())
    try:
        values = np.asarray(probabilities, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise GhostError(
            "probabilities must be an array of numbers; pass groups of different sizes one by one"
        ) from error
    if values.ndim not in (2, 3):
        raise GhostError(
            f"probabilities must be [items, classes] or [groups, items, classes], "
            f"not of shape {list(values.shape)}"
        )
    return values


def _like(original: Any, result: np.ndarray) -> Any:
    if not _is_tensor(original):
        return result
    tensor = sys.modules["torch"].as_tensor(result)
    if original.is_mps and tensor.is_floating_point():
        tensor = tensor.float()  # Apple's GPUs have no float64
    return tensor.to(original.device)


def _check(batch: np.ndarray, refuse: Callable[[int, str], GhostError]) -> None:
    groups, items, classes = batch.shape
    if groups and items > classes:
        raise refuse(0, f"has {items} items but there are only {classes} classes to give them")
    if batch.size and not (batch.min() >= 0 and batch.max() < np.inf):
        group, item, k = np.argwhere(~((batch >= 0) & (batch < np.inf)))[0]
        value = batch[group, item, k]
        hint = "; pass probabilities, not logits or their logarithms" if value < 0 else ""
        shown = "NaN" if np.isnan(value) else f"the {'negative ' * int(value < 0)}value {value:g}"
        raise refuse(int(group), f"has {shown} at item {item}, class {k}{hint}")


def _margins(cost: np.ndarray, labels: np.ndarray) -> np.ndarray:
    groups, items, classes = cost.shape
    margins = np.full(groups, np.inf)
    if items:
        step = max(1, _CHUNK_VALUES // (items * classes))
        for start in range(0, groups, step):
            part = slice(start, start + step)
            margins[part] = _cheapest_exchange(cost[part], labels[part])
    return margins


def _cheapest_exchange(cost: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The least that any change to the best labelling adds to its cost.

    The second best differs from the best by one ring of items, each taking the next one's class.
    An extra node stands for the unused classes, so that chains are rings too. Floyd-Warshall finds
    the cheapest ring in the time of one solution, where solving again would take one per item.
    """
    groups, items, _ = cost.shape
    extra = cost - np.take_along_axis(cost, labels[..., None], 2)
    taken = np.broadcast_to(labels[:, None, :], (groups, items, items))
    edges = np.zeros((groups, items + 1, items + 1))
    edges[:, :items, :items] = np.take_along_axis(extra, taken, 2)
    np.put_along_axis(extra, taken, np.inf, 2)
    edges[:, :items, items] = extra.min(axis=2)
    nodes = np.arange(items + 1)
    edges[:, nodes, nodes] = np.inf
    # Rounding can put a tie's ring just below zero, and going round it again amplifies that.
    with np.errstate(over="ignore", invalid="ignore"):
        for via in nodes:
            np.fmin(edges, edges[:, :, via, None] + edges[:, None, via, :], out=edges)
    return edges[:, nodes, nodes].min(axis=1).clip(min=0)
