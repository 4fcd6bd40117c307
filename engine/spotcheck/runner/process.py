"""Starting a runner process. It starts idle, loads its libraries, and is then given a task."""

import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spotcheck.errors import SpotcheckError
from spotcheck.options import DEFAULTS, Options

if TYPE_CHECKING:
    from spotcheck.fitting.jobs import FitJob

# Libraries get one thread, which keeps workers x threads within the cores and results repeatable.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# -P keeps a stray pandas.py in the working folder from being imported.
COMMAND = (sys.executable, "-P", "-c", "from spotcheck.runner.main import main; main()")


def _plugin_sources() -> dict[str, bytes]:
    from spotcheck.catalog.plugins import plugin_sources

    return plugin_sources()


@dataclass(frozen=True)
class RunnerTask:
    """The work that is sent to a runner: a run's steps, or a single fit."""

    path: Path
    lease: Path | None = None  # the file that makes it the run's writer
    detach: bool = False  # otherwise the runner stops when this process ends, and so closes the pipe
    began: float = field(default_factory=time.time)  # the Unix time from which a budget counts
    plugins: dict[str, bytes] = field(default_factory=_plugin_sources)
    job: "FitJob | None" = None  # a single fit to make in place of the run's steps
    limits: Options = DEFAULTS  # for that job


class RunnerProcess:
    """A handle on a runner process, which is started on creation."""

    def __init__(self) -> None:
        # A session of its own keeps the terminal's signals, and its closing, away from the runner.
        self._process: Any = subprocess.Popen(
            COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | ONE_THREAD,
            start_new_session=True,
        )
        self.pid = self._process.pid
        self.has_ended = threading.Event()
        self.output: Any = None  # of its task's job
        self.error: str | None = None  # why it gave up, which the run file may not say
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, task: RunnerTask) -> None:
        with suppress(BrokenPipeError, ValueError):  # it died, and the lease will show that
            pickle.dump(task, self._process.stdin)
            self._process.stdin.flush()

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._process.stdin.close()

    def _listen(self) -> None:
        with self._process.stdout as replies, suppress(EOFError, pickle.UnpicklingError):
            self.output, self.error = pickle.load(replies)
        self.has_ended.set()
        self._process.wait()
        self.close()


_waiting: list[RunnerProcess] = []


def warm_up() -> None:
    """Start an idle runner in advance, so that its libraries are loaded when it is needed."""
    if not _waiting:
        _waiting.append(RunnerProcess())


def take_runner() -> RunnerProcess:
    """Return the idle runner if there is one, or else start a new one."""
    runner = _waiting.pop() if _waiting else None
    return runner if runner and not runner.has_ended.is_set() else RunnerProcess()


def failure_message(error: Exception) -> str:
    return str(error) if isinstance(error, SpotcheckError) else f"The runner failed: {error!r}"
