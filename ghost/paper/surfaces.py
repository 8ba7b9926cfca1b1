"""Figure 4: the two terms of the loss, for vectors of two numbers."""

from pathlib import Path

import torch
from matplotlib.patches import Circle

from ghost.kernels.loss.reference import HIT, MISS, label_loss, other_loss
from ghost.presentation.figures.style import INK, new_figure, save


def plot_surfaces(path: Path) -> None:
    # Wider than a sigmoid's range: with two numbers, the miss zone lies outside it.
    ticks = torch.linspace(-0.6, 1.6, 301)
    x, y = torch.meshgrid(ticks, ticks, indexing="xy")
    distance = torch.hypot(x - 0.5, y - 0.5)
    figure = new_figure(9.5, 4.2)
    terms = (
        (label_loss, HIT, "The given label: free inside the circle"),
        (other_loss, MISS, "Another class: free outside the circle"),
    )
    for axes, (term, radius, title) in zip(figure.subplots(1, 2), terms, strict=True):
        surface = axes.contourf(x, y, term(distance), levels=24, cmap="Blues")
        axes.add_patch(Circle((0.5, 0.5), radius, fill=False, color=INK))
        axes.set(title=title, aspect="equal", xlabel="First number", ylabel="Second number")
        figure.colorbar(surface, label="Loss", shrink=0.85)
    save(figure, path)
