"""After any accident, the same command finishes with the same table."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from audits import GHOST, can_unshare, ghost, require, run_stamps, write_source

import ghost as library

STAGES = ["decode", "plan", "prepare", "train", "aggregate", "neighbours", "twins", "judge"]
STAGES += ["conclude", "plot", "report"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The options of an audit, and its finished folder."""
    folder = tmp_path_factory.mktemp("unbroken")
    source, features = write_source(folder, np.arange(90) % 3)
    settings = {"features": features, "seeds": 2, "epochs": 3, "self_check": False}
    assert len(library.audit(source, out=folder / "out", **settings)) == 90
    options = [source, f"--features={features}", "--seeds=2", "--epochs=3", "--no-self-check"]
    return options, folder / "out"


def finishes_the_same(unbroken, out):
    options, reference = unbroken
    finished = run_stamps(out)
    done = ghost("audit", *options, "--out", out)
    assert done.returncode == 0, done.stderr
    assert (out / "audit.csv").read_text() == (reference / "audit.csv").read_text()
    assert (out / "report.html").exists()
    assert not list(out.rglob(".partial*"))
    return {path.name for path, _ in finished.items() - run_stamps(out).items()}


@contextmanager
def running(options, out):
    command = [*GHOST, "audit", *options, "--out", out, "--cores=1"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_job(process, stages):
    """The first of `stages` seen running, and all of the audit's processes."""
    while process.poll() is None:
        try:
            family = psutil.Process(process.pid).children(recursive=True)
            for line in (member.cmdline() for member in family):
                if line[3:5] == ["-m", "ghost"] and line[5] in stages:
                    return line[5], family
        except psutil.Error:
            pass
        time.sleep(0.02)
    pytest.fail(f"the audit ended before {stages}: {process.stderr.read()}")


def test_killed_and_interrupted_at_every_stage(unbroken, tmp_path):
    out, waiting, finished = tmp_path / "it's {a} $HOME é", set(STAGES), {}
    while waiting:
        stages = waiting
        for stop in (signal.SIGKILL, signal.SIGINT):
            with running(unbroken[0], out) as process:
                stage, family = wait_for_job(process, stages)
                os.killpg(process.pid, stop)
                assert "Traceback" not in process.stderr.read()
                assert process.wait() == (130 if stop == signal.SIGINT else -stop)
            _, alive = psutil.wait_procs(family, timeout=0.2)
            assert all(has_ended(member) for member in alive)
            assert finished.items() <= run_stamps(out).items()
            finished, stages = run_stamps(out), {stage}
        waiting -= stages
    assert finishes_the_same(unbroken, out) == set()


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


def test_a_copy_without_snakemakes_records_follows_new_settings(unbroken, tmp_path):
    out = shutil.copytree(
        unbroken[1], tmp_path / "out", ignore=shutil.ignore_patterns(".snakemake")
    )
    finished = run_stamps(out)
    assert "distance under 0.3" in " ".join(
        ghost("audit", *unbroken[0], "--threshold=0.3", "--out", out).stdout.split()
    )
    assert run_stamps(out) == finished


def test_a_second_audit_into_one_folder_refuses(unbroken, tmp_path):
    with running(unbroken[0], tmp_path / "out") as first:
        wait_for_job(first, {"decode"})
        second = ghost("audit", *unbroken[0], "--out", tmp_path / "out")
        assert first.poll() is None
    assert second.returncode == 1
    assert "another audit is running" in second.stderr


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
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert "No space left" in line or "is full" in line
    assert run_stamps(out)
    assert finishes_the_same(unbroken, out) == set()
