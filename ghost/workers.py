"""A pool of worker processes that stops at once and quietly, whatever stops it.

The standard pool runs the user's script again in each worker. It and loky also share one queue
among the workers, which hangs if one is killed as it writes. Here each has pipes of its own, and
a thread of a standard thread pool talks to it.
"""

import gc
import logging
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from logging.handlers import QueueHandler
from types import SimpleNamespace
from typing import IO, Any, TypeVar

from ghost.errors import GhostError
from ghost.log import log

Result = TypeVar("Result")

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class WorkerPool(ThreadPoolExecutor):
    """Processes of one thread each. Shutting it down kills them, with any unfinished work."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self.processes: dict[int, subprocess.Popen[bytes]] = {}  # by the thread that talks to each
        self.starting, self.is_closed = threading.Lock(), False
        self.is_released = threading.Event()

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return super().submit(self._run, pickle.dumps((log.level, fn, args, kwargs)))

    def reserve_one(self) -> None:
        """Keep one worker idle until `release`, which leaves its core to this process."""
        self.is_released.clear()
        super().submit(self.is_released.wait)

    def release(self) -> None:
        self.is_released.set()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with self.starting:
            self.is_closed = True
            for process in self.processes.values():
                process.kill()
        self.release()
        super().shutdown(cancel_futures=True)
        for process in self.processes.values():
            with suppress(OSError), process:  # closes the pipes, and waits
                pass

    def _run(self, task: bytes) -> Any:
        process = self._process_of_this_thread()
        assert process.stdin and process.stdout
        try:
            _send(process.stdin, task)
            while isinstance(reply := pickle.load(process.stdout), logging.LogRecord):
                log.handle(reply)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise GhostError(
                "a worker process died, most likely out of memory; try fewer --cores"
            ) from error
        result, failure = reply
        if failure is not None:
            raise failure
        return result

    def _process_of_this_thread(self) -> subprocess.Popen[bytes]:
        thread = threading.get_ident()
        with self.starting:
            if self.is_closed:
                raise GhostError("the workers were stopped")
            if thread not in self.processes:
                self.processes[thread] = subprocess.Popen(
                    [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    process_group=0 if os.name == "posix" else None,  # out of Ctrl-C's reach
                )
            return self.processes[thread]


def collect_garbage_rarely() -> None:
    """At Python's usual rate, collecting is an eighth of the time that imports take."""
    gc.set_threshold(50_000)


def serve() -> None:
    """A worker's life: tasks come in on standard input, and results and log records go out."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_garbage_rarely()
    tasks, replies = queue.SimpleQueue[bytes](), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not mix with the replies
    sending = threading.Lock()

    def reply(message: object) -> None:
        with sending:
            try:
                _send(replies, message)
            except OSError:
                os._exit(1)

    log.handlers = [QueueHandler(SimpleNamespace(put_nowait=reply))]
    threading.Thread(target=_receive, args=(tasks,), daemon=True).start()
    while True:
        try:
            level, function, args, kwargs = pickle.loads(tasks.get())
            log.setLevel(level)
            reply((function(*args, **kwargs), None))
        except Exception as failure:
            failure.add_note(f"In a worker:\n{traceback.format_exc()}")
            reply((None, failure))


def _receive(tasks: queue.SimpleQueue[bytes]) -> None:
    """The input ends when the parent does, and so then does this process."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            tasks.put(pickle.load(sys.stdin.buffer))
    os._exit(1)


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()
