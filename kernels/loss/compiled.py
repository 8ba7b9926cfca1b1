"""The C kernel of the loss, built for one vector size and type."""

import ctypes
import sys
import warnings
from collections.abc import Callable
from functools import cache

import torch

from ghost.kernels.build import build_library, widest_vectors
from ghost.kernels.loss.reference import HIT, MISS, TINY

# Nothing here lets the compiler reorder sums or assume that there is no NaN.
_LOSS_FLAGS = "-ffp-contract=off -fno-math-errno -fno-trapping-math"


@cache
def compiled_kernel(n: int, dtype: torch.dtype) -> Callable[..., float] | None:
    """The `run` of cpu_kernel.c, or None for other dtypes and without a compiler."""
    if dtype not in (torch.float32, torch.bfloat16):
        return None
    constants = {"N": n, "BF16": int(dtype == torch.bfloat16)}
    limits = {"HIT": HIT, "MISS": MISS, "TINY": TINY}
    flags = [
        *_LOSS_FLAGS.split(),
        *widest_vectors(),
        *(f"-D{name}={value}" for name, value in constants.items()),
        *(f"-D{name}={value}f" for name, value in limits.items()),
    ]
    # On macOS, PyTorch's own OpenMP aborts the process if a second one is loaded.
    library = (
        None if sys.platform == "darwin" else build_library("loss/cpu_kernel", ["-fopenmp", *flags])
    )
    if not library:
        if not (library := build_library("loss/cpu_kernel", ["-fopenmp-simd", *flags])):
            return None
        if torch.get_num_threads() > 1:
            warnings.warn(
                "the loss's C kernel has no OpenMP here, so it uses one core", stacklevel=1
            )
    run = library.run
    run.argtypes = [*[ctypes.c_void_p] * 6, *[ctypes.c_int64] * 3, ctypes.c_bool, ctypes.c_float]
    run.restype = ctypes.c_double
    return run
