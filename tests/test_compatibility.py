"""What a released version offered still works, and what it wrote still opens."""

import inspect
import re
import shutil
from pkgutil import resolve_name

import numpy as np
import pytest
import yaml
from audits import ROOT, prepared, write_source
from typer.main import get_command
from typer.testing import CliRunner

from ghost import GhostError, apply, class_probabilities
from ghost.cli import app
from ghost.files.arrow import read_arrow
from ghost.files.keys import hash_files
from ghost.files.runs import read_run
from ghost.results import layout
from ghost.workflow.settings import read_config

RELEASED = yaml.safe_load((ROOT / "tests/stored/release_1.yaml").read_text())


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_every_command_keeps_its_flags():
    for words, flags in RELEASED["commands"].items():
        command = get_command(app)
        for word in words.split():
            command = command.commands[word]
        offered = {
            flag for option in command.params for flag in option.opts + option.secondary_opts
        }
        assert set(flags.split()) <= offered, words


def test_every_name_keeps_its_arguments_in_order():
    for name, arguments in RELEASED["names"].items():
        found, wanted = resolve_name(name), arguments.split()
        assert not wanted or list(inspect.signature(found).parameters)[: len(wanted)] == wanted, (
            name
        )


def test_every_config_key_keeps_its_default_and_every_rule_its_name():
    defaults, given = read_config({}).model_dump(), read_config(RELEASED["config"]).model_dump()
    assert given == defaults | {"datasets": {}}
    rules = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    assert set(RELEASED["rules"].split()) <= set(re.findall(r"^rule (\w+):", rules, re.MULTILINE))


def test_the_released_sequence_of_steps_still_audits(tmp_path):
    truth = np.arange(90) % 3
    source, features = write_source(tmp_path, truth)
    np.savez(source, images=np.load(source)["images"], labels=np.where(np.arange(90), truth, 1))
    out = tmp_path / "out"
    run("decode", source, "--out", out)
    run("plan", out, "--features", features, "--epochs=2", "--self-check")
    for step in (
        *("prepare", "train --seeds 1", "aggregate --seeds 1", "train --role strict --last 0"),
        *("train --role planted-ghost --last 0", "neighbours", "twins", "judge --planted"),
        *("judge", "conclude", "report"),
    ):
        name, *flags = step.split()
        run(name, out, *flags)
    table, notes = read_arrow(out / layout.AUDIT)
    assert table["suggested"].to_pylist() == [*map(str, truth)]
    assert (notes["seeds"], notes["self_check"]["planted"]) == (1, 1)


@pytest.fixture
def stored(tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "tests/stored/format_1", tmp_path / "audit")
    monkeypatch.chdir(folder)  # it names its source by a relative path
    return folder


def test_results_of_format_1_open_whole(stored):
    table, notes = read_arrow(stored / layout.AUDIT)
    assert (notes["format_version"], notes["classes"]) == (1, ["ant", "bee", "cat"])
    assert [row["id"] for row in table.to_pylist() if row["verdict"] == "wrong"] == ["train/0"]
    assert {len(read_run(run)[0].row) for run in stored.glob("runs/*/seed_*")} == {30}
    assert class_probabilities(stored)[0].argmax() == 0
    run("report", stored)
    assert all(finding[:40] in (stored / layout.PAGE).read_text() for finding in notes["findings"])
    run("plot", "suspects", stored)


def test_the_steps_go_on_from_format_1_to_the_same_table(stored):
    before = read_arrow(stored / layout.AUDIT)[0]
    run("aggregate", stored, "--seeds=2")
    run("conclude", stored)
    after, notes = read_arrow(stored / layout.AUDIT)
    assert after.select(before.column_names).to_pydict() == before.to_pydict()
    assert notes["self_check"]["planted"] == 1
    run("judge", stored)
    run("conclude", stored)
    assert read_arrow(stored / layout.AUDIT)[0]["suggested"].equals(before["suggested"])


def test_decisions_and_suggestions_of_format_1_apply(stored, tmp_path):
    apply(stored, stored / "decisions.csv", out=tmp_path / "fixed.npz")
    assert np.load(tmp_path / "fixed.npz")["labels"][:3].tolist() == ["ant", "cat", "ant"]
    log = apply(stored, out=tmp_path / "accepted.npz", accept_above=0.5)
    assert log.select(["id", "label"]).to_pylist() == [{"id": "train/0", "label": "ant"}]


def test_format_1_remembers_the_order_that_its_features_had(stored, tmp_path):
    features = tmp_path / "f.npy"
    np.save(features, np.eye(30))
    plan = stored / layout.PLAN
    plan.write_text(
        re.sub(
            r'"inputs_key": "\w+"', f'"inputs_key": "{hash_files([features])}"', plan.read_text()
        )
    )
    arrays = {name: array[::-1] for name, array in np.load(stored / "source.npz").items()}
    np.savez(tmp_path / "reversed.npz", **arrays)
    with pytest.raises(GhostError, match="order has changed"):
        prepared(tmp_path / "reversed.npz", stored, features)
