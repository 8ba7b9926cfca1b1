"""The logger `ghost`, through which the library says all that it has to say."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("ghost")


class _Console(logging.Handler):
    """Writes above any progress bar: warnings to standard error, and the rest to the output."""

    def emit(self, record: logging.LogRecord) -> None:
        is_warning = record.levelno >= logging.WARNING
        stream = sys.stderr if is_warning else sys.stdout
        line = "Warning: " * is_warning + record.getMessage()
        if bars := sys.modules.get("tqdm"):  # not imported here: the loss needs only torch
            bars.tqdm.write(line, stream)
        else:
            print(line, file=stream)
        stream.flush()


log.addHandler(_Console())
log.propagate = False
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)


def is_quiet() -> bool:
    return not log.isEnabledFor(logging.INFO)


@contextmanager
def quietly(quiet: bool) -> Iterator[None]:
    """If `quiet`, show only warnings during the block, and no progress."""
    level = log.level
    if quiet:
        log.setLevel(max(level, logging.WARNING))
    try:
        yield
    finally:
        log.setLevel(level)
