"""An ordered parallel map that holds only a few items in memory."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from ghost.errors import GhostError

Item = TypeVar("Item")
Result = TypeVar("Result")


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], cores: int
) -> Iterator[Result]:
    if cores == 1:
        yield from map(function, items)
        return
    # Processes, because a small image spends most of its time in Python. Not forked, because
    # pyarrow has threads running. Ctrl-C is left to the parent.
    pool = ProcessPoolExecutor(
        cores, multiprocessing.get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN)
    )
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * cores:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool as error:
        raise GhostError(
            "a process that was decoding images died, most likely out of memory; try fewer --cores"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)
