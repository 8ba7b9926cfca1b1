"""The name of the hardware that a figure was measured on."""

import platform
from pathlib import Path

import torch


def _processor() -> str:
    # platform.processor() is empty, or only the architecture, on Linux.
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else []:
        if line.startswith("model name"):
            return " ".join(line.partition(":")[2].split())
    return platform.processor() or platform.machine()


def describe_hardware(device: torch.device | str, threads: int | None = None) -> str:
    """Such as "NVIDIA H100 80GB HBM3" or "AMD EPYC (AVX512), 1 thread"."""
    device = torch.device(device)
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    threads = threads or torch.get_num_threads()
    vectors = torch.backends.cpu.get_cpu_capability()
    return f"{_processor()} ({vectors}), {threads} thread{'s' if threads > 1 else ''}"


def name_of(device: torch.device) -> str:
    if device.type == "cuda":
        return f"GPU {device.index} ({torch.cuda.get_device_name(device)})"
    return "Apple's GPU" if device.type == "mps" else "the CPU"
