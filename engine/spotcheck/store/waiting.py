"""Waiting for a run file, and logging why. Front ends show what is logged under `spotcheck`."""

import logging
import random
import time
from collections.abc import Callable

SECONDS_BEFORE_SAYING = 3.0
MIN_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.004, 0.1


class Waiting:
    """One wait for a run file, with its elapsed time and the latest reason that was logged."""

    def __init__(self) -> None:
        self.reason = ""
        self._began = time.monotonic()
        self._next_check = SECONDS_BEFORE_SAYING

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def pause(self, why: Callable[[], str]) -> None:
        """Sleep briefly before a retry. Each new reason is logged once, unless the wait is short."""
        if self.seconds >= self._next_check:
            self._next_check = self.seconds + 1
            self.say(why())
        # The jitter keeps two competing processes from retrying in step.
        time.sleep(random.uniform(MIN_PAUSE_SECONDS, min(MAX_PAUSE_SECONDS, 0.01 + self.seconds / 10)))

    def say(self, reason: str) -> None:
        """Log a reason for waiting, unless it is empty or the same as the previous one."""
        if reason and reason != self.reason:
            logging.getLogger("spotcheck").warning("%s", reason)
        self.reason = reason
