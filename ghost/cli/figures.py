"""The commands that draw a result folder."""

from enum import StrEnum
from typing import Annotated

import typer

from ghost.cli.options import Folder, with_settings
from ghost.settings import Request
from ghost.steps import FIGURES, PAGE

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
    FIGURES[figure.value].run(folder, Request())
    print(f"Wrote {folder / figure.value}.png")


@app.command()
@with_settings(*PAGE.options)
def report(folder: Folder, request: Request) -> None:
    """Step: write the review page, DIR/report.html."""
    PAGE.run(folder, request)
    print(f"Wrote {folder / PAGE.writes[0]}")
