"""`ghost bench`: measure this machine."""

from pathlib import Path
from typing import Annotated

import typer

from ghost.cli import options
from ghost.errors import GhostError

app = typer.Typer()

RESULTS = Path("results/bench")
Out = Annotated[Path, typer.Option(help="Folder for the .arrow, .csv and .png files.")]
Quick = Annotated[bool, typer.Option("--quick", help="Tiny sizes: a trial run.")]


@app.callback(invoke_without_command=True)
def bench(context: typer.Context) -> None:
    """Run a benchmark on this machine: that of the loss, if none is named."""
    if context.invoked_subcommand is None:
        loss()


@app.command()
def loss(
    out: Out = RESULTS,
    device: options.Device = "auto",
    quick: Quick = False,
    max_seconds: Annotated[
        float | None,
        typer.Option(min=0, help="Begin no size after this long: 420 on a CPU, 150 on a GPU."),
    ] = None,
) -> None:
    """Time the loss's forward and backward pass: eager, compiled and fused, beside a plain copy."""
    from ghost.bench.loss import run_loss_benchmark

    run_loss_benchmark(out, device=device, quick=quick, max_seconds=max_seconds)


@app.command()
def training(out: Out = RESULTS, device: options.Device = "auto", quick: Quick = False) -> None:
    """Time whole training against a plain PyTorch loop on the same networks."""
    from ghost.bench.training import run_training_benchmark

    run_training_benchmark(out, device, quick)


@app.command()
def scale(out: Out = RESULTS, quick: Quick = False) -> None:
    """Measure each step's time, memory and disk, up to a million rows and 1,000 classes."""
    from ghost.bench.scale import run_scale_benchmark

    run_scale_benchmark(out, quick)


@app.command()
def detection(
    source: Annotated[
        str | None, typer.Argument(help="A source whose true labels are known.")
    ] = None,
    out: Out = RESULTS,
    truth_column: Annotated[str | None, typer.Option(help="Used for scoring only.")] = None,
    label_column: Annotated[
        list[str] | None, typer.Option(help="A column of noisy labels; may be repeated.")
    ] = None,
    plant: Annotated[
        float | None, typer.Option(min=0, max=1, help="Change this share of labels at random.")
    ] = None,
    swap: Annotated[
        float | None, typer.Option(min=0, max=1, help="Swap two labels in this share of groups.")
    ] = None,
    features: options.Features = None,
    backbone: options.Backbone = "auto",
    seeds: options.Seeds = 20,
    epochs: options.Epochs = None,
    self_check: options.SelfCheck = True,
) -> None:
    """Score the search for wrong labels against cleanlab and other baselines."""
    if source is None:
        raise GhostError(
            "this benchmark needs a source with known truth: SOURCE here, or `detection` in the "
            "workflow's config (docs/benchmarks.md)"
        )
    try:
        from ghost.bench.detection import run_detection_benchmark
    except ModuleNotFoundError as error:
        raise GhostError("this benchmark needs `pip install cleanlab scikit-learn`") from error

    run_detection_benchmark(
        source,
        out,
        truth_column,
        label_column or [],
        {"random": plant, "swaps": swap},
        features=features,
        backbone=backbone,
        seeds=seeds,
        epochs=epochs,
        self_check=self_check,
    )
