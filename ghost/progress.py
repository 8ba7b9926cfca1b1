"""How far a long step has come: a bar in a terminal or a notebook, and plain lines in a log."""

import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

from ghost.log import is_quiet, log

SECONDS_BETWEEN_LINES = 20
SECONDS_TO_AN_EARLY_LINE = 4
SECONDS_TO_A_BAR = 1
BAR = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float, prefix: str = "") -> str:
    units = (("days", 86_400), ("hours", 3_600), ("minutes", 60))
    name, size = next((unit for unit in units if seconds >= 2 * unit[1]), ("seconds", 1))
    return f"{max(2, round(seconds / size)):,} {prefix}{name}"


def is_interactive() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


class Progress:
    """Call it now and then. `share` gives the work done by all jobs, parallel ones included."""

    def __init__(self, title: str, share: Callable[[], float], soon: bool = False) -> None:
        self.title, self.share = title, share
        self.started = self.shown = time.monotonic()
        self.shown -= soon * (SECONDS_BETWEEN_LINES - SECONDS_TO_AN_EARLY_LINE)
        self.first = share()
        self.bar = _bar(title, self.first) if is_interactive() and not is_quiet() else None

    def __call__(self) -> None:
        if self.bar is not None:
            self.bar.update(max(0, (share := min(self.share(), 1)) - self.bar.n))
            if share == 1:
                self.bar.close()
        elif (now := time.monotonic()) - self.shown >= SECONDS_BETWEEN_LINES:
            share = self.share()
            if self.first < share < 1:
                left = (1 - share) * (now - self.started) / (share - self.first)
                log.info(f"{self.title}: {share:.0%}, about {duration(left)} left")
                self.shown = now


def _bar(title: str, done: float) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a notebook without widgets gets the text bar
        from tqdm.auto import tqdm

    options = {"bar_format": BAR, "delay": SECONDS_TO_A_BAR, "leave": False, "smoothing": 0}
    return tqdm(desc=title, total=1.0, initial=done, **options)
