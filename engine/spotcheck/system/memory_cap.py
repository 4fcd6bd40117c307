"""Calling a function in a subprocess whose memory the kernel limits."""

import atexit
import os
import pickle
import resource
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import psutil

Result = TypeVar("Result")

COMMAND = (sys.executable, "-P", "-c", "from spotcheck.system.memory_cap import main; main()")

_lock = threading.Lock()
_idle: list[Any] = []  # the process is kept for the next call, since its imports take half a second


def call_limited(max_bytes: int, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function in a subprocess, and raise MemoryError if it needs `max_bytes` beyond its arguments."""
    with _lock:
        process = _idle.pop() if _idle and _idle[-1].poll() is None else _start()
        try:
            pickle.dump((max_bytes, function, arguments), process.stdin)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except BaseException as failure:
            _end(process)
            if isinstance(failure, EOFError | BrokenPipeError | pickle.UnpicklingError):
                raise MemoryError from failure  # native code may crash when it is refused memory
            raise
        _idle[:] = [process]
    if error:
        raise error
    return result


def main() -> None:
    """Serve pickled calls from standard input, as the subprocess of `call_limited`."""
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        max_bytes, function, arguments = pickle.load(sys.stdin.buffer)
        memory = psutil.Process().memory_info()
        limit = getattr(memory, "data", memory.vms) + max_bytes
        with suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
        reply: tuple[Any, Exception | None]
        try:
            reply = function(*arguments), None
        except Exception as error:
            reply = None, error
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
        pickle.dump(reply, replies)
        replies.flush()
        del arguments, reply


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())


def _end(process: Any) -> None:
    process.kill()
    with suppress(OSError):
        process.communicate()


def _start() -> Any:
    return subprocess.Popen(
        COMMAND,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
