"""Small audits: in this process for speed, or through the real command."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from ghost import steps
from ghost.cli import app
from ghost.files.arrow import read_arrow
from ghost.results import layout
from ghost.results.plan import ENSEMBLE, JUDGING, Plan, run_count
from ghost.results.store import Store
from ghost.settings import Request

ROOT = Path(__file__).parents[2]
GHOST = [sys.executable, "-P", "-m", "ghost"]


def ghost(*arguments, **options):
    return subprocess.run([*GHOST, *map(str, arguments)], capture_output=True, text=True, **options)


def run_command(*arguments):
    """In this process, so that a GhostError is raised as it is."""
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def require(is_there, reason):
    if not is_there:
        (pytest.fail if os.environ.get("GHOST_REQUIRE_TOOLS") else pytest.skip)(reason)


def can_unshare(flag):
    return shutil.which("unshare") and not subprocess.run(["unshare", flag, "true"]).returncode


def clusters(truth, spread=1.0, seed=0):
    """Features around one centre a class."""
    random = np.random.default_rng(seed)
    return random.normal(random.normal(size=(max(truth) + 1, 24))[truth], spread)


def write_source(folder, labels, features=None, **arrays):
    """An .npz of noise images, and the path of its features."""
    images = np.random.default_rng(0).integers(0, 256, (len(labels), 8, 8), np.uint8)
    folder.mkdir(exist_ok=True)
    np.savez(folder / "source.npz", images=images, labels=labels, **arrays)
    np.save(folder / "features.npy", clusters(labels) if features is None else features)
    return folder / "source.npz", folder / "features.npy"


def request_for(source, features=None, **settings):
    return Request(source=source, features=features, **{"cores": 1, "cache": "none"} | settings)


def prepared(source, out, features=None, **settings):
    for step in (steps.DECODE, steps.PLAN, steps.PREPARE):
        step.update(out, request_for(source, features, **settings))
    return Store.open(out)


def audited(source, out, features=None, *, seeds=2, check=False, **settings):
    """The audit table as arrays, and its notes. With no seeds, there is no matrix."""
    from ghost.steps.train import train_runs

    prepared(source, out, features, **settings)
    request = request_for(source, features, seeds=seeds or 1, self_check=check, **settings)
    steps.TWINS.update(out, request)
    for role in filter(Plan.read(out).needs, (JUDGING, ENSEMBLE)):
        train_runs(out, role, range(run_count(role, seeds)), seeds, "cpu")
    judging = steps.NEIGHBOURS, steps.NAMES, steps.FLAWS, steps.EVIDENCE, steps.JUDGE
    optional = [steps.SELF_CHECK] * check + [steps.AGGREGATE] * bool(seeds)
    for step in (*judging, *optional, steps.CONCLUDE):
        step.update(out, request)
    table, notes = read_arrow(out / layout.AUDIT)
    return {name: table[name].to_numpy() for name in table.column_names}, notes


def run_stamps(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("runs/*/[!.]*.arrow")}
