"""Waiting on conditions."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Generous, because it only decides how long a failing test takes on a loaded machine.
PATIENCE_SECONDS = 60.0


def wait_for(what: str, probe: Callable[[], T | None], timeout: float = PATIENCE_SECONDS) -> T:
    """Returns the probe's first true answer."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (answer := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s in vain for {what}")
        time.sleep(pause)
        pause = min(pause * 1.1, 0.25)
    return answer


def stays(what: str, probe: Callable[[], object], seconds: float = 2.5) -> None:
    """Requires the probe to stay true. The default spans two of the lab's sentinel periods."""
    deadline = time.monotonic() + seconds
    while True:
        if not probe():
            raise AssertionError(f"it did not stay so: {what}")
        if time.monotonic() > deadline:
            return
        time.sleep(0.25)
