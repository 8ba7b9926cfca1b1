"""Build a C kernel for this processor, which takes a fraction of a second.

It is built in each process and never cached, so there is nothing to go stale, to race for on a
shared disk, or to be loaded on a node with an older processor.
"""

import ctypes
import os
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Literal

import torch

_LAYER_FLAGS = "-O2 -fopenmp-simd -ffp-contract=fast -fno-math-errno -fno-trapping-math"

Arithmetic = Literal["float32", "bfloat16", "amx"]


def build_library(name: str, flags: list[str]) -> ctypes.CDLL | None:
    """None where `$CC` or cc cannot build it."""
    if sys.platform == "win32":  # its compilers need other flags, and lock a loaded library
        return None
    compiler = shlex.split(os.environ.get("CC") or "cc")
    source = Path(__file__).parent / f"{name}.c"
    command = [*compiler, "-O3", "-march=native", *flags, "-shared", "-fPIC", str(source), "-lm"]
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            library = str(Path(folder, f"{source.stem}.so"))
            subprocess.run([*command, "-o", library], check=True, capture_output=True)
            return ctypes.CDLL(library)
    except (OSError, subprocess.CalledProcessError):
        return None


def best_arithmetic() -> Arithmetic:
    if not torch.cpu._is_avx512_bf16_supported():
        return "float32"
    return "amx" if torch.cpu._init_amx() else "bfloat16"


def widest_vectors() -> list[str]:
    """Return the flags without which a compiler uses only half of an AVX-512 register."""
    return ["-mprefer-vector-width=512"] * (torch.backends.cpu.get_cpu_capability() == "AVX512")


def _product_flags(arithmetic: Arithmetic) -> list[str]:
    flags = [f"-DBF16={int(arithmetic != 'float32')}", f"-DAMX={int(arithmetic == 'amx')}"]
    return [*_LAYER_FLAGS.split(), *flags, *widest_vectors()]


@cache
def compiled_transformer(arithmetic: Arithmetic) -> ctypes.CDLL | None:
    """transformer.c, or None without a compiler or AVX2."""
    if library := build_library("transformer/transformer", _product_flags(arithmetic)):
        pointer, whole = [ctypes.c_void_p], [ctypes.c_int64]
        library.apply.argtypes = 3 * pointer + whole
        library.attend.argtypes = 2 * pointer + 3 * whole
        library.apply.restype = library.attend.restype = ctypes.c_bool
    return library


@cache
def compiled_layers(arithmetic: Arithmetic) -> ctypes.CDLL | None:
    """layers.c, or None without a compiler."""
    if library := build_library("layers/layers", _product_flags(arithmetic)):
        pointer, whole, real = [ctypes.c_void_p], [ctypes.c_int64], [ctypes.c_float]
        library.normalise.argtypes = 2 * pointer + 3 * whole + real
        library.normalise_backward.argtypes = 6 * pointer + 2 * whole
        library.turn.argtypes = 4 * pointer + 2 * whole
        library.adam.argtypes = 4 * pointer + whole + 4 * real
    return library
