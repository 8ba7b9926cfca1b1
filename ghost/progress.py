"""Lines that say how far a long step has come, fit for a terminal or a log."""

import time
from collections.abc import Callable

from ghost.log import log

SECONDS_BETWEEN_LINES = 20
SECONDS_TO_AN_EARLY_LINE = 4


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float, prefix: str = "") -> str:
    units = (("days", 86_400), ("hours", 3_600), ("minutes", 60))
    name, size = next((unit for unit in units if seconds >= 2 * unit[1]), ("seconds", 1))
    return f"{max(2, round(seconds / size)):,} {prefix}{name}"


class Progress:
    """`share` measures the work done by all jobs, so the estimate allows for parallel ones."""

    def __init__(self, title: str, share: Callable[[], float], soon: bool = False) -> None:
        self.title, self.share = title, share
        self.started = self.shown = time.monotonic()
        self.shown -= soon * (SECONDS_BETWEEN_LINES - SECONDS_TO_AN_EARLY_LINE)
        self.first = share()

    def __call__(self) -> None:
        now = time.monotonic()
        if now - self.shown < SECONDS_BETWEEN_LINES:
            return
        share = self.share()
        if self.first < share < 1:
            left = (1 - share) * (now - self.started) / (share - self.first)
            log.info(f"{self.title}: {share:.0%}, about {duration(left)} left")
            self.shown = now
