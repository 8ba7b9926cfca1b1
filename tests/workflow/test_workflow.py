"""The Snakefile as people run it from a checkout."""

import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import yaml
from audits import ROOT, ghost, run_command, run_stamps, write_source
from tiny_models import tiny_dinov2
from tiny_sources import write_files

from ghost import GhostError
from ghost.files.arrow import read_arrow

pytestmark = pytest.mark.slow

SANITY = "results/mine/sanity.png"


@pytest.fixture
def snakemake(tmp_path):
    write_source(tmp_path, np.arange(60) % 3)
    mine = {"source": "source.npz", "features": "features.npy"}
    config = {"seeds": 2, "epochs": 2, "self_check": False, "datasets": {"mine": mine}}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(config))

    def run(*arguments, fails=False):
        command = [sys.executable, "-P", "-m", "snakemake", "-s", ROOT / "Snakefile"]
        command += ["--configfile", "mine.yaml", "--cores", "2", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        assert "Traceback" not in done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def rules(output):
    return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE))


def test_only_what_a_change_touches_is_done_again(snakemake, tmp_path):
    out = tmp_path / "results" / "mine"
    output = snakemake(SANITY)
    assert rules(output) == {"decode", "plan", "prepare", "train", "aggregate", "matrix_figures"}
    assert "The sanity matrix holds" in output
    first = run_stamps(out)
    assert sorted(path.name for path in first) == ["seed_0.arrow", "seed_1.arrow"]
    assert read_arrow(min(first))[1]["backend"] == "cpu"

    assert "Nothing to be done" in snakemake(SANITY)
    changed = snakemake("-n", SANITY, "--config", "threshold=0.5")
    assert rules(changed) == {"aggregate", "matrix_figures"}

    forced = snakemake("-n", SANITY, "--forcerun", "decode", "--config", "threshold=0.5")
    assert rules(forced) == {"decode", "aggregate", "matrix_figures"}

    more = snakemake("results/mine/sanity.csv", "--config", "seeds=3")
    assert rules(more) == {"train", "aggregate"}
    assert [path.name for path, _ in run_stamps(out).items() - first.items()] == ["seed_2.arrow"]

    snakemake(SANITY, "--config", "epochs=3")
    assert first.items() < run_stamps(out).items()
    assert len(run_stamps(out)) == 5

    snakemake(SANITY, "--report", "report.zip", "--config", "epochs=3")
    with zipfile.ZipFile(tmp_path / "report.zip") as report:
        assert any(name.endswith("sanity.png") for name in report.namelist())
        assert b"every seed chose the same ghost class" in report.read("report/report.html")

    write_source(tmp_path, np.arange(60) % 4)
    assert "decode" in rules(snakemake("-n", SANITY, "--config", "epochs=3"))


def test_features_come_in_shards(snakemake, tmp_path):
    photos = write_files(tmp_path / "photos", [f"{c}/{i}.png" for c in "ab" for i in range(5)])
    entry = {"source": str(photos), "backbone": tiny_dinov2(tmp_path / "net"), "images_per_job": 5}
    config = {"datasets": {"mine": entry}, "cache": "shared"}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(config))
    said = snakemake("results/mine/work/inputs.npy")
    assert said.count("0 cached, 5 to compute") == 2
    assert "10 cached, 0 to compute" in said


def test_an_unknown_key_stops_everything(snakemake, tmp_path):
    assert "unknown config key 'sedes'" in snakemake(SANITY, "--config", "sedes=3", fails=True)
    assert not (tmp_path / "results").exists()


def test_every_documented_target_has_a_path(snakemake):
    targets = [
        f"results/bench/{name}.png" for name in ("loss", "training", "scale", "detection", "audit")
    ]
    targets += ["paper", "results/hungarian/accuracy.png", "results/svhn/report.html"]
    expected = {"comparison", "train_relabelled", "analyses", "hungarian", "bench_speed", "fetch"}
    assert expected <= rules(snakemake("-n", *targets))


def test_downloads_stay_on_the_login_node(snakemake):
    broken_cluster = "--executor=cluster-generic", "--cluster-generic-submit-cmd=false", "--jobs=1"
    target = "results/fashion-sample/sanity.png"
    assert "localrule fetch:" in snakemake(target, "--until=fetch", *broken_cluster)


def test_help_loads_no_heavy_library():
    code = "import sys, ghost.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"torch", "numpy", "pyarrow", "snakemake", "matplotlib"} & set(loaded)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--learning-rate=1e30", "--seeds=1", "--epochs=3"], "became NaN in epoch"),
        (["--label-column=kind"], "kind"),
        (["--seeds=0"], "invalid setting seeds"),
    ],
)
def test_a_failure_is_one_line(tmp_path, options, message):
    source, _ = write_source(tmp_path, np.arange(30) % 3)
    done = ghost("audit", source, "--out", tmp_path / "out", "--cores=1", *options)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert line.startswith("Error: ")
    assert message in line
    assert "Error" not in done.stdout
    assert not run_stamps(tmp_path / "out")
    assert not list(tmp_path.rglob(".partial*"))


def test_results_never_land_on_the_source(tmp_path):
    source = tmp_path / "audit.csv"
    source.write_text("path,label\n")
    with pytest.raises(GhostError, match="would overwrite"):
        run_command("audit", source, "--out", tmp_path)
    assert list(tmp_path.iterdir()) == [source]


def test_a_folders_own_files_are_never_taken_for_results(tmp_path):
    (tmp_path / "groups.csv").write_text("mine")
    with pytest.raises(GhostError, match=r"has its own groups\.csv"):
        run_command("audit", "fashion-sample", "--out", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
