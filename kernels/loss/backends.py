"""Which implementation serves a request.

A backend is a module with `distance`, `loss` and `loss_and_gradient`, as in `reference`. The fast
ones add `apply_upstream`, for their backward pass.
"""

from functools import cache
from importlib import import_module
from types import ModuleType

import torch

from ghost.errors import GhostError
from ghost.kernels.loss import cpu, reference
from ghost.kernels.loss.self_check import compare_with_reference
from ghost.log import log

BACKENDS = ("auto", "eager", "cpu", "triton")

_checked: dict[torch.device, str] = {}  # what `auto` has come to mean on each GPU


def check_backend(backend: str) -> None:
    if backend not in BACKENDS:
        raise GhostError(f"backend must be one of {', '.join(BACKENDS)}, not {backend!r}")


@cache
def _triton() -> ModuleType:
    try:
        return import_module("ghost.kernels.loss.triton_launch")
    except ImportError as error:
        raise GhostError(f"the triton backend needs the triton package ({error})") from error


def _warn_of_fallback(reason: str) -> None:
    log.warning(f"the loss runs in plain PyTorch, which is slower: {reason}")


def _auto_on_gpu(device: torch.device) -> str:
    if device.index is None:
        device = torch.device("cuda", torch.cuda.current_device())
    if device not in _checked:
        # The check reads results on the host, which neither tracing nor capture allows.
        if torch.compiler.is_compiling():
            return "eager"
        if torch.cuda.is_current_stream_capturing():
            _warn_of_fallback("call it once before capturing a CUDA graph, to check its kernel")
            return "eager"
        try:
            compare_with_reference(_triton(), device)
            _checked[device] = "triton"
        except Exception as error:  # no triton, no C compiler, an old GPU, or a wrong result
            cause = " ".join(str(error).split())[:300]
            _warn_of_fallback(f"the Triton kernel failed its check on {device} ({cause})")
            _checked[device] = "eager"
    return _checked[device]


def resolve_backend(backend: str, device: torch.device | str) -> str:
    """The backend that really runs when `backend` is asked for on `device`: eager, cpu or triton.

    The first time `auto` meets a GPU, this checks the Triton kernel there against the reference.
    """
    check_backend(backend)
    if isinstance(device, str):
        device = torch.device(device)
    kind = device.type
    if backend == "auto":
        return "cpu" if kind == "cpu" else _auto_on_gpu(device) if kind == "cuda" else "eager"
    if backend == "cpu" and kind != "cpu":
        raise GhostError(f"the cpu backend cannot run on {device}; use backend='auto'")
    if backend == "triton" and not (_triton().INTERPRETED or kind == "cuda"):
        raise GhostError(
            f"the triton backend needs a CUDA device, not {device}; use backend='auto'"
        )
    return backend


def implementation(backend: str, device: torch.device) -> ModuleType:
    name = resolve_backend(backend, device)
    return cpu if name == "cpu" else _triton() if name == "triton" else reference
