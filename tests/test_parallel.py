import os
import signal
import threading
import time
from _thread import interrupt_main
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from joblib.externals.loky import process_executor
from joblib.externals.loky.backend.process import LokyProcess

from ghost.parallel import ordered_map, worker_pool


def test_a_worker_that_grows_is_kept():
    def grow():
        os.held = b"x" * 400_000_000
        time.sleep(1.1)  # loky looks for leaks once a second
        return os.getpid()

    with worker_pool(1) as pool:
        assert pool.submit(grow).result() == pool.submit(os.getpid).result()


def test_ctrl_c_is_quiet_while_a_task_is_on_its_way(monkeypatch):
    failures, manager = [], process_executor._ExecutorManagerThread
    take_result, is_held = manager.process_result_item, threading.Event()

    def take_result_and_stall(self, result):
        take_result(self, result)
        is_held.set()
        while not self.executor_flags.shutdown:
            time.sleep(0.005)

    monkeypatch.setattr(manager, "process_result_item", take_result_and_stall)
    monkeypatch.setattr(threading, "excepthook", failures.append)
    with pytest.raises(KeyboardInterrupt), worker_pool(1) as pool:
        assert is_held.wait(60)
        job = pool.submit(time.sleep, 600)
        raise KeyboardInterrupt
    assert failures == []
    assert isinstance(job.exception(), process_executor.ShutdownExecutorError)


def test_no_thread_outlives_a_pool_with_a_large_task_unsent():
    before = set(threading.enumerate())
    with worker_pool(1) as pool:
        pool.submit(time.sleep, 600)
        large = pool.submit(len, bytes(5_000_000))
        while not large.running():
            time.sleep(0.005)
    assert set(threading.enumerate()) <= before


def test_ctrl_c_as_the_workers_start_leaves_none_behind(monkeypatch):
    workers, start, handler = [], LokyProcess.start, signal.getsignal(signal.SIGINT)

    def start_and_interrupt(self):
        start(self)
        workers.append(psutil.Process(self.pid))
        interrupt_main()  # as when a thread that does not mask the signal takes it

    monkeypatch.setattr(LokyProcess, "start", start_and_interrupt)
    # A shell starts background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), worker_pool(2):
            pytest.fail("the interrupt was lost")
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        assert [worker.is_running() for worker in workers] == [False, False]
    finally:
        signal.signal(signal.SIGINT, handler)
        for worker in filter(psutil.Process.is_running, workers):
            worker.kill()


def test_a_pool_starts_from_any_thread():
    with ThreadPoolExecutor(1) as other:
        assert other.submit(list, ordered_map(abs, [-1, -2, -3], 2)).result() == [1, 2, 3]
