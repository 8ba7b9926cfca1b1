import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from fake_audit import ODD_NAMES, fake_audit, fake_results, fake_store
from matplotlib.text import Text
from PIL import Image
from typer.testing import CliRunner

from ghost.cli import app
from ghost.errors import GhostError
from ghost.files.arrow import read_arrow
from ghost.presentation.figures import fonts, results, style
from ghost.results import layout


def words(axes):
    return " ".join(text.get_text() for text in axes.findobj(Text)).replace("\n", " ")


def tags(axes):
    """The three lines under each image; the heading comes last."""
    lines = [text.get_text() for text in axes.texts[:-2]]
    return list(zip(lines[::3], lines[1::3], lines[2::3], strict=True))


def test_rows_are_ghost_classes_and_columns_given_labels(tmp_path):
    fake_audit(tmp_path, count=3600, cells={(0, 2): 1200, (1, 0): 3})
    axes = results.sanity_figure(tmp_path)
    assert {t.get_text(): t.get_position() for t in axes.texts[:-2]} == {
        "1,200": (0, 2),
        "3": (1, 0),
    }
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Given label", "Ghost class")
    assert axes.images[0].norm(3) > 0.1
    assert "1,203 of 3,600" in words(axes)


def test_many_classes_give_the_top_pairs(tmp_path):
    cells = {(k, k + 1): 1 for k in range(40)} | {(45, 3): 4}
    fake_audit(tmp_path, [f"c{k}" for k in range(50)], 200, cells=cells)
    axes = results.sanity_figure(tmp_path)
    assert axes.get_yticklabels()[0].get_text() == "c45  →  c3"
    assert [bar.get_width() for bar in axes.patches] == [4] + [1] * 29
    assert "30 of 41 pairs" in words(axes)


@pytest.mark.parametrize(
    ("name", "classes", "saying"),
    [
        ("sanity", "ab", "rule is void"),
        ("grid", "ab", "rule is void"),
        ("suspects", "abc", "No image was flagged; 59 of 60"),
        ("twins", "abc", "No image has a copy"),
    ],
)
def test_nothing_to_draw_is_said_in_words(tmp_path, name, classes, saying):
    axes = results.FIGURES[name](fake_audit(tmp_path, classes, unjudged=[0]))
    assert saying in words(axes)
    assert not axes.images


@pytest.mark.parametrize("name", ["sanity", "grid"])
def test_an_empty_matrix_shows_the_images_that_came_nearest(tmp_path, name):
    axes = results.FIGURES[name](fake_audit(tmp_path, "abc"))
    ghosts = read_arrow(tmp_path / layout.GHOSTS)[0].to_pylist()
    agreed = [g["ghost_mean"] for g in ghosts if (g["ghost_votes"], g["split"]) == (20, "train")]
    assert "matrix is empty" in words(axes) and axes.images
    assert [tag[0] for tag in tags(axes)] == [f"{mean:.2f}" for mean in sorted(agreed)]


def test_a_full_grid_has_every_cell_and_is_sorted_by_hits(tmp_path):
    fake_audit(tmp_path, count=900, cells={(0, 1): 300, (1, 2): 200, (2, 0): 1})
    shown = tags(results.grid_figure(tmp_path))
    hits = [int(tag[0].split("/")[0]) for tag in shown]
    assert hits == sorted(hits, reverse=True)
    assert [sum(tag[1:] == cell for tag in shown) for cell in [("dog", "cat"), ("cat", "owl")]] == [
        40,
        1,
    ]


def test_suspects_come_worst_first_in_their_true_shape(tmp_path):
    images = np.arange(6, dtype=np.uint8).reshape(6, 1, 1, 1).repeat(3, axis=3)
    fake_store(tmp_path, ["a", "b"], [0, 1] * 3, images=images, size=(200, 100))
    fake_results(tmp_path, flagged={1: ("no_class", 0.5), 4: ("wrong", 0.9), 2: ("ambiguous", 0.2)})
    axes = results.suspects_figure(tmp_path)
    assert tags(axes) == [
        ("wrong, 0.90", "a", "→ b"),
        ("no class, 0.50", "b", "→ a"),
        ("ambiguous, 0.20", "a", "or b"),
    ]
    assert [image.get_array().max() for image in axes.images] == [4, 1, 2]
    left, right, bottom, top = axes.images[0].get_extent()
    assert (right - left) / (bottom - top) == pytest.approx(2)


def test_one_kind_of_twin_does_not_hide_the_other(tmp_path):
    fake_audit(tmp_path, twins=[(k, k + 1) for k in range(40)] + [(0, 3)])
    shown = tags(results.twins_figure(tmp_path))
    assert len(shown) == 2 * results.TWIN_PAIRS
    assert shown[-2:] == [("cat", "train/0", "across splits"), ("cat", "train/3", "copy")]


@pytest.mark.parametrize("name", results.FIGURES)
def test_the_command_draws_odd_names_whatever_the_users_style(tmp_path, name):
    classes = [*ODD_NAMES, "x" * 500]
    found = {"cells": {(1, 5): 2}, "flagged": {1: ("wrong", 0.9)}, "twins": [(1, 5)]}
    folder = fake_audit(tmp_path / "$\\oops{$", classes, **found)
    if name in ("sanity", "grid"):
        (folder / layout.AUDIT).unlink()
    with matplotlib.rc_context({"text.usetex": True}):
        result = CliRunner().invoke(app, ["plot", name, str(folder)])
    assert result.exit_code == 0, result.exception
    with Image.open(folder / f"{name}.png") as picture:
        assert 500 < picture.width < 2500


def test_an_arrow_keeps_its_ends_between_names_written_from_the_right(tmp_path):
    names = ["\u05d0", "\u0628", *(f"c{k}" for k in range(48))]
    axes = results.sanity_figure(fake_audit(tmp_path, names, 200, cells={(0, 1): 3}))
    assert axes.get_yticklabels()[0].get_text() == "\u200e\u05d0\u200e  →  \u0628\u200e"


def test_long_names_keep_both_ends():
    assert style.plain("golden_retriever\npuppy", 11) == "golde…puppy"


@pytest.mark.parametrize("is_installed", [False, True])
def test_another_font_serves_what_the_first_lacks(tmp_path, capsys, monkeypatch, is_installed):
    bundled = Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf")
    (tmp_path / "damaged.ttf").write_text("no font")
    files = [str(tmp_path / "damaged.ttf"), *[str(bundled)] * is_installed]
    monkeypatch.setattr(fonts.font_manager, "findSystemFonts", lambda: files)
    fonts._families_for.cache_clear()
    style.save(style.statement("", "\u306e").figure, tmp_path / "a.png")
    assert capsys.readouterr().err.count("Warning: ") == (not is_installed)


def test_a_folder_with_no_audit_is_refused(tmp_path):
    with pytest.raises(GhostError, match="run the audit first"):
        results.plot("sanity", tmp_path)
    assert not list(tmp_path.iterdir())


def test_drawing_loads_neither_torch_nor_pyplot():
    code = "import ghost.presentation.figures.results, sys;"
    code += "print({'torch', 'matplotlib.pyplot'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "set()\n"
