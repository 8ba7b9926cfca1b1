"""Folders and decisions of both layouts of format 1 open, report and apply."""

import json
import re
import shutil

import numpy as np
import pytest
from audits import ROOT, audited, prepared, run_command

from ghost import GhostError, apply, class_probabilities
from ghost.files.arrow import FORMAT_VERSION, read_arrow
from ghost.files.keys import hash_files
from ghost.files.runs import read_run
from ghost.results import layout
from ghost.results.notes import VERDICT_COLUMNS, AuditNotes
from ghost.results.readers import read_audit_table, taken_decisions
from ghost.results.store import Store, StoreNotes


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "tests/stored/format_1", tmp_path / "audit")
    monkeypatch.chdir(folder)  # it names its source by a relative path
    return folder


@pytest.fixture
def boxes(tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "tests/stored/format_1_boxes", tmp_path / "stored")
    monkeypatch.chdir(folder)
    return folder / "audit"


@pytest.fixture(params=["earlier", "boxes"])
def stored(request):
    return request.getfixturevalue(request.param)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_value_is_kept_and_all_that_is_missing_is_added(stored):
    before, (saved, saved_notes) = contents(stored), read_arrow(stored / layout.AUDIT)
    store = Store.open(stored)
    table, notes = read_audit_table(store)
    assert saved_notes["format_version"] == 1
    assert table.select(saved.column_names).to_pydict() == saved.to_pydict()
    assert saved_notes.items() <= notes.items()
    assert set(VERDICT_COLUMNS.names) <= set(table.column_names)
    assert AuditNotes.__required_keys__ <= notes.keys()
    assert StoreNotes.__required_keys__ <= store.notes.keys()
    assert {len(read_run(run)[0].row) for run in stored.glob("runs/*/seed_*")} == {len(store)}
    assert class_probabilities(stored).shape == (len(table), 3)
    assert contents(stored) == before


def test_the_page_and_the_figures_are_drawn(stored):
    run_command("report", stored)
    suspect = {"audit": "train/0", "stored": "images/02.png#1"}[stored.cwd().name]
    assert suspect in (stored / layout.PAGE).read_text()
    for figure in ("suspects", "sanity", "grid", "twins"):
        run_command("plot", figure, stored)
        assert (stored / f"{figure}.png").read_bytes().startswith(b"\x89PNG")


def test_decisions_and_suggestions_of_the_earlier_layout_apply(earlier, tmp_path):
    apply(earlier, earlier / "decisions.csv", out=tmp_path / "fixed.npz")
    assert np.load(tmp_path / "fixed.npz")["labels"][:3].tolist() == ["ant", "cat", "ant"]
    log = apply(earlier, out=tmp_path / "accepted.npz", accept_above=0.5)
    assert log.select(["id", "label"]).to_pylist() == [{"id": "train/0", "label": "ant"}]


@pytest.mark.parametrize("file", [None, "audit/decisions.csv"])
def test_decisions_about_boxes_apply(boxes, tmp_path, file):
    assert taken_decisions(Store.open(boxes)) == {0: "square", 4: None, 5: "square"}
    apply(boxes, file, out=tmp_path / "fixed")
    wanted = json.loads((boxes.parent / "source/instances.json").read_text())
    wanted["annotations"][0]["category_id"] = 2
    del wanted["annotations"][4]
    assert json.loads((tmp_path / "fixed/instances.json").read_text()) == wanted


def test_a_new_audit_takes_over_the_folder_and_its_decisions(boxes):
    decisions = [str(boxes / "decisions.csv")]
    table, notes = audited(
        "source", boxes, "features.npy", seeds=0, image_size=12, decisions=decisions
    )
    assert (notes["format_version"], notes["decided"]) == (FORMAT_VERSION, 3)
    assert (len(table["id"]), table["label"][0]) == (59, "square")


def test_a_single_step_does_not_overwrite_the_earlier_layout(earlier):
    before = contents(earlier)
    with pytest.raises(GhostError, match="run `ghost audit` on it again"):
        run_command("conclude", earlier)
    assert contents(earlier) == before


def test_the_earlier_layout_remembers_the_order_that_its_features_had(earlier, tmp_path):
    features = tmp_path / "f.npy"
    np.save(features, np.eye(30))
    plan, key = earlier / layout.PLAN, f'"inputs_key": "{hash_files([features])}"'
    plan.write_text(re.sub(r'"inputs_key": "\w+"', key, plan.read_text()))
    arrays = {name: array[::-1] for name, array in np.load(earlier / "source.npz").items()}
    np.savez(tmp_path / "reversed.npz", **arrays)
    with pytest.raises(GhostError, match="order has changed"):
        prepared(tmp_path / "reversed.npz", earlier, features)
