"""The times that matter most on a GPU: the seeds of Fashion-MNIST, and a whole audit."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from ghost import steps
from ghost.api.audit import audit
from ghost.api.embed import embed
from ghost.bench.goals import Measured, write_goals
from ghost.devices.choice import choose_device
from ghost.paper.comparison import write_comparison
from ghost.progress import counted
from ghost.results.plan import ENSEMBLE
from ghost.settings import Request, validated
from ghost.steps.train import train_runs

SECONDS_A_SEED = 1
QUICK = {"seeds": 1, "epochs": 1}
SIDE, QUICK_SIDE = 224, 28


def time_seeds(out: Path, device: str, quick: bool) -> None:
    """Write seeds.md in `out`, and fashion.md, which sets their matrix beside the paper's."""
    request = validated(Request, {"source": "fashion", "device": device} | (QUICK if quick else {}))
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_goals(out / "seeds.md", choose_device(device), _seeds(request, folder))
        steps.AGGREGATE.update(folder, request)
        write_comparison([folder], None, out / "fashion.md")


def _seeds(request: Request, folder: Path) -> Iterator[Measured]:
    for step in (steps.DECODE, steps.PLAN, steps.PREPARE):
        step.update(folder, request)
    start, goal = perf_counter(), SECONDS_A_SEED * request.seeds
    train_runs(folder, ENSEMBLE, range(request.seeds), request.seeds, request.device)
    seconds = perf_counter() - start
    what = f"{counted(request.seeds, 'seed')} of Fashion-MNIST"
    yield Measured(what, f"{seconds:.1f} s", f"{goal} s", seconds <= goal)


def time_audit(out: Path, device: str, quick: bool, source: str, backbone: str) -> None:
    """Write audit.md in `out`: the features of `source` alone, and then its whole audit."""
    figures = _audit(source, backbone, device, quick)
    write_goals(out / "audit.md", choose_device(device), figures)


def _audit(source: str, backbone: str, device: str, quick: bool) -> Iterator[Measured]:
    side = QUICK_SIDE if quick else SIDE
    settings = {"backbone": backbone, "feature_size": side, "device": device, "cache": "none"}
    request = validated(Request, settings | (QUICK if quick else {}))
    start = perf_counter()
    images = len(embed(source, **request.model_dump(include=set(settings))))
    rate = images / (perf_counter() - start)
    yield Measured(f"Features of {source} at {side} px", f"{rate:,.0f} images/s")
    with TemporaryDirectory() as folder:
        start = perf_counter()
        audit(source, folder, **request.model_dump(exclude_unset=True))
        yield Measured(f"A whole audit of its {images:,} images", f"{perf_counter() - start:.0f} s")
