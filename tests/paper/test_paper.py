import csv
from dataclasses import replace

import numpy as np
import pytest
from audits import audited
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from ghost import GhostError, assign_distinct
from ghost.cli import app
from ghost.files.arrow import read_arrow, write_arrow
from ghost.paper import analyses, hungarian, surfaces
from ghost.paper.comparison import PUBLISHED, cosine, published_matrix
from ghost.paper.proof_recipe import proof_recipe
from ghost.paper.relabel import VARIANTS, Relabelling
from ghost.results import layout
from ghost.steps.decode import decode
from ghost.training.recipe import MOST_CYCLES, QUICK_NETWORK, choose_recipe

pytestmark = pytest.mark.slow


def run(*arguments):
    result = CliRunner().invoke(app, ["paper", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A finished audit of a few hundred real images, which says that it is of Fashion-MNIST."""
    scratch = tmp_path_factory.mktemp("paper")
    sample, out = decode("fashion-sample", scratch / "sample"), scratch / "out"
    bag = np.flatnonzero(sample.labels == 8)[0]
    train, test = np.r_[bag, bag + 1 : bag + 400], slice(-200, None)
    images, labels = sample.images, sample.labels
    arrays = {"x_train": images[train], "y_train": labels[train]}
    np.savez(scratch / "s.npz", **arrays, x_test=images[test], y_test=labels[test])
    audited(scratch / "s.npz", out, epochs=12)
    index, notes = read_arrow(out / layout.INDEX)
    write_arrow(out / layout.INDEX, index, **notes | {"source": {"location": "fashion"}})
    return out


def test_the_published_matrices_add_up_to_the_published_counts():
    for name in ("mnist", "fashion"):
        assert published_matrix(name).sum() == PUBLISHED[name].in_matrix
    assert published_matrix("mnist")[4, 9] == 20  # ghost class 4, label 9
    assert cosine(np.array([[3, 0], [0, 4]]), np.array([[1, 0], [0, 0]])) == 0.6


def test_the_proof_of_concept_and_the_comparison(folder, tmp_path):
    wrong = "--label=1", "--others=4"
    for ghosts in VARIANTS:
        for decoder in ("--decoder", "--no-decoder"):
            run("relabel", folder, *wrong, f"--ghosts={ghosts}", decoder, "--last=0")
    run("poc", folder, *wrong, "--seeds=1", "--out", tmp_path)
    rows = rows_of(tmp_path / "poc.csv")
    proof = {row["ghosts"]: row for row in rows if row["id"] == "train/0"}
    assert len({row["id"] for row in rows}) == 5
    assert all(row["truth"] != row["label"] for row in rows)
    spared = [row for row in rows[3:] if row["ghosts"] == "alone"]
    found = sum(int(row["ghost_is_truth"]) for row in spared)
    assert found >= 3
    assert (proof["all"]["truth"], proof["all"]["label"]) == ("8", "1")
    assert float(proof["alone"]["truth_distance"]) < float(proof["none"]["truth_distance"])
    assert Image.open(tmp_path / "poc_reconstructions.png").width > 1000

    run("compare", folder, "--poc", tmp_path / "poc.csv", "--out", tmp_path / "comparison.md")
    text, table = (tmp_path / "comparison.md").read_text(), read_arrow(folder / layout.AUDIT)[0]
    assert f"| In the matrix | {sum(table['in_sanity'].to_pylist())} | 7,848 |" in text
    assert "Preset `quick`, backbone `small`, 2 seeds" in text
    assert "## SVHN\n\nNot run." in text
    assert "`train/0`, a 8, labelled 1" in text
    assert f"| alone | {found} of 4 |" in text.partition("gave 4 other images")[2]


@pytest.mark.parametrize("preset", ["quick", "long"])
def test_the_proof_trains_long_with_weak_decay_unless_the_epochs_are_given(preset):
    planned = choose_recipe(preset, "small", 60_000)
    open_ended = replace(planned, cycles=MOST_CYCLES)
    assert proof_recipe(open_ended) == replace(QUICK_NETWORK, epochs=72)
    assert proof_recipe(planned) == planned


def test_the_new_label_must_be_a_wrong_one(folder):
    with pytest.raises(GhostError, match="not the label that image 0 has"):
        Relabelling.open(folder, 0, "8")
    with pytest.raises(GhostError, match="only 399 other training images"):
        Relabelling.open(folder, 0, "1", others=400)


def test_the_figures_show_the_audits_own_counts(folder, monkeypatch):
    drawn = {}
    for module in (analyses, surfaces):
        monkeypatch.setattr(module, "save", lambda figure, path: drawn.update({path.stem: figure}))
    run("analyses", folder)
    run("surfaces", folder / "surfaces.png")
    rows = [r for r in read_arrow(folder / layout.AUDIT)[0].to_pylist() if r["split"] == "train"]
    agreed = [row for row in rows if row["ghost_votes"] == 2]
    near = [sum(row["ghost_mean"] < limit for row in agreed) for limit in analyses.THRESHOLDS]
    assert 0 < near[-1] < len(agreed) < len(rows)

    def heights(name):
        return [bar.get_height() for bar in drawn[name].patches]

    assert heights("ghost_classes") == [len(agreed), len(rows) - len(agreed)]
    assert heights("hits") == [
        sum(r["in_sanity"] and r["hits"] == n for r in rows) for n in range(3)
    ]
    assert drawn["spread"].collections[0].get_array().sum() == len(agreed)
    counts = [text.get_text() for text in drawn["unanimous"].texts]
    assert sum(int(count) for count in counts if count.isdigit()) == len(agreed)
    assert [axes.get_title().split()[2] for axes in drawn["thresholds"].axes] == [*map(str, near)]
    assert [axes.patches[-1].radius for axes in drawn["surfaces"].axes[:2]] == [0.1, 0.9]


@given(st.integers(2, 4), st.integers(0, 99))
def test_drawn_groups_have_distinct_labels(size, seed):
    labels = np.array([5, 0, 2, 2, 0, 3, 5, 5])
    drawn = labels[hungarian.draw_groups(labels, 20, size, seed)]
    assert {len(set(group)) for group in drawn} == {size}


def test_joint_labels_beat_single_ones(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(hungarian, "GROUPS", 300)
    run("hungarian", folder, "--out", tmp_path)
    rows = [row for row in rows_of(tmp_path / "accuracy.csv") if row["size"] == "10"]
    accuracy = {(row["model"], row["chosen"]): float(row["group_accuracy"]) for row in rows}
    for model in ("SVM", "ensemble"):
        assert accuracy[model, "jointly"] > accuracy[model, "alone"] + 0.1
    [chosen] = [row for row in rows_of(tmp_path / "padding.csv") if row["chosen"] == "True"]
    assert chosen["padding"] in ("0", "2", "4")  # garments fill the frame, unlike digits


def test_the_svm_knows_enough_of_second_choices_to_gain_from_groups(tmp_path):
    sample = decode("fashion-sample", tmp_path)
    images, labels = sample.images[~sample.is_train], sample.labels[~sample.is_train]
    chances = hungarian._fit_svm(sample).predict_proba(hungarian._svm_input(images))
    groups = hungarian.draw_groups(labels, 2000, 10, 0)
    right = (assign_distinct(chances[groups]).labels == labels[groups]).all(axis=1)
    # A fair comparison: the same chances, for the same groups, with nothing but the constraint.
    alone = (chances[groups].argmax(axis=2) == labels[groups]).all(axis=1)
    assert right.mean() > 0.66  # calibrated votes reach only 0.60
    assert right.mean() > 3 * alone.mean()
    assert right[alone].all()
