"""Compile the Triton kernels with no GPU and print what they use, as JSON lines.

Run as a script, without TRITON_INTERPRET: `python -P tests/kernel_compiler.py`.
"""

import json
import re
import subprocess
import tempfile

import torch
import triton
from ghost.kernels.triton_kernels import distance_kernel, loss_kernel
from ghost.kernels.triton_launch import distance_constants, loss_constants
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

NAMES = {torch.float32: "fp32", torch.bfloat16: "bf16", torch.float16: "fp16"}
NAMES[torch.float64] = "fp64"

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


def source(name, classes, n, dtype):
    """The kernel as its launcher specialises it for that pass."""
    values, results = f"*{NAMES[dtype]}", "*fp64" if dtype == torch.float64 else "*fp32"
    if name == "distance":
        kernel, constants = distance_kernel, distance_constants(n, dtype)
        types = {"z_ptr": values, "distances_ptr": results, "vectors": "i32"}
    else:
        kernel = loss_kernel
        constants = {"GHOST": True, "UPSTREAM_STRIDE": int(name == "per image")}
        constants |= loss_constants(classes, n, dtype)
        types = {"z_ptr": values, "labels_ptr": "*i64", "batch": "i32", "scale": "fp64"}
        types |= {
            "forward": {"losses_ptr": results, "gradient_ptr": values},
            "backward": {"upstream_ptr": results, "gradient_ptr": values},
            "loss only": {"losses_ptr": results},
            "per image": {
                "flags_ptr": "*u1",
                "upstream_ptr": results,
                "losses_ptr": results,
                "gradient_ptr": values,
            },
        }[name]
    names = kernel.arg_names
    aligned = [["tt.divisibility", 16]]  # as PyTorch's allocations are
    return ASTSource(
        kernel,
        signature={arg: types.get(arg, "constexpr") for arg in names},
        constexprs={arg: constants.get(arg) for arg in names if arg not in types},
        attrs={(i,): aligned for i, arg in enumerate(names) if types.get(arg, "").startswith("*")},
    )


def report(architecture, name, classes, n, dtype):
    target = GPUTarget("cuda", architecture, 32)
    compiled = triton.compile(source(name, classes, n, dtype), target=target)
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        cubin.write(compiled.asm["cubin"])
        cubin.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin.name]
        usage = dict(re.findall(r"(\w+):(\d+)", subprocess.check_output(command, text=True)))

    def widest(operation):
        found = re.findall(rf"{operation}\.global\S*?(?:\.v(\d))?\.b(\d+)", compiled.asm["ptx"])
        return max(int(count or 1) * int(bits) for count, bits in found)

    return {
        "architecture": architecture,
        "pass": name,
        "K": classes,
        "n": n,
        "dtype": NAMES[dtype],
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
