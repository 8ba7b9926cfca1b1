"""The cheapest arithmetic in which a device still gives the same features."""

import ctypes

import torch

from ghost.kernels.build import compiled_transformer


def best_dtype(device: torch.device) -> torch.dtype:
    """Only what the hardware has: emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        major = torch.cuda.get_device_capability(device)[0]
        return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
    has_bf16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if has_bf16 else torch.float32


def has_onednn(device: torch.device) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


def int8_kernel(device: torch.device) -> ctypes.CDLL | None:
    """None where it cannot run, and with AMX, whose products in bfloat16 it does not use."""
    if not has_onednn(device) or torch.cpu._is_amx_tile_supported():
        return None
    return compiled_transformer("bfloat16" if best_dtype(device) == torch.bfloat16 else "float32")
