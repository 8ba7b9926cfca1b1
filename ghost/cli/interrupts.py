"""Ctrl-C as a KeyboardInterrupt, wherever it strikes."""

import signal
import sys
import threading
from _thread import interrupt_main
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

SECONDS_TO_STRIKE_AGAIN = 0.01


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """An import can turn the interrupt into another error, and a finaliser can swallow it."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler or (
        threading.current_thread() is not threading.main_thread()
    ):
        yield
        return
    interrupted, usual_hook = threading.Event(), sys.unraisablehook

    def interrupt(*_: Any) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    def strike_again(swallowed: Any) -> None:
        if swallowed.exc_type is KeyboardInterrupt:
            threading.Timer(SECONDS_TO_STRIKE_AGAIN, interrupt_main).start()
        else:
            usual_hook(swallowed)

    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = strike_again
    try:
        yield
    except Exception:
        if interrupted.is_set():
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = usual_hook
