"""After any accident, the same command finishes with the same table."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from itertools import cycle

import numpy as np
import psutil
import pytest
from audits import GHOST, can_unshare, ghost, require, run_command, run_stamps, write_source

import ghost as library

pytestmark = pytest.mark.slow

# The audit is stopped as soon as each of these exists.
MILESTONES = ["work/index.arrow", "work/inputs.npy", "work/evidence.arrow", "report.html"]
MILESTONES += ["runs/*/seed_0.arrow", "work/ghosts.arrow", "sanity.png"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The options of an audit, and its finished folder."""
    folder = tmp_path_factory.mktemp("unbroken")
    source, features = write_source(folder, np.arange(90) % 3)
    settings = {"features": features, "seeds": 2, "epochs": 3, "self_check": False}
    assert len(library.audit(source, out=folder / "out", **settings)) == 90
    options = [source, f"--features={features}", "--seeds=2", "--epochs=3", "--no-self-check"]
    return options, folder / "out"


def finishes_the_same(unbroken, out, *more):
    """In this process, which has loaded the libraries already."""
    options, reference = unbroken
    finished = run_stamps(out)
    run_command("audit", *options, "--out", out, *more)
    assert (out / "audit.csv").read_text() == (reference / "audit.csv").read_text()
    assert (out / "report.html").exists()
    assert not list(out.rglob(".partial*"))
    return {path.name for path, _ in finished.items() - run_stamps(out).items()}


@contextmanager
def running(options, out, *more):
    command = [*GHOST, "audit", *options, "--out", out, "--cores=1", *more]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(process, out, pattern):
    """All of the audit's other processes, once a file like this exists."""
    while not any(out.glob(pattern)):
        assert process.poll() is None, f"the audit ended before {pattern}: {process.stderr.read()}"
        time.sleep(0.005)
    return psutil.Process(process.pid).children(recursive=True)


def test_killed_and_interrupted_at_every_stage(unbroken, tmp_path):
    out, finished = tmp_path / "it's {a} $HOME é", {}
    for milestone, stop in zip(MILESTONES, cycle((signal.SIGKILL, signal.SIGINT))):
        with running(unbroken[0], out) as process:
            family = wait_for(process, out, milestone)
            # A kill strikes one process, and Ctrl-C the whole group.
            (os.kill if stop == signal.SIGKILL else os.killpg)(process.pid, stop)
            assert "Traceback" not in process.stderr.read()
            # On a busy machine the last signals can come too late.
            assert process.wait() in (128 + stop, -stop) or (out / "suspects.png").exists()
        assert all(map(has_ended, family))
        assert finished.items() <= run_stamps(out).items()
        finished = run_stamps(out)
        if milestone == "report.html":
            assert not finished
            assert "still being trained" in (out / "report.html").read_text()
    assert finishes_the_same(unbroken, out) == set()
    assert "still being trained" not in (out / "report.html").read_text()


def test_snakemake_and_the_plain_function_finish_each_others_work(unbroken, tmp_path):
    out = tmp_path / "out"
    begun = ghost("audit", *unbroken[0], "--out", out, "--", "--until", "prepare")
    assert (begun.returncode, begun.stderr) == (0, "")
    assert not (out / "audit.arrow").exists()
    inputs = (out / "work/inputs.npy").stat().st_mtime_ns
    finishes_the_same(unbroken, out)
    assert (out / "work/inputs.npy").stat().st_mtime_ns == inputs

    next(out.glob("runs/*/seed_1.arrow")).unlink()
    files = {path: path.stat().st_mtime_ns for path in out.glob("work/*/*.json")}
    run_command("audit", *unbroken[0], "--out", out, "--", "-n")
    assert files == {path: path.stat().st_mtime_ns for path in files}
    beliefs = (out / "work/beliefs.arrow").stat().st_mtime_ns
    assert finishes_the_same(unbroken, out, "--", "--keep-going") == set()
    assert len(run_stamps(out)) == 2
    assert (out / "work/beliefs.arrow").stat().st_mtime_ns == beliefs


def test_snakemakes_jobs_end_with_their_launcher(unbroken, tmp_path):
    out = tmp_path / "out"
    with running(unbroken[0], out, "--", "--keep-going") as process:
        family = wait_for(process, out, "logs/plan.log")
        process.kill()
    assert len(family) > 1
    assert all(map(has_ended, family))
    finishes_the_same(unbroken, out)


def has_ended(process):
    for _ in range(200):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_a_truncated_run_alone_is_trained_again(unbroken, tmp_path):
    out = shutil.copytree(unbroken[1], tmp_path / "out")
    [run] = out.glob("runs/*/seed_1.arrow")
    os.truncate(run, 700)
    os.truncate(out / "audit.arrow", 700)
    assert finishes_the_same(unbroken, out) == {"seed_1.arrow"}


def test_a_copy_follows_new_settings(unbroken, tmp_path):
    out = shutil.copytree(unbroken[1], tmp_path / "out")
    finished = run_stamps(out)
    run_command("audit", *unbroken[0], "--threshold=0.3", "--out", out)
    assert "distance under 0.3" in (out / "report.html").read_text()
    assert run_stamps(out) == finished


def test_a_second_audit_into_one_folder_refuses(unbroken, tmp_path):
    with running(unbroken[0], tmp_path / "out") as first:
        wait_for(first, tmp_path / "out", "work/index.arrow")
        first.send_signal(signal.SIGSTOP)
        with pytest.raises(library.GhostError, match="another audit is running"):
            run_command("audit", *unbroken[0], "--out", tmp_path / "out")
        assert first.poll() is None


def test_a_full_disk(unbroken, tmp_path):
    require(can_unshare("-m"), "a small disk needs root, to mount it in a namespace of its own")
    disk, out = tmp_path / "disk", tmp_path / "out"
    disk.mkdir()
    # The disk goes with the namespace, so what fitted on it is copied out.
    script = (
        'disk=$1 out=$2; shift 2; mount -t tmpfs -o size=200k tmpfs "$disk" || exit 99; '
        '"$@" --out "$disk/out"; code=$?; cp -a "$disk/out" "$out"; exit $code'
    )
    command = ["unshare", "-m", "sh", "-c", script, "sh", disk, out, *GHOST, "audit", *unbroken[0]]
    done = subprocess.run([*command, "--cores=1"], capture_output=True, text=True)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert "No space left" in line or "is full" in line
    assert (out / "work/index.arrow").exists()
    assert finishes_the_same(unbroken, out) == set()
