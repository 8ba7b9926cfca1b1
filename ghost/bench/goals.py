"""A table of figures beside their goals, and the loss's rows of it. It needs only torch."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import torch

from ghost.bench.loss_paths import COPY, CPU, EAGER, LEAN, TRITON, contenders
from ghost.bench.loss_timing import DTYPES, Size, fresh_input, time_interleaved
from ghost.devices.hardware import describe_hardware
from ghost.files.atomic import write_text
from ghost.log import log

# A training step's size, at which the launches take all the time, and two at which an H100 works
# for longer than Python needs to launch the next call.
STEP_SIZE = Size(128, 10, torch.float32)
LARGE_SIZES = [
    Size(*shape, dtype) for shape in ((131_072, 100), (16_384, 1000)) for dtype in DTYPES
]
LOSS_GOALS = {"eager": ((EAGER, LEAN), 5), "a copy": ((COPY,), 0.8)}
SECONDS_A_SIZE = 3


class Measured(NamedTuple):
    what: str
    value: str
    goal: str = ""
    is_met: bool | None = None


def write_goals(path: Path, device: torch.device, figures: Iterable[Measured]) -> None:
    """Write a Markdown table again with each figure, so that a stopped run keeps what it has."""
    lines = [f"| {describe_hardware(device)} | Measured | Goal | Met |", "|---|---|---|---|"]
    for what, value, goal, is_met in figures:
        verdict = "" if is_met is None else "yes" if is_met else "**no**"
        lines.append(f"| {what} | {value} | {goal} | {verdict} |")
        write_text(path, "\n".join(lines) + "\n")
    log.info("\n".join(lines))


def time_fused_loss(out: Path, device: str, quick: bool) -> None:
    """Write kernel.md in `out`: the fused forward and backward pass against eager and a copy."""
    where, sizes = torch.device(device), [STEP_SIZE] if quick else [STEP_SIZE, *LARGE_SIZES]
    seconds = 0 if quick else SECONDS_A_SIZE
    figures = (figure for size in sizes for figure in _speed_ups(size, where, seconds))
    write_goals(out / "kernel.md", where, figures)


def _speed_ups(size: Size, device: torch.device, seconds: float) -> Iterator[Measured]:
    fused = TRITON if device.type == "cuda" else CPU
    entrants = [c for c in contenders(device) if c.name in (fused, EAGER, LEAN, COPY)]
    for entrant in entrants:
        entrant.step(*fresh_input(size, device))  # the first call builds the kernel
    times = {name: median(s) for name, s in time_interleaved(entrants, size, seconds).items()}
    what = f"{fused} at {size.batch:,} x {size.classes}, {DTYPES[size.dtype]}"
    yield Measured(what, f"{1e3 * times[fused]:.3f} ms")
    for rival, (names, goal) in LOSS_GOALS.items():
        ratio = min(times[name] for name in names) / times[fused]
        figure = Measured(f"Its speed against {rival}", f"{ratio:.2f}x")
        yield (
            figure._replace(goal=f"{goal}x", is_met=ratio >= goal)
            if size in LARGE_SIZES
            else figure
        )
