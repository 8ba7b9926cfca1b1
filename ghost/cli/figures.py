"""The commands that draw a result folder."""

from enum import StrEnum
from typing import Annotated

import typer

from ghost.cli.options import Folder

app = typer.Typer()


class FigureName(StrEnum):
    sanity = "sanity"
    grid = "grid"
    suspects = "suspects"
    twins = "twins"


@app.command()
def plot(
    figure: Annotated[FigureName, typer.Argument(help="Which figure to draw.")], folder: Folder
) -> None:
    """Step: draw one figure, as DIR/<figure>.png."""
    from ghost.figures import results

    print(f"Wrote {results.plot(figure.value, folder)}")


@app.command()
def report(folder: Folder) -> None:
    """Step: write the review page, DIR/report.html."""
    from ghost.review.report import write_report

    print(f"Wrote {write_report(folder)}")
