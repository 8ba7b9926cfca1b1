"""The loss benchmark: which sizes it takes, what it leaves out, and the table it writes."""

from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import torch

from ghost.bench.loss_paths import (
    COMPILED,
    COPY,
    CPU,
    EAGER,
    LEAN,
    LEAN_COMPILED,
    TRITON,
    Contender,
    contenders,
)
from ghost.bench.loss_plot import plot_loss_benchmark
from ghost.bench.loss_timing import DTYPES, Size, fresh_input, peak_bytes, time_interleaved
from ghost.devices.choice import choose_device
from ghost.devices.hardware import describe_hardware
from ghost.files.arrow import write_arrow
from ghost.files.csv_out import write_csv
from ghost.kernels import resolve_backend
from ghost.kernels.loss.backends import implementation
from ghost.kernels.loss.compiled import compiled_kernel
from ghost.log import log

# The ends of the range first, in case time runs out.
SIZES = [Size(*size) for size in product((128, 2560, 65_536, 16_384), (10, 100, 1000), DTYPES)]
QUICK_SIZES = [Size(*size) for size in product((128, 512), (10,), DTYPES)]

BYTES_AN_ELEMENT = 32  # eager's peak and two rounds' inputs, with room to spare
# The largest z that the CPU takes: when it is the subject, and when it is shown beside a GPU.
CPU_ELEMENTS = {"cpu": 2**27, "cuda": 2**23}
MAX_SECONDS = {"cpu": 420.0, "cuda": 150.0}
SECONDS_A_SIZE = {"cpu": 4.0, "cuda": 1.0}

SCHEMA = pa.schema(
    dict.fromkeys(("hardware", "implementation", "dtype"), pa.string())
    | dict.fromkeys(("batch", "classes", "n", "rounds"), pa.int64())
    | dict.fromkeys(("median_ms", "q1_ms", "q3_ms", "peak_mib"), pa.float64())
    | dict.fromkeys(("vs_eager", "vs_compile", "vs_copy"), pa.float64())
    | {"left_out": pa.string()}
)


def _memory(device: torch.device) -> int:
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(device)[0]
    return psutil.virtual_memory().total // 2


def _obstacle(contender: Contender, size: Size, device: torch.device, quick: bool) -> str | None:
    """Why `contender` cannot be timed at `size`, if it cannot. Otherwise it is now warm."""
    if size.elements * BYTES_AN_ELEMENT > _memory(contender.device):
        return "too large for the memory"
    if contender.device.type == "cpu" and size.elements > CPU_ELEMENTS[device.type]:
        return "too slow on a CPU"
    if contender.name == TRITON:
        if resolve_backend("auto", device) != "triton":
            return "the kernel failed its check"
        if implementation("triton", device).INTERPRETED:
            return "TRITON_INTERPRET is set"
    if contender.name in (COMPILED, LEAN_COMPILED) and quick:
        return "a quick run compiles nothing"
    try:
        contender.step(*fresh_input(size, contender.device))
    except torch._dynamo.exc.BackendCompilerFailed as error:  # as with no C++ compiler
        return f"it failed to compile ({type(error.inner_exception).__name__})"
    return None


