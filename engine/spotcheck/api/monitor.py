"""Progress reporting and cancellation for long work."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from spotcheck.errors import Cancelled


@dataclass(frozen=True)
class Monitor:
    """A front end's callback for the stages of long work, and the event by which it cancels that work."""

    tell: Callable[[str], None] = lambda stage: None
    cancelled: threading.Event = field(default_factory=threading.Event)

    def begin(self, stage: str) -> None:
        """Report that a stage begins, or raise Cancelled if the work has been cancelled."""
        if self.cancelled.is_set():
            raise Cancelled
        self.tell(stage)
