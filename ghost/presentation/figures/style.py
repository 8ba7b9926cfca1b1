"""What all figures share: their making and saving, colours, and safe text."""

import textwrap
import warnings
import zlib
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from ghost.files.atomic import atomic
from ghost.log import log
from ghost.presentation.figures.fonts import add_fallback_fonts

INK = "#1c2430"
MUTED = "#5b6675"
RULE = "#d9dee5"
ACCENT = "#1f5fa8"
ALERT = "#b3361c"
DPI = 200
MARGIN = 0.2  # inches


def new_figure(width: float, height: float, *, constrained: bool = True) -> Figure:
    """A white figure of that many inches, which pyplot knows nothing of."""
    figure = Figure(
        figsize=(width, height), layout="constrained" if constrained else None, facecolor="white"
    )
    FigureCanvasAgg(figure)
    return figure


def new_axes(width: float, height: float) -> Axes:
    """Axes of exactly that many inches. `save` makes room for the text around them."""
    return new_figure(width, height, constrained=False).add_axes((0, 0, 1, 1))


def save(drawing: Figure | Axes, path: Path) -> None:
    """Write the whole figure or nothing, in the format that the suffix names."""
    figure = drawing.get_figure(root=True)
    assert figure is not None
    add_fallback_fonts(figure)
    with warnings.catch_warnings(record=True) as caught, atomic(path) as scratch:
        warnings.filterwarnings("always", message="Glyph")
        # On photographs, this way of packing is several times as fast, and nearly as tight.
        is_grid = path.suffix == ".png" and any(len(axes.images) > 1 for axes in figure.axes)
        options: dict[str, Any] = {"pil_kwargs": {"compress_type": zlib.Z_RLE}} if is_grid else {}
        figure.savefig(scratch, dpi=DPI, bbox_inches=_bounds(figure), pad_inches=MARGIN, **options)
    others = [w for w in caught if not str(w.message).startswith("Glyph")]
    for other in others:
        warnings.warn_explicit(other.message, other.category, other.filename, other.lineno)
    if len(others) < len(caught):
        log.warning(f"no font here has all characters of {path.name}; install Noto's fonts")


def _bounds(figure: Figure) -> Bbox | str:
    """Matplotlib's "tight" draws everything twice, which only a layout engine needs."""
    if figure.get_layout_engine():
        return "tight"
    figure.set_dpi(DPI)
    return figure.get_tightbbox().padded(MARGIN)


def plain(text: str, limit: int | None = None) -> str:
    """A user's text on one line, never read as maths, and cut in the middle beyond `limit`.

    The middle goes because long names tend to differ at their ends.
    """
    text = "".join(c if c.isprintable() else " " for c in text)
    if limit is not None and len(text) > limit:
        head = limit // 2
        text = f"{text[:head]}…{text[head + 1 - limit :]}"
    return text.replace("$", r"\$")


def add_heading(axes: Axes, title: str, caption: str) -> None:
    """Put a title and a wrapped caption above the axes. Pass users' text through `plain`."""
    inches = axes.bbox.width / axes.figure.dpi
    lines = textwrap.wrap(caption, max(50, int(inches * 15.5)))
    parts: list[tuple[str, float, dict[str, Any]]] = [
        ("\n".join(lines), 10, {"size": 9, "color": MUTED, "linespacing": 1.35}),
        (title, 16 + 12.5 * len(lines), {"size": 13, "color": INK, "weight": "bold"}),
    ]
    for text, rise, style in parts:
        axes.annotate(
            text, (0, 1), (0, rise), "axes fraction", "offset points", va="bottom", **style
        )


def statement(title: str, text: str) -> Axes:
    """Words alone, for when there is nothing true to draw."""
    axes = new_axes(6, 0.01)
    axes.set_axis_off()
    add_heading(axes, title, text)
    return axes
