"""Build a C kernel for this processor, which takes a fraction of a second.

It is built in each process and never cached, so there is nothing to go stale, to race for on a
shared disk, or to be loaded on a node with an older processor.
"""

import ctypes
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch

from ghost.kernels.reference import HIT, MISS, TINY

# Nothing here lets the compiler reorder sums or assume that there is no NaN.
_LOSS_FLAGS = "-fopenmp -ffp-contract=off -fno-math-errno -fno-trapping-math"


def _build(name: str, flags: list[str]) -> ctypes.CDLL | None:
    """None where `$CC` or cc cannot build it."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    source = Path(__file__).with_name(f"{name}.c")
    command = [*compiler, "-O3", "-march=native", *flags, "-shared", "-fPIC", str(source), "-lm"]
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            library = str(Path(folder, f"{name}.so"))
            subprocess.run([*command, "-o", library], check=True, capture_output=True)
            return ctypes.CDLL(library)
    except (OSError, subprocess.CalledProcessError):
        return None


@cache
def compiled_kernel(n: int, dtype: torch.dtype) -> Callable[..., None] | None:
    """The `run` of cpu_kernel.c, or None for other dtypes and without a compiler."""
    if dtype not in (torch.float32, torch.bfloat16):
        return None
    constants = {"N": n, "BF16": int(dtype == torch.bfloat16)}
    limits = {"HIT": HIT, "MISS": MISS, "TINY": TINY}
    flags = [
        *_LOSS_FLAGS.split(),
        *(f"-D{name}={value}" for name, value in constants.items()),
        *(f"-D{name}={value}f" for name, value in limits.items()),
    ]
    if not (library := _build("cpu_kernel", flags)):
        return None
    run = library.run
    run.argtypes = [*[ctypes.c_void_p] * 7, *[ctypes.c_int64] * 4, ctypes.c_bool, ctypes.c_float]
    run.restype = None
    return run


@cache
def compiled_product() -> Callable[..., None] | None:
    """The `accumulate` of convolution.c, or None without a compiler."""
    if not (library := _build("convolution", ["-ffp-contract=fast"])):
        return None
    library.accumulate.argtypes = [*[ctypes.c_void_p] * 7, *[ctypes.c_int64] * 3]
    library.accumulate.restype = None
    return library.accumulate
