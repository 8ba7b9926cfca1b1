"""Small audits: in this process for speed, or through the real command."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ghost.data.decode import decode
from ghost.files import layout
from ghost.files.arrow import read_arrow
from ghost.stages.aggregate import aggregate
from ghost.stages.choose import choose_plan
from ghost.stages.conclude import conclude
from ghost.stages.inputs import write_inputs
from ghost.stages.judge import judge, self_check
from ghost.stages.neighbours import find_neighbours
from ghost.stages.plan import ROLES, run_count
from ghost.stages.train import train_runs
from ghost.stages.twins import find_twins

ROOT = Path(__file__).parent.parent
GHOST = [sys.executable, "-P", "-m", "ghost"]


def ghost(*arguments, **options):
    return subprocess.run([*GHOST, *map(str, arguments)], capture_output=True, text=True, **options)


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


def prepared(source, out, features=None, backbone="auto", epochs=None, **columns):
    store = decode(str(source), out, **columns)
    choose_plan(store, "quick", backbone, features, epochs=epochs).write(out)
    write_inputs(out, "cpu")
    return store


def audited(source, out, features=None, *, seeds=2, check=False, **options):
    """The audit table as arrays, and its notes."""
    prepared(source, out, features, **options)
    for name, role in ROLES.items():
        if check or not role.planted:
            train_runs(out, name, range(run_count(name, seeds)), seeds, "cpu")
    aggregate(out, seeds, 0.1)
    find_neighbours(out)
    find_twins(out)
    judge(out)
    if check:
        self_check(out)
    conclude(out, check)
    table, notes = read_arrow(out / layout.AUDIT)
    return {name: table[name].to_numpy() for name in table.column_names}, notes


def run_stamps(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("runs/*/[!.]*.arrow")}
