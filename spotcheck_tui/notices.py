"""Showing what the engine logs, such as what it is waiting for."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class _Handler(logging.Handler):
    def __init__(self, show: Callable[[str], object]) -> None:
        super().__init__()
        self._show = show

    def emit(self, record: logging.LogRecord) -> None:
        self._show(record.getMessage())


@contextmanager
def notices_to(show: Callable[[str], object]) -> Iterator[None]:
    """`show` is called from any thread."""
    logger = logging.getLogger("spotcheck")
    before, logger.handlers = logger.handlers, [_Handler(show)]
    try:
        yield
    finally:
        logger.handlers = before
