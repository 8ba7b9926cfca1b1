"""The steps that draw: the page and the figures."""

from functools import partial
from pathlib import Path


def page(folder: Path, cores: int) -> None:
    from ghost.presentation.html import write_report

    write_report(folder, cores=cores)


def _figure(name: str, folder: Path) -> None:
    from ghost.presentation.figures.results import plot

    plot(name, folder)


sanity, grid, suspects, twins = (
    partial(_figure, name) for name in ("sanity", "grid", "suspects", "twins")
)