def measure(
    size: Size, device: torch.device, quick: bool, late: bool = False
) -> list[dict[str, Any]]:
    entrants = contenders(device)
    rows: dict[str, dict[str, Any]] = {
        entrant.name: {
            "hardware": describe_hardware(entrant.device),
            "implementation": entrant.name,
            **size._asdict(),
            "dtype": DTYPES[size.dtype],
            "left_out": "time ran out" if late else _obstacle(entrant, size, device, quick),
        }
        for entrant in entrants
    }
    ready = [entrant for entrant in entrants if not rows[entrant.name]["left_out"]]
    samples = time_interleaved(ready, size, 0 if quick else SECONDS_A_SIZE[device.type])
    medians = {name: float(np.median(seconds)) for name, seconds in samples.items()}
    baselines = {
        "vs_eager": (EAGER, LEAN),
        "vs_compile": (COMPILED, LEAN_COMPILED),
        "vs_copy": (COPY,),
    }
    inputs = {where: fresh_input(size, where) for where in {entrant.device for entrant in ready}}
    for entrant in ready:
        row, seconds = rows[entrant.name], samples[entrant.name]
        row["q1_ms"], row["median_ms"], row["q3_ms"] = 1e3 * np.percentile(seconds, (25, 50, 75))
        row["rounds"] = len(seconds)
        row["peak_mib"] = peak_bytes(entrant, inputs[entrant.device]) / 2**20
        for column, names in baselines.items():
            if entrant.device == device and names[0] in medians:
                row[column] = (
                    min(medians.get(name, np.inf) for name in names) / medians[entrant.name]
                )
    return list(rows.values())


def _progress_line(row: dict[str, Any]) -> str:
    start = f"{row['batch']:>6,} x {row['classes']:>5,} {row['dtype']}  {row['implementation']}"
    if row["left_out"]:
        return f"{start} left out: {row['left_out']}"
    names = {"vs_eager": "eager", "vs_compile": COMPILED, "vs_copy": "a copy"}
    ratios = ", ".join(f"{row[key]:.2f}x {name}" for key, name in names.items() if key in row)
    return f"{start} {row['median_ms']:9.3f} ms, {row['peak_mib']:7.1f} MiB; speed {ratios}"


def _omissions(rows: list[dict[str, Any]], device: torch.device) -> list[str]:
    notes = [] if device.type == "cuda" else ["Triton was not timed: this run used no GPU."]
    if not compiled_kernel(rows[0]["n"], torch.float32):
        notes.append("The CPU fast path ran without its C kernel, which could not be built here.")
    for reason in dict.fromkeys(row["left_out"] for row in rows if row["left_out"]):
        hit = [row for row in rows if row["left_out"] == reason]
        names = {row["implementation"] for row in hit}
        sizes = dict.fromkeys(f"{row['batch']:,} x {row['classes']:,}" for row in hit)
        subject = f"{names.pop()} at " if len(names) == 1 else ""
        notes.append(f"Left out, {reason}: {subject}{'; '.join(sizes)}.")
    return notes


def run_loss_benchmark(
    out: Path, *, device: str = "auto", quick: bool = False, max_seconds: float | None = None
) -> pa.Table:
    """Write loss.arrow, loss.csv and loss.png in `out`. No size is begun after `max_seconds`."""
    where = choose_device(device)
    out.mkdir(parents=True, exist_ok=True)  # fail now, not after minutes of timing
    limit = MAX_SECONDS[where.type] if max_seconds is None else max_seconds
    hardware, subject = describe_hardware(where), TRITON if where.type == "cuda" else CPU
    log.info(f"Forward and backward pass of the loss, batch x classes, on {hardware}")
    rows: list[dict[str, Any]] = []
    deadline = perf_counter() + limit
    for size in QUICK_SIZES if quick else SIZES:
        measured = measure(size, where, quick, late=bool(rows) and perf_counter() > deadline)
        line = _progress_line(next(row for row in measured if row["implementation"] == subject))
        log.info(line)
        rows += measured

    rows.sort(key=lambda row: (row["classes"], row["batch"]))
    table, notes = pa.Table.from_pylist(rows, SCHEMA), _omissions(rows, where)
    settings = {"device": where.type, "quick": quick, "max_seconds": limit}
    write_arrow(
        out / "loss.arrow", table, classes=[], settings=settings, hardware=hardware, notes=notes
    )
    write_csv(out / "loss.csv", table)
    plot_loss_benchmark(out / "loss.png", table, hardware, notes)
    log.info("\n".join([*notes, f"Wrote loss.arrow, loss.csv and loss.png in {out}"]))
    return table
