"""Build the C kernel for this processor, which takes a fraction of a second.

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

SOURCE = Path(__file__).with_name("cpu_kernel.c")
# Nothing here lets the compiler reorder sums or assume that there is no NaN.
_FLAGS = "-O3 -march=native -fopenmp -ffp-contract=off -fno-math-errno -fno-trapping-math"


@cache
def compiled_kernel(n: int, dtype: torch.dtype) -> Callable[..., None] | None:
    """The `run` of cpu_kernel.c, or None for other dtypes and where `$CC` or cc cannot build it."""
    if dtype not in (torch.float32, torch.bfloat16):
        return None
    constants = {"N": n, "BF16": int(dtype == torch.bfloat16)}
    limits = {"HIT": HIT, "MISS": MISS, "TINY": TINY}
    command = [
        *shlex.split(os.environ.get("CC") or "cc"),
        *_FLAGS.split(),
        *(f"-D{name}={value}" for name, value in constants.items()),
        *(f"-D{name}={value}f" for name, value in limits.items()),
        *("-shared", "-fPIC", str(SOURCE), "-lm", "-o"),
    ]
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            library = str(Path(folder, "cpu_kernel.so"))
            subprocess.run([*command, library], check=True, capture_output=True)
            run = ctypes.CDLL(library).run
    except (OSError, subprocess.CalledProcessError):
        return None
    run.argtypes = [*[ctypes.c_void_p] * 7, *[ctypes.c_int64] * 4, ctypes.c_bool, ctypes.c_float]
    run.restype = None
    return run
