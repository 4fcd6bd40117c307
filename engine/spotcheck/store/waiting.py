"""Waiting for a run file, and saying so. Front ends show what is logged under `spotcheck`."""

import logging
import random
import time
from collections.abc import Callable

SECONDS_BEFORE_SAYING = 3.0
MIN_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.004, 0.1


class Waiting:
    def __init__(self) -> None:
        self.reason = ""
        self._began = time.monotonic()
        self._next_look = SECONDS_BEFORE_SAYING

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def pause(self, why: Callable[[], str]) -> None:
        """Each new reason is logged once, unless the wait is short."""
        if self.seconds >= self._next_look:
            self._next_look = self.seconds + 1
            self.say(why())
        # At random, so that two processes that want the same thing fall out of step.
        time.sleep(random.uniform(MIN_PAUSE_SECONDS, min(MAX_PAUSE_SECONDS, 0.01 + self.seconds / 10)))

    def say(self, reason: str) -> None:
        if reason and reason != self.reason:
            logging.getLogger("spotcheck").warning("%s", reason)
        self.reason = reason
