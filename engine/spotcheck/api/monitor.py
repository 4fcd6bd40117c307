"""How a front end follows long work, and calls it off."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from spotcheck.errors import Cancelled


@dataclass(frozen=True)
class Monitor:
    tell: Callable[[str], None] = lambda doing: None
    cancelled: threading.Event = field(default_factory=threading.Event)

    def begin(self, doing: str) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        self.tell(doing)
