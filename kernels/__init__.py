"""The loss (a reference, a CPU fast path, Triton, and the choice) and small networks' layers."""

from ghost.kernels.loss.backends import BACKENDS, resolve_backend
from ghost.kernels.loss.dispatch import ghost_loss, hom_distance, loss_and_gradient

__all__ = ["BACKENDS", "ghost_loss", "hom_distance", "loss_and_gradient", "resolve_backend"]
