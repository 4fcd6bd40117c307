"""Starting a runner process. It starts idle, loads its libraries, and is then handed a run."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

# Every fit has one thread, which keeps workers x threads within the cores and results repeatable.
THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# -P keeps a stray pandas.py in the working folder from being imported.
COMMAND = (sys.executable, "-P", "-c", "from spotcheck.api.runner import main; main()")


class RunnerProcess:
    def __init__(self) -> None:
        environment = os.environ | dict.fromkeys(THREAD_SETTINGS, "1")
        # A session of its own keeps the terminal's signals, and its closing, away from the runner.
        self._process = subprocess.Popen(
            COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,
            text=True,
        )
        self.pid = self._process.pid
        self.last_words: str | None = None  # why it gave up, where it could not write that in the run file
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def hand_over(self, path: Path, detach: bool, began: float | None = None) -> None:
        """Unless detached, the runner stops when this process ends and so closes the pipe."""
        from spotcheck.catalog.plugins import loaded_plugins

        assert self._process.stdin is not None
        order = {
            "path": str(path),
            "detach": detach,
            "began": began or time.time(),
            "plugins": list(loaded_plugins()),
        }
        with suppress(BrokenPipeError):  # it died, and the lease will show that
            print(json.dumps(order), file=self._process.stdin, flush=True)

    def dismiss(self) -> None:
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):
            self._process.stdin.close()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as output:
            self.last_words = output.readline().strip() or None
        self._process.wait()
        self.dismiss()


_waiting: list[RunnerProcess] = []


def warm_up() -> None:
    """Start a runner ahead of need."""
    if not _waiting:
        _waiting.append(RunnerProcess())


def take_runner() -> RunnerProcess:
    runner = _waiting.pop() if _waiting else None
    return runner if runner and runner.is_alive else RunnerProcess()
