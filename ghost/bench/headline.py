"""The few figures that matter most on a GPU, each saved as soon as it is known."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import torch

from ghost import steps
from ghost.api.audit import audit
from ghost.api.embed import embed
from ghost.bench.loss import DTYPES, QUICK_SIZES, measure
from ghost.bench.loss_paths import CPU, TRITON
from ghost.bench.loss_timing import Size
from ghost.devices.choice import choose_device
from ghost.devices.hardware import describe_hardware
from ghost.files.atomic import write_text
from ghost.log import log
from ghost.progress import counted
from ghost.results.plan import ENSEMBLE
from ghost.settings import Request
from ghost.steps.train import train_runs

LARGE_SIZES = [Size(65_536, 100, dtype) for dtype in DTYPES]
LOSS_GOALS = {
    "vs_eager": ("eager", 5),
    "vs_compile": ("torch.compile", 1.3),
    "vs_copy": ("a copy", 0.8),
}
SECONDS_A_SEED = 1


class Headline(NamedTuple):
    what: str
    measured: str
    goal: str = ""
    is_met: bool | None = None


def _loss(device: torch.device, quick: bool) -> Iterator[Headline]:
    subject = TRITON if device.type == "cuda" else CPU
    for size in QUICK_SIZES[:1] if quick else LARGE_SIZES:
        [row] = [r for r in measure(size, device, quick) if r["implementation"] == subject]
        for column, (rival, goal) in LOSS_GOALS.items():
            what = f"The loss at {size.batch:,} x {size.classes}, {row['dtype']}, against {rival}"
            if (ratio := row.get(column)) is None:
                yield Headline(what, row["left_out"] or "not measured", f"{goal}x")
            else:
                yield Headline(what, f"{ratio:.2f}x", f"{goal}x", ratio >= goal)


def _matrix(request: Request, folder: Path, source: str) -> Iterator[Headline]:
    scratch = Request(source=source, seeds=request.seeds, device=request.device)
    for step in (steps.DECODE, steps.PLAN, steps.PREPARE):
        step.update(folder, scratch)
    start, goal = perf_counter(), SECONDS_A_SEED * request.seeds
    train_runs(folder, ENSEMBLE, range(request.seeds), request.seeds, request.device)
    seconds = perf_counter() - start
    steps.AGGREGATE.update(folder, scratch)
    yield Headline(
        f"{counted(request.seeds, 'seed')} of {source}",
        f"{seconds:.1f} s",
        f"{goal} s",
        seconds <= goal,
    )


def _photographs(request: Request, source: str) -> Iterator[Headline]:
    settings = request.model_dump(include={"backbone", "feature_size", "device", "seeds"})
    start = perf_counter()
    images = len(embed(source, cache="none", **settings))
    yield Headline(f"Features of {source}", f"{images / (perf_counter() - start):,.0f} images/s")
    with TemporaryDirectory() as folder:
        start = perf_counter()
        audit(source, folder, cache="none", **settings)
        yield Headline(f"A whole audit of its {images:,} images", f"{perf_counter() - start:.0f} s")


def write_headlines(request: Request, source: str, out: Path, quick: bool) -> None:
    """`source` is audited with the request's frozen backbone. The seeds go into `out`/fashion."""
    device = choose_device(request.device)
    lines = [f"| {describe_hardware(device)} | Measured | Goal | Met |", "|---|---|---|---|"]
    parts = (
        _loss(device, quick),
        _matrix(request, out / "fashion", "fashion-sample" if quick else "fashion"),
        _photographs(request, source),
    )
    for what, measured, goal, is_met in (headline for part in parts for headline in part):
        verdict = "" if is_met is None else "yes" if is_met else "**no**"
        lines.append(f"| {what} | {measured} | {goal} | {verdict} |")
        write_text(out / "headline.md", "\n".join(lines) + "\n")
    log.info("\n".join(lines))
