"""The command that draws a spot check."""

from typing import Annotated

import typer

from ghost.cli.options import Folder, Quiet

app = typer.Typer()


@app.command()
def sample(
    folder: Folder,
    size: Annotated[int, typer.Option(help="How many undecided rows to draw.")] = 150,
    split: Annotated[str | None, typer.Option(help="Draw from this split alone.")] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            metavar="labels|missing_box|loose_box|background_box|masks",
            help="Ask about this alone. [default: labels and proposals in halves]",
        ),
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Draw a random spot check, whose answers settle how many labels, boxes or masks are wrong."""
    from ghost.api.sample import sample as draw

    draw(folder, size, split=split, kind=kind, quiet=quiet)
