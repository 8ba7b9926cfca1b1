"""The Hit-or-Miss head and the ghost loss as modules, for anyone's own model and loop."""

import warnings

from torch import Tensor, nn

from ghost.errors import GhostError
from ghost.kernels import ghost_loss, hom_distance
from ghost.kernels.loss.backends import check_backend
from ghost.kernels.loss.checks import check_reduction


class HitOrMiss(nn.Module):
    """A head that maps features [B, in_features] to a vector for each class, [B, num_classes, n].

    Args:
        in_features: The width of the features.
        num_classes: The number of classes, 2 or more.
        n: The length of each class's vector. Below 4, no class can reach the miss zone.
    """

    def __init__(self, in_features: int, num_classes: int, n: int = 16) -> None:
        super().__init__()
        if in_features < 1 or num_classes < 2 or n < 1:
            raise GhostError(
                "HitOrMiss needs at least 1 feature, 2 classes and n = 1, but got "
                f"in_features={in_features}, num_classes={num_classes}, n={n}"
            )
        if n < 4:
            warnings.warn(
                f"with n = {n} a distance is at most {n**0.5 / 2:.2f}, so no class can reach the "
                "miss zone, which starts at 0.9; use n >= 4",
                stacklevel=2,
            )
        self.num_classes, self.n = num_classes, n
        self.linear = nn.Linear(in_features, num_classes * n)
        self.norm = nn.BatchNorm1d(num_classes * n)

    def forward(self, features: Tensor) -> Tensor:
        return self.norm(self.linear(features)).unflatten(1, (self.num_classes, self.n))

    def distances(self, features: Tensor) -> Tensor:
        """Each class's distance to the centre, [B, num_classes]."""
        return hom_distance(self(features))

    def predict(self, features: Tensor) -> Tensor:
        """The nearest class, [B]. Call `eval()` first, as for any model with BatchNorm."""
        return hom_distance(self(features).detach()).argmin(1)


class GhostLoss(nn.Module):
    """`ghost_loss` as a module, which is called with `z` and `labels`.

    Args:
        ghost: Whether to spare a ghost class. A call may override it with a third argument.
        backend: auto, eager, cpu or triton.
        reduction: mean, sum or none.
        validate: As for `ghost_loss`.
    """

    def __init__(
        self,
        *,
        ghost: bool = True,
        backend: str = "auto",
        reduction: str = "mean",
        validate: bool = True,
    ) -> None:
        super().__init__()
        check_backend(backend)
        check_reduction(reduction)
        self.ghost, self.backend = ghost, backend
        self.reduction, self.validate = reduction, validate

    def forward(self, z: Tensor, labels: Tensor, ghost: bool | Tensor | None = None) -> Tensor:
        """`ghost`, a bool or a bool tensor [B], overrides the module's own for this call."""
        return ghost_loss(
            z,
            labels,
            ghost=self.ghost if ghost is None else ghost,
            backend=self.backend,
            reduction=self.reduction,
            validate=self.validate,
        )

    def extra_repr(self) -> str:
        return f"ghost={self.ghost}, backend={self.backend!r}, reduction={self.reduction!r}"
