import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from ghost import GhostError
from ghost.log import log, quietly
from ghost.parallel import ordered_map
from ghost.workers import WorkerPool

SCRIPT = """
import os, time
from ghost.workers import WorkerPool
print("started", flush=True)
try:
    with WorkerPool(1) as pool:
        print(pool.submit(os.getpid).result(), flush=True)
        pool.submit(time.sleep, 600).result()
except KeyboardInterrupt:
    pass
"""


def test_results_errors_and_log_lines_come_back(capsys):
    with WorkerPool(1) as pool:
        assert pool.submit(os.getenv, "OMP_NUM_THREADS").result() == "1"
        assert pool.submit(print, "from a library", flush=True).result() is None
        with pytest.raises(ValueError, match="invalid literal"):
            pool.submit(int, "x").result()
        pool.submit(log.info, "100% said").result()
        with quietly(True):
            pool.submit(log.info, "unsaid").result()
            pool.submit(log.warning, "careful").result()
    assert tuple(capsys.readouterr()) == ("100% said\n", "Warning: careful\n")


def test_a_worker_that_dies_is_reported():
    with WorkerPool(1) as pool, pytest.raises(GhostError, match="a worker process died"):
        pool.submit(os._exit, 9).result()


@pytest.mark.parametrize("delay", [0, 0.02, 0.4])
def test_nothing_outlives_a_pool_that_is_stopped_in_the_middle_of_large_messages(delay):
    threads, children = set(threading.enumerate()), psutil.Process().children()
    with pytest.raises(KeyboardInterrupt), WorkerPool(2) as pool:
        pool.submit(time.sleep, 600)
        for _ in range(10):
            pool.submit(bytes, 30_000_000)
            pool.submit(len, bytes(3_000_000))
        time.sleep(delay)
        raise KeyboardInterrupt
    assert set(threading.enumerate()) <= threads
    assert psutil.Process().children() == children


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_quietly_with_a_script_that_has_no_main_guard(tmp_path, stop):
    (tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, "-P", tmp_path / "script.py"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        # A shell starts background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as script:
        assert script.stdout.readline() == "started\n"
        assert int(script.stdout.readline()) != script.pid
        os.killpg(script.pid, stop)
        # The worker holds this pipe too, so it ends only when both have.
        assert script.communicate(timeout=60)[0] == ""


def test_a_pool_starts_from_any_thread():
    with ThreadPoolExecutor(1) as other:
        assert other.submit(list, ordered_map(abs, [-1, -2, -3], 2)).result() == [1, 2, 3]
