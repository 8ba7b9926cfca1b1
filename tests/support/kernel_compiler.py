"""Compile the Triton kernels with no GPU and print what they use, as JSON lines.

Run as a script, without TRITON_INTERPRET: `python -P tests/support/kernel_compiler.py`.
"""

import json
import re
import subprocess
import tempfile
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from ghost.kernels.loss import triton_launch as launch
from ghost.kernels.loss.reference import loss_dtype
from ghost.kernels.loss.triton_kernels import distance_kernel, loss_kernel

CASES = [  # pass, K, n, dtype
    *(("forward", k, 16, t) for k in (10, 20_000) for t in (torch.float32, torch.bfloat16)),
    ("forward", 1000, 16, torch.float16),
    ("forward", 7, 5, torch.float32),
    ("forward", 3, 5000, torch.float64),
    ("backward", 10, 16, torch.bfloat16),
    ("per image", 100, 16, torch.float32),
    ("loss only", 20_000, 16, torch.float32),
    ("distance", 20_000, 16, torch.bfloat16),
]


class CompileOnly:
    """Stands in for a kernel, so that the real launcher specialises it but nothing runs."""

    def __init__(self, kernel, results):
        self.kernel, self.results = kernel, results

    def __getitem__(self, grid):
        return lambda *a, **k: self.results.append(self.kernel.warmup(*a, grid=grid, **k))


def compile_pass(architecture, name, classes, n, dtype):
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: architecture,  # Triton keeps its kernels by device
            get_current_stream=lambda device: 0,
            get_current_target=lambda: GPUTarget("cuda", architecture, 32),
        )
    )
    results = []
    launch.loss_kernel = CompileOnly(loss_kernel, results)
    launch.distance_kernel = CompileOnly(distance_kernel, results)
    z, labels = torch.empty(2, classes, n, dtype=dtype), torch.arange(2)
    upstream = torch.ones(2, dtype=loss_dtype(z))
    passes = {
        "forward": lambda: launch.loss_and_gradient(z, labels, True, 0.5),
        "backward": lambda: launch.apply_upstream(z, z, labels, True, 0.5, upstream[0]),
        "per image": lambda: launch.loss_and_gradient(z, labels, labels > 0, 0.5, upstream),
        "loss only": lambda: launch.loss(z, labels, True),
        "distance": lambda: launch.distance(z),
    }
    passes[name]()
    return results[0]


def report(architecture, name, classes, n, dtype):
    compiled = compile_pass(architecture, name, classes, n, dtype)
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        cubin.write(compiled.asm["cubin"])
        cubin.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin.name]
        usage = dict(re.findall(r"(\w+):(\d+)", subprocess.check_output(command, text=True)))

    def widest(operation):
        found = re.findall(rf"{operation}\.global\S*?(?:\.v(\d))?\.b(\d+)", compiled.asm["ptx"])
        return max(int(count or 1) * int(bits) for count, bits in found)

    return {
        "architecture": compiled.metadata.target.arch,
        "pass": name,
        "K": classes,
        "n": n,
        "dtype": str(dtype).removeprefix("torch."),
        "registers": int(usage["REG"]),
        "spilled_bytes": int(usage["STACK"]) + int(usage["LOCAL"]),
        "load_bits": widest("ld"),
        "store_bits": widest("st"),
        "narrow_offsets": len(re.findall(r"tt\.addptr .*, \S*i32>? ", compiled.asm["ttir"])),
    }


if __name__ == "__main__":
    for architecture in (80, 90):
        for case in CASES:
            print(json.dumps(report(architecture, *case)))
