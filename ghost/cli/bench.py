"""`ghost bench`: measure this machine."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

RESULTS = Path("results/bench")


@app.callback(invoke_without_command=True)
def bench(context: typer.Context) -> None:
    """Run a benchmark on this machine: that of the loss, if none is named."""
    if context.invoked_subcommand is None:
        loss()


@app.command()
def loss(
    out: Annotated[Path, typer.Option(help="Folder for loss.arrow, .csv and .png.")] = RESULTS,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    quick: Annotated[
        bool, typer.Option("--quick", help="A few small sizes and no compiling: a trial run.")
    ] = False,
    max_seconds: Annotated[
        float | None,
        typer.Option(min=0, help="Begin no size after this long: 420 on a CPU, 150 on a GPU."),
    ] = None,
) -> None:
    """Time the loss's forward and backward pass: eager, compiled and fused, beside a plain copy."""
    from ghost.bench.loss import run_loss_benchmark

    run_loss_benchmark(out, device=device, quick=quick, max_seconds=max_seconds)
