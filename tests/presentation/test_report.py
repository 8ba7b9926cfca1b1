"""The findings: in the terminal, and in a notebook."""

import re

import numpy as np
import pyarrow as pa
import pytest
from audits import ROOT, clusters
from fake_audit import ODD_NAMES, fake_audit

import ghost
from ghost.analysis.feature_map import MOST_POINTS, lay_out, rows_to_map
from ghost.presentation.problems import WEIGHTS, findings_of
from ghost.presentation.terminal import WIDTH, findings_lines, summary
from ghost.results.reviewed_proposals import PROPOSED_KINDS

CHECKS = ["labels", "copies", "related", "flaws", "strangers"]
CLEAN = {
    "name": "photos",
    "class_count": 3,
    "images": 1000,
    "verdicts": {"ok": 1000},
    "copies": {"groups": 0, "images": 0, "groups_with_different_labels": 0, "spare": 0},
    "leaks": {"test": {"images": 100, "with_a_copy_in_train": 0}},
}
LEAKY = {"test": {"images": 100, "with_a_copy_in_train": 40, "with_a_related_image_in_train": 3}}
EVERYTHING = (
    CLEAN
    | {
        "name": "a long name " * 20,
        "verdicts": {
            "wrong": 90,
            "doubtful": 50,
            "ambiguous": 300,
            "no_class": 9,
            "not_judged": 20,
        },
        "copies": {"groups": 50, "images": 110, "groups_with_different_labels": 8, "spare": 52},
        "leaks": LEAKY,
        "together_in_two_splits": {"patient": {"train": 3, "test": 2}},
        "flaws": {"dark": 5, "blurry": 9, "odd_shape": 1, "grey": 1},
        "shifts": {
            "test": {"is_large": True, "accuracy_from_all": 0.9, "accuracy_from_train": 0.7}
        },
        "splits": {"test": {"images": 100}},
        "is_weak": True,
        "answers": {"answers": 3000, "ask_again": 70, "unreliable": [{"answers": 400}]},
    }
    | dict.fromkeys(
        ("images_with_flaws", "in_broken_groups", "unlabelled", "skipped", "overlapping"), 12
    )
)


def test_a_large_leak_comes_before_a_few_wrong_labels_and_is_in_the_verdict():
    found = findings_of(CLEAN | {"verdicts": {"wrong": 50}, "leaks": LEAKY}, CHECKS, "images")
    assert [(p.kind, p.count) for p in found.problems] == [
        ("leaks", 40),
        ("labels", 50),
        ("related", 3),
    ]
    assert "40 of 100 test images have a copy in training" in found.verdict


def test_only_what_was_looked_for_is_called_clean():
    assert "leaks" in findings_of(CLEAN, CHECKS, "images").clean
    found = findings_of(CLEAN | {"leaks": {}}, ["labels", "copies"], "boxes")
    assert found.clean == ["copies"]
    for name in ("flaws", "leaks", "missing or loose boxes"):
        assert name in " ".join(found.not_checked)


def test_the_terminal_holds_the_worst_case_in_fifteen_lines():
    bounds = {"interval": [20, 600], "found_wrong": 5, "spot_checked": 0}
    bounds |= {"worth_reading": {"rows": 400, "wrong": 200}, "class_names": "words"}
    part = {"listed": 300, "in_images": 200, "interval": [0, 900], "spot_checked": 0}
    bounds["proposals"] = dict.fromkeys(PROPOSED_KINDS, part)
    found = findings_of(EVERYTHING | bounds, [*CHECKS, "bounds"], "boxes")
    assert "between 20 and 600" in found.verdict
    assert {problem.kind for problem in found.problems} == set(WEIGHTS)
    lines = findings_lines(found, 14)
    assert len(lines) <= 14 and max(map(len, lines)) <= WIDTH
    assert "Next: " + found.problems[0].next_step in " ".join(lines)


def test_the_terminals_commands_can_be_pasted(tmp_path, monkeypatch):
    flagged = {0: ("wrong", 0.9), 4: ("ambiguous", 0.3)}
    folder = fake_audit(tmp_path / "my audit", flagged=flagged, copies=[(4, 5), (6, 9)])
    monkeypatch.chdir(tmp_path)
    text = summary(folder, is_whole=True)
    assert "1 label looks wrong." in text and "ghost apply 'my audit' --drop-copies" in text
    assert "copies under different labels" in text and "two classes" not in text


def test_the_map_keeps_clusters_apart_and_the_suspects_on_it():
    truth = np.arange(300) % 6
    points = lay_out(clusters(truth, 0.5))
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 1e9 * np.eye(300)
    assert (truth[distances.argmin(axis=1)] == truth).mean() > 0.98
    assert np.isfinite(lay_out(np.zeros((2, 1)))).all()
    rows = rows_to_map(100_000, np.array([99_999, 5]))
    assert len(set(rows)) == MOST_POINTS and {99_999, 5} < set(rows)


def test_a_folder_is_shown_with_pictures_and_its_names_stay_text(tmp_path):
    report = ghost.report(
        fake_audit(tmp_path, ODD_NAMES, flagged={7: ("wrong", 0.6), 2: ("wrong", 0.9)})
    )
    assert report.suspects["id"].to_pylist() == ["train/2", "train/7"]
    html = report._repr_html_()
    assert html.count("<img") == 4 and "<script" not in html and "<b>é" not in html
    assert "2 labels look wrong" in str(report)
    bars = report.figures["errors_by_class"].axes[0].patches
    assert [bar.get_width() for bar in bars] == [2]
    assert report.figures["class_balance"]._repr_png_().startswith(b"\x89PNG")


def test_a_table_is_shown_without_images_and_a_mismatch_is_named():
    labels = np.arange(90) % 3
    features, labels[0] = clusters(labels, 0.4), 1
    table = ghost.check_labels(labels, features=features)
    report = ghost.report(table, splits=["train"] * 60 + ["test"] * 30)
    assert report.suspects.to_pylist()[0]["id"] == 0
    assert "{:,} and {:,} of 90".format(*ghost.error_bounds(table)) in report.verdict
    assert "<img" not in report._repr_html_() and "copies" in report.findings.not_checked
    for given, options, message in [
        (table, {"images": np.zeros((5, 8, 8))}, "each of the 90 rows"),
        (pa.table({"label": [1]}), {}, "no column 'verdict'"),
        ("audit", {"images": []}, "go with a table"),
    ]:
        with pytest.raises(ghost.GhostError, match=message):
            ghost.report(given, **options)


@pytest.mark.slow
def test_the_example_notebook_runs(tmp_path):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(ROOT / "docs/example.ipynb", as_version=4)
    NotebookClient(
        notebook, resources={"metadata": {"path": tmp_path}}, startup_timeout=300
    ).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    of_table, found, figure, of_folder = outputs
    for report in (of_table, of_folder):
        assert report.data["text/html"].count("<img") > 24
    assert int(re.match(r"\d+", found.text)[0]) >= 27 and "image/png" in figure.data
