import signal
import time

import pytest

from ghost.cli.interrupts import plain_interrupts


@pytest.fixture(autouse=True)
def in_a_terminal():
    """A shell starts background jobs with Ctrl-C ignored."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)


def test_an_interrupt_that_became_another_error_is_an_interrupt_again():
    with pytest.raises(KeyboardInterrupt), plain_interrupts():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError("initialisation failed") from None


def test_an_interrupt_in_a_finaliser_is_not_lost():
    class Finalised:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt), plain_interrupts():
        Finalised()
        for _ in range(3000):
            time.sleep(0.01)


def test_other_errors_stay_as_they_are():
    with pytest.raises(ValueError, match="own"), plain_interrupts():
        raise ValueError("of its own")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
