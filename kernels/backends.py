"""Which implementation serves a request."""

from types import ModuleType

import torch

from ghost.errors import GhostError
from ghost.kernels import cpu, reference

BACKENDS = ("auto", "eager", "cpu", "triton")


def check_backend(backend: str) -> None:
    if backend not in BACKENDS:
        raise GhostError(f"backend must be one of {', '.join(BACKENDS)}, not {backend!r}")


def resolve_backend(backend: str, device: torch.device | str) -> str:
    """The backend that `backend` stands for on `device`: eager, cpu or triton."""
    device = torch.device(device)
    check_backend(backend)
    if backend == "auto":
        return "cpu" if device.type == "cpu" else "eager"
    return backend


def implementation(backend: str, device: torch.device) -> ModuleType:
    return cpu if resolve_backend(backend, device) == "cpu" else reference
