"""Calls a function in a process of its own, where the kernel refuses it more than a given memory."""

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

_one_at_a_time = threading.Lock()
_idle: list[Any] = []  # the process is kept for the next call, since its imports take half a second


def call_limited(max_bytes: int, function: Callable[..., Result], *arguments: Any) -> Result:
    """Raises MemoryError if it takes `max_bytes` more than its arguments do."""
    with _one_at_a_time:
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
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        max_bytes, function, arguments = pickle.load(sys.stdin.buffer)
        memory = psutil.Process().memory_info()
        limit = getattr(memory, "data", memory.vms) + max_bytes
        with suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
        answer: tuple[Any, Exception | None]
        try:
            answer = function(*arguments), None
        except Exception as error:
            answer = None, error
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
        pickle.dump(answer, answers)
        answers.flush()
        del arguments, answer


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
