"""Ordered parallel maps that hold only a few items in memory."""

import os
import queue
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any, TypeVar

from ghost.errors import GhostError

Item = TypeVar("Item")
Result = TypeVar("Result")

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def worker_pool(workers: int) -> Iterator[Executor]:
    """Processes of one thread each, which end with the block or with this process.

    They are loky's, since the standard ones run the user's script again as they start.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        workers, initializer=_follow, initargs=(os.getpid(),), env=ONE_THREAD
    )
    try:
        with _interrupts_put_off():
            _start_deaf_to_interrupts(pool)
        yield pool
    except BrokenExecutor as error:
        raise GhostError(
            "a worker process died, most likely out of memory; try fewer --cores"
        ) from error
    finally:
        _kill(pool)


def _kill(pool: Any) -> None:
    """Stop at once. loky alone does that cleanly only when no task is on its way to a worker."""
    # It drops the waiting tasks, and would then fail to find them by these numbers.
    with suppress(queue.Empty):
        while True:
            pool._work_ids.get_nowait()
    calls = pool._call_queue
    pool.shutdown(kill_workers=True)
    if calls and calls._thread:
        calls._reader.close()  # or its thread waits for ever to send a task to the dead
        calls._thread.join(timeout=5)


@contextmanager
def _interrupts_put_off() -> Iterator[None]:
    """Ctrl-C strikes after the block, since a half-started worker prints a traceback."""
    handler, heard = signal.getsignal(signal.SIGINT), []
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: heard.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if heard:
            handler(*heard[0])


def _start_deaf_to_interrupts(pool: Executor) -> None:
    """Ctrl-C is left to this process. The first task starts the workers, which inherit the mask."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows, where each worker sees to it
        return
    resource_tracker.ensure_running()  # it would lift the mask as it starts
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        pool.submit(int)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _follow(parent: int) -> None:
    import psutil
    from joblib.externals.loky import process_executor

    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_when_orphaned() -> None:
        # Windows keeps naming a parent that has died, and its launcher may stand in between.
        with suppress(psutil.NoSuchProcess):
            audit = psutil.Process(parent)
            while audit.is_running() and audit.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        os._exit(1)

    # loky has no option for this, and would take torch and the data for a leak, and start anew.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    threading.Thread(target=exit_when_orphaned, daemon=True).start()


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], cores: int
) -> Iterator[Result]:
    """In processes, for work that spends its time in Python."""
    if cores == 1:
        yield from map(function, items)
        return
    with worker_pool(cores) as pool:
        yield from _in_order(pool, function, items, 2 * cores)


def threaded_map(
    function: Callable[[Item], Result], items: Iterable[Item], cores: int
) -> Iterator[Result]:
    pool = ThreadPoolExecutor(cores)
    try:
        yield from _in_order(pool, function, items, 2 * cores)
    finally:
        pool.shutdown(cancel_futures=True)


def _in_order(
    pool: Executor, function: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(pool.submit(function, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
