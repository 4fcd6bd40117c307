"""The code that runs inside a local worker process."""

import fcntl
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from spotcheck.catalog.plugins import load_sources
from spotcheck.execution.pool import PoolLost
from spotcheck.fitting.cache import FoldCache
from spotcheck.fitting.jobs import Failure, Job

TABLE_FILE = "table.joblib"

_cache: FoldCache | PoolLost


def start(scratch: Path, plugins: dict[str, bytes], shared_pid: Any) -> None:
    """Initialize the process and load the table. If that fails, its first job raises `PoolLost`."""
    import joblib

    global _cache
    shared_pid.value = os.getpid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a Python handler cannot end native code
    _exit_with_runner()
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # the OOM killer picks workers first
    try:
        load_sources(plugins)
        _cache = FoldCache(joblib.load(scratch / TABLE_FILE, mmap_mode="r"), scratch)
    except Exception as error:
        _cache = PoolLost(f"A worker could not start: {error}. Every finished fold is saved; resume the run.")


def run(job: Job) -> Any:
    """Run a job, and return its result or a `Failure`."""
    if isinstance(_cache, PoolLost):
        raise _cache
    try:
        return job.run(_cache)
    except BaseException as error:
        return Failure.of(error)


def _exit_with_runner() -> None:
    runner = multiprocessing.parent_process()
    assert runner is not None
    if sys.platform == "linux":
        # The closing pipe raises SIGIO, which ends even native code that holds the interpreter.
        fcntl.fcntl(runner.sentinel, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(runner.sentinel, fcntl.F_SETFL, fcntl.fcntl(runner.sentinel, fcntl.F_GETFL) | os.O_ASYNC)

    def watch() -> None:
        runner.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
