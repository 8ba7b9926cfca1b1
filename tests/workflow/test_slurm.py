import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from audits import ROOT, can_unshare, require, run_command, write_source

from ghost.workflow.resources import memory_mb

pytestmark = pytest.mark.slow

OPTIONS = ["--epochs=1", "--no-self-check"]


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    require(shutil.which("slurmctld") and can_unshare("-n"), "needs Slurm installed, and root")
    folder = tmp_path_factory.mktemp("slurm")
    script = [
        ROOT / "tests/support/with-slurm",
        sys.executable,
        "-P",
        ROOT / "tests/support/slurm_session.py",
    ]
    source = write_source(folder, np.arange(90) % 3)[0]  # with no features, folds are trained too
    subprocess.run([*script, folder / "my audit", source, *OPTIONS], check=True, timeout=900)
    lines = (folder / "jobs.txt").read_text().splitlines()
    jobs = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]
    return folder, sorted(jobs, key=lambda job: int(job["JobId"]))


def test_slurm_gives_the_local_result(session):
    folder, _ = session
    run_command("audit", folder / "source.npz", *OPTIONS, "--seeds=1", "--out", folder / "local")
    assert (folder / "on_cpus.csv").read_text() == (folder / "local/audit.csv").read_text()


def test_a_cancelled_job_is_retried_with_twice_the_memory(session):
    _, jobs = session
    [cancelled] = [job for job in jobs if job["JobState"] == "CANCELLED"]
    [retry] = [
        job for job in jobs[jobs.index(cancelled) + 1 :] if job["Comment"] == cancelled["Comment"]
    ]
    assert retry["JobState"] == "COMPLETED"
    assert int(retry["MinMemoryNode"][:-1]) == 2 * int(cancelled["MinMemoryNode"][:-1]) > 4000


def test_a_users_profile_finds_its_script_and_the_plan_stays_on_the_login_node(session):
    folder, jobs = session
    assert [job for job in jobs if job["Comment"] == "own"]
    assert list(folder.glob("my audit/runs/*/seed_1.arrow"))
    assert not [job for job in jobs if job["Comment"].startswith("rule_plan")]


def test_a_time_limit_keeps_the_gpu_and_retries_stop_growing(session):
    tries = [job for job in session[1] if job["Partition"] == "gpu"]
    assert {("gpu" in job["TresPerJob"], job["TimeLimit"]) for job in tries} == {(True, "01:17:00")}
    assert [int(job["MinMemoryNode"][:-1]) // 2000 for job in tries] == [1, 2]
    asked = [memory_mb("train", session[0] / "my audit", "", attempt) for attempt in (1, 2, 3, 4)]
    assert [megabytes // 2000 for megabytes in asked] == [1, 2, 4, 4]


def test_a_job_that_holds_a_gpu_does_not_train_on_the_cpu(session):
    folder, _ = session
    assert "no CUDA device" in (folder / "gpu_error.txt").read_text()
    assert not list(folder.glob("my audit/runs/*/seed_2.arrow"))
