"""The command that most people need."""

from pathlib import Path
from typing import Annotated

import typer

from ghost.cli import options
from ghost.cli.interrupts import plain_interrupts
from ghost.cli.options import with_settings
from ghost.settings import Request, Settings

app = typer.Typer()

Text = str | None


@app.command()
@with_settings(*Settings.model_fields, "cores")
def audit(
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The folder for the results.")],
    request: Request,
    snakemake_args: Annotated[
        list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE OPTIONS]", show_default=False)
    ] = None,
    profile: Annotated[
        Text, typer.Option(help="local-gpu, slurm, slurm-gpu, generic, or a profile's folder.")
    ] = None,
    account: Annotated[Text, typer.Option(help="Your Slurm account.")] = None,
    partition: Annotated[Text, typer.Option(help="The Slurm partition.")] = None,
    gpu_partition: Annotated[Text, typer.Option(help="The one for GPU jobs.")] = None,
    quiet: options.Quiet = False,
) -> None:
    """Find the wrong labels, ambiguous images and overlapping classes of SOURCE."""
    try:
        with plain_interrupts():
            from ghost.api.audit import audit as run_audit

            run_audit(
                source,
                out,
                profile=profile,
                account=account,
                partition=partition,
                gpu_partition=gpu_partition,
                snakemake_args=snakemake_args or (),
                quiet=quiet,
                **request.model_dump(exclude_unset=True),
            )
    except KeyboardInterrupt:
        typer.echo("Stopped. The same command picks up from here.", err=True)
        raise typer.Exit(130) from None


@app.command()
def probabilities(
    folder: options.Folder, out: Annotated[Path, typer.Option(help="A new CSV file.")]
) -> None:
    """Save an audit's calibrated class probabilities, in the form that `ghost assign` reads."""
    from ghost.api.probabilities import write_probabilities

    write_probabilities(folder, out)
    print(f"Wrote {out}")
