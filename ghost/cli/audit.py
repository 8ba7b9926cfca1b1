"""The command that most people need."""

from pathlib import Path
from typing import Annotated

import typer

from ghost.cli import options

app = typer.Typer()

Text = str | None


@app.command()
def audit(
    context: typer.Context,
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The folder for the results.")],
    snakemake_args: Annotated[
        list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE OPTIONS]", show_default=False)
    ] = None,
    seeds: Annotated[int | None, typer.Option(help="The ensemble's size. [default: 20]")] = None,
    epochs: options.Epochs = None,
    cores: Annotated[int | None, typer.Option(help="[default: all]")] = None,
    preset: Annotated[Text, typer.Option(help=options.PRESET_HELP)] = None,
    backbone: Annotated[Text, typer.Option(help=options.BACKBONE_HELP)] = None,
    features: options.Features = None,
    label_column: options.LabelColumn = None,
    image_column: options.ImageColumn = None,
    split_column: options.SplitColumn = None,
    group_column: options.GroupColumn = None,
    image_size: Annotated[
        int | None, typer.Option(help="Largest side kept. [default: 128]")
    ] = None,
    threshold: Annotated[float | None, typer.Option(help="For a hit. [default: 0.1]")] = None,
    learning_rate: options.LearningRate = None,
    decoder: options.Decoder = None,
    self_check: Annotated[
        bool | None, typer.Option("--self-check/--no-self-check", help=options.SELF_CHECK_HELP)
    ] = None,
    device: Annotated[Text, typer.Option(help="auto, cpu or cuda.")] = None,
    seeds_per_job: Annotated[int | None, typer.Option(help="[default: 5; paper: 1]")] = None,
    profile: Annotated[
        Text, typer.Option(help="local-gpu, slurm, slurm-gpu, generic, or a profile's folder.")
    ] = None,
    account: Annotated[Text, typer.Option(help="Your Slurm account.")] = None,
    partition: Annotated[Text, typer.Option(help="The Slurm partition.")] = None,
    gpu_partition: Annotated[Text, typer.Option(help="The one for GPU jobs.")] = None,
) -> None:
    """Find the wrong labels, ambiguous images and overlapping classes of SOURCE."""
    from ghost import launcher

    try:
        launcher.audit(
            **{name: value for name, value in context.params.items() if value is not None}
        )
    except KeyboardInterrupt:
        typer.echo("Stopped. The same command picks up from here.", err=True)
        raise typer.Exit(130) from None


@app.command()
def probabilities(
    folder: options.Folder, out: Annotated[Path, typer.Option(help="The CSV file to write.")]
) -> None:
    """Save an audit's calibrated class probabilities, in the form that `ghost assign` reads."""
    from ghost.stages.probabilities import write_probabilities

    write_probabilities(folder, out)
    print(f"Wrote {out}")
