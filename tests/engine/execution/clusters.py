"""Real `dask scheduler` and `dask worker` processes, on the loopback address alone."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.commands import is_gone, wait_until
from tests.support.paths import ROOT

DASK = str(Path(sys.executable).with_name("dask"))
PROJECT = str(ROOT)
# Dask serves HTTP even with no dashboard, by default on every interface.
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Machine:
    """A Dask process with a temporary folder of its own, as if it shared no disk."""

    def __init__(self, folder, words, environment):
        self.folder, self.log = folder, folder / "log"
        folder.mkdir()
        environment = os.environ | {"TMPDIR": str(folder), "PYTHONPATH": PROJECT} | environment
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                [DASK, *words, *LOOPBACK], cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT
            )

    def wait_for(self, words):
        wait_until(lambda: words in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def joined(self):
        return self.wait_for("Registered to")

    def scratch_folders(self):
        return list(self.folder.glob("spotcheck-scratch-*"))

    def own_processes(self):
        """What spotcheck started there."""
        found = []
        for child in self.process.children(recursive=True):
            with suppress(psutil.Error):
                if "remote_worker" in " ".join(child.cmdline()):
                    found += [child, *child.children(recursive=True)]
        return [process for process in found if not is_gone(process)]

    def end(self):
        if self.process.poll() is None:
            for process in [self.process, *self.process.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
            self.process.wait()


class DaskCluster:
    def __init__(self, folder, *words, environment=None):
        self.folder, self.environment, self.machines = folder, environment or {}, []
        self.file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", *words)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for machine in self.machines:
            machine.end()

    @property
    def address(self):
        self.scheduler.wait_for("Scheduler at")
        wait_until(lambda: self.file.exists() and self.file.read_text().strip().endswith("}"))
        return json.loads(self.file.read_text())["address"]

    def add_worker(self, *words, **environment):
        return self._start("worker", "--nworkers", "1", *words, **environment)

    def _start(self, role, *words, **environment):
        folder = self.folder / f"{role}-{len(self.machines)}"
        words = [role, "--scheduler-file", str(self.file), *words]
        self.machines.append(Machine(folder, words, self.environment | environment))
        return self.machines[-1]


def listening_addresses(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [item.laddr for item in process.net_connections("inet") if not item.raddr]
    return found
