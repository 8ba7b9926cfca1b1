"""`ghost bench`: measure this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ghost.cli.options import with_settings
from ghost.errors import GhostError
from ghost.settings import Request

app = typer.Typer()

RESULTS = Path("results/bench")


def _own_files(context: typer.Context, out: Path) -> Path:
    from ghost.results.guard import require_benchmark_folder

    require_benchmark_folder(out, str(context.info_name))
    return out


Out = Annotated[
    Path, typer.Option(callback=_own_files, help="Folder for the .arrow, .csv and .png files.")
]
Data = Annotated[
    Path | None,
    typer.Option(
        envvar="GHOST_BENCH_DATA", help="The folder of the data sets. [default: data/bench]"
    ),
]
Quick = Annotated[bool, typer.Option("--quick", help="Tiny sizes: a trial run.")]


@app.callback(invoke_without_command=True)
def bench(context: typer.Context) -> None:
    """Run a benchmark on this machine: that of the loss, if none is named."""
    if context.invoked_subcommand is None:
        from ghost.results.guard import require_benchmark_folder

        require_benchmark_folder(RESULTS, "loss")
        loss(device=None)


@app.command()
@with_settings("device")
def loss(
    request: Request,
    out: Out = RESULTS,
    quick: Quick = False,
    max_seconds: Annotated[
        float | None,
        typer.Option(min=0, help="Begin no size after this long: 420 on a CPU, 150 on a GPU."),
    ] = None,
) -> None:
    """Time the loss's forward and backward pass: eager, compiled and fused, beside a plain copy."""
    from ghost.bench.loss import run_loss_benchmark

    run_loss_benchmark(out, device=request.device, quick=quick, max_seconds=max_seconds)


@app.command()
@with_settings("device")
def training(request: Request, out: Out = RESULTS, quick: Quick = False) -> None:
    """Time whole training against a plain PyTorch loop on the same networks."""
    from ghost.bench.training import run_training_benchmark

    run_training_benchmark(out, request.device, quick)


@app.command()
def scale(out: Out = RESULTS, quick: Quick = False) -> None:
    """Measure each step's time, memory and disk, up to a million rows and 1,000 classes."""
    from ghost.bench.scale import run_scale_benchmark

    run_scale_benchmark(out, quick)


@app.command()
@with_settings("features", "backbone", "seeds", "epochs", "self_check")
def detection(
    request: Request,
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
    data: Data = None,
) -> None:
    """Score the search for wrong labels against cleanlab: on the suite, or on your SOURCE."""
    with _needing_baselines():
        from ghost.bench.detection import run_detection_benchmark
        from ghost.bench.detection_suite import run_detection_suite

    if source is None:
        run_detection_suite(_data_folder(data), out)
        return
    shares, settings = {"random": plant, "swaps": swap}, request.model_dump(exclude_unset=True)
    run_detection_benchmark(source, out, truth_column, label_column or [], shares, **settings)


@app.command()
def audit(out: Out = RESULTS, data: Data = None) -> None:
    """Time whole audits of the grocery set, and check_labels, against a careful cleanlab user."""
    with _needing_baselines():
        from ghost.bench.audit import run_audit_benchmark

    run_audit_benchmark(_data_folder(data), out)


@app.command()
def checks(out: Out = RESULTS, data: Data = None) -> None:
    """Score the search for copies, flaws and strangers against cleanvision and Datalab."""
    with _needing_baselines():
        from ghost.bench.checks import run_checks_benchmark

    run_checks_benchmark(_data_folder(data), out)


@app.command()
def review(out: Out = RESULTS, data: Data = None) -> None:
    """Simulate a review of CIFAR-10N: in our order, ranked again as it goes, and in cleanlab's."""
    with _needing_baselines():
        from ghost.bench.review import run_review_benchmark

    run_review_benchmark(_data_folder(data), out)


@app.command("ghost")
def ghosts(out: Out = RESULTS, data: Data = None) -> None:
    """Compare ghost classes with people's votes, and the loss with others under label noise."""
    with _needing_baselines():
        from ghost.bench.ghosts import run_ghost_benchmark

    run_ghost_benchmark(_data_folder(data), out)


@app.command()
def annotators(out: Out = RESULTS, data: Data = None) -> None:
    """Find the consensus of CIFAR-10N's three answers, beside the majority and cleanlab."""
    with _needing_baselines():
        from ghost.bench.annotators import run_annotators_benchmark

    run_annotators_benchmark(_data_folder(data), out)


@app.command()
def tags(out: Out = RESULTS, data: Data = None, quick: Quick = False) -> None:
    """Find planted missing and extra tags, beside cleanlab."""
    with _needing_baselines():
        from ghost.bench.tags import run_tags_benchmark

    run_tags_benchmark(out, data, quick=quick)


@app.command()
def masks(out: Out = RESULTS, data: Data = None) -> None:
    """Find wrong regions, and shifted and swapped masks, beside cleanlab."""
    with _needing_baselines():
        from ghost.bench.masks import run_masks_benchmark

    run_masks_benchmark(out, _data_folder(data))


@app.command()
def boxes(out: Out = RESULTS, data: Data = None) -> None:
    """Find missing, loose and background boxes, beside cleanlab's ObjectLab."""
    with _needing_baselines():
        from ghost.bench.proposals import run_boxes_benchmark

    run_boxes_benchmark(out, _data_folder(data))


def _data_folder(chosen: Path | None) -> Path:
    folder = chosen or Path("data/bench")
    if not folder.is_dir():
        raise GhostError(
            "this benchmark needs data sets with known truth: give their folder as --data, or as "
            "`bench_data` in the workflow's config (docs/benchmarks.md)"
        )
    return folder


@contextmanager
def _needing_baselines() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise GhostError("this benchmark needs `pip install 'ghost-loss[bench]'`") from error
