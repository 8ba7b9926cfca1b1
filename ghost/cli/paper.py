"""`ghost paper`: the experiments of the two sources."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ghost.cli import options
from ghost.cli.options import Folder, with_settings
from ghost.settings import Request

app = typer.Typer(help="Steps that repeat the published experiments.", no_args_is_help=True)

Image = Annotated[int, typer.Option(min=0, help="The training image to relabel, from 0.")]
Label = Annotated[str, typer.Option(help="The wrong label to give it.")]
Others = Annotated[int, typer.Option(min=0, help="How many random images to relabel as well.")]
Out = Annotated[Path, typer.Option(help="The folder to write into.")]


@app.command()
def analyses(folder: Folder) -> None:
    """Draw the ensemble's agreement, spread, hits and other thresholds, in DIR/analysis."""
    from ghost.paper.analyses import plot_analyses

    plot_analyses(folder)


@app.command()
def surfaces(file: Annotated[Path, typer.Argument(callback=options.new_file)]) -> None:
    """Draw the two terms of the loss (Figure 4)."""
    from ghost.paper.surfaces import plot_surfaces

    plot_surfaces(file)


@app.command()
@with_settings("decoder", "device")
def relabel(
    folder: Folder,
    request: Request,
    ghosts: Annotated[Literal["none", "alone", "all"], typer.Option(help="Who has a ghost.")],
    image: Image = 0,
    label: Label = "0",
    others: Others = 0,
    first: Annotated[int, typer.Option(min=0, help="The first seed.")] = 0,
    last: Annotated[int, typer.Option(min=0, help="The last seed.")] = 19,
    receipt: options.Receipt = None,
) -> None:
    """Train with one image relabelled, for the proof of concept."""
    from ghost.files.receipts import write_receipt
    from ghost.paper.relabel import Relabelling, train_relabelled
    from ghost.steps.train import sole_training_of

    case, seeds = Relabelling.open(folder, image, label, others), range(first, last + 1)
    paths = [case.path(ghosts, bool(request.decoder), seed) for seed in seeds]
    with sole_training_of(folder, paths):
        train_relabelled(case, ghosts, bool(request.decoder), seeds, request.device)
    if receipt:
        write_receipt(receipt, folder, paths)


@app.command()
@with_settings("seeds")
def poc(
    folder: Folder,
    out: Out,
    request: Request,
    image: Image = 0,
    label: Label = "0",
    others: Others = 0,
) -> None:
    """Draw the proof of concept from those runs (Figures 5 and 6)."""
    from ghost.paper.poc import write_proof
    from ghost.paper.relabel import Relabelling
    from ghost.results.guard import require_new

    for name in ("poc.csv", "poc_seeds.png", "poc_reconstructions.png"):
        require_new(out / name, folder)
    write_proof(Relabelling.open(folder, image, label, others), request.seeds, out)


@app.command()
def compare(
    folders: list[Path],
    out: Annotated[Path, typer.Option(callback=options.new_file, help="A new Markdown file.")],
    poc: Annotated[Path | None, typer.Option(help="The proof of concept's poc.csv.")] = None,
) -> None:
    """Write our figures beside the published ones, as Markdown."""
    from ghost.paper.comparison import write_comparison

    write_comparison(folders, poc, out)


@app.command()
def hungarian(folder: Folder, out: Out) -> None:
    """Label groups of distinct test digits, with an SVM and with the audit of MNIST in DIR."""
    from ghost.paper.hungarian import run_experiments
    from ghost.results.guard import require_new

    for name in ("accuracy.csv", "accuracy.png", "padding.csv", "padding.png"):
        require_new(out / name, folder)
    run_experiments(folder, out)
