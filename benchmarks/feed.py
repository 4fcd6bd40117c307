#!/usr/bin/env python3
"""How many jobs a second one runner can feed and store, and so how many workers it can keep busy.

    feed.py [--models 100] [--rows 1000] [--workers 8,64,512] [--no-dask]

Every figure comes from the real runner writing a real run file: ten folds for each model, no race.

- "instant": a pool that has so many workers and answers at once with a real result. The runner is
  all that takes time, so jobs over seconds is its ceiling.
- "dask": a scheduler and a worker, started here on 127.0.0.1, fit models that learn nothing. They share
  this machine's cores, so the ceilings come from the CPU seconds of the runner and of the scheduler.

A runner that feeds R jobs a second keeps R x T workers busy with fits of T seconds. Prints JSON.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
import pandas as pd
import psutil

from spotcheck.api import launch, public
from spotcheck.fitting.cache import FoldCache
from spotcheck.runner import serve

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
PLUGIN = """
import spotcheck
from sklearn.dummy import DummyClassifier
spotcheck.add_model("idle", DummyClassifier(), params={{"random_state": range(1, {models} + 1)}})
"""


class RunnerHere:
    """Stands in for the runner's process, so that its clock and its CPU can be read."""

    pid, error = os.getpid(), None

    def send(self, task):
        serve.serve(task, lambda is_detached: False)

    def close(self):
        pass


class InstantPool:
    def __init__(self, table, scratch, workers):
        self.cache, self.capacity, self.cores = FoldCache(table, scratch), workers, 0
        self.answers, self.ended = {}, []

    def submit(self, ticket, job, timeout):
        if job.split not in self.answers:
            self.answers[job.split] = job.run(self.cache)[:1]
        self.ended.append((ticket, self.answers[job.split] * len(job.recipes)))

    def collect(self, seconds):
        """One at a time, as from workers that do not finish in step."""
        return [self.ended.pop(0)]

    def cancel(self, ticket):
        self.ended = [item for item in self.ended if item[0] != ticket]

    def close(self):
        pass


class Meter:
    """Wraps a pool, and reads the clocks at its first result and at its last."""

    def __init__(self, pool, scheduler):
        self.pool, self.scheduler, self.jobs, self.first = pool, scheduler, 0, None

    def __getattr__(self, name):
        return getattr(self.pool, name)

    def collect(self, seconds):
        ended = self.pool.collect(seconds)
        if self.first is not None:
            self.jobs += len(ended)
        elif ended:
            self.first = self.clocks()
        return ended

    def close(self):
        """By now every result is stored, and the verdict too."""
        self.spent = self.clocks() - self.first
        self.pool.close()

    def clocks(self):
        scheduler = sum(self.scheduler.cpu_times()[:2]) if self.scheduler else 0
        return np.array([time.perf_counter(), time.process_time(), scheduler])


def measure(folder, make_pool, scheduler=None, **choices):
    meters = []

    def metered(*arguments):
        meters.append(Meter(make_pool(*arguments), scheduler))
        return meters[-1]

    with patch.object(serve, "make_pool", metered), patch.object(launch, "take_runner", RunnerHere):
        run = public.start(
            folder / "table.csv",
            target="y",
            plugin=folder / "idle.py",
            models="idle",
            no_race=True,
            **choices,
        )
    assert {row.status for row in run.leaderboard().rows} == {"done"}, run.log()
    return meters[0].jobs, *meters[0].spent


def instant(folder, workers):
    jobs, seconds, _, _ = measure(folder, lambda table, scratch, *_: InstantPool(table, scratch, workers))
    return {"workers": workers, "jobs": jobs, "jobs_a_second": round(jobs / seconds)}


def through_dask(folder):
    file = folder / "scheduler.json"
    with ExitStack() as stack:
        scheduler = stack.enter_context(dask_process(file, "Scheduler at", "scheduler", "--port", "0"))
        stack.enter_context(dask_process(file, "Registered to", "worker", "--no-nanny"))
        jobs, seconds, runner_cpu, scheduler_cpu = measure(folder, serve.make_pool, scheduler, cluster=file)
    return {
        "workers": os.cpu_count(),
        "jobs": jobs,
        "jobs_a_second_here": round(jobs / seconds),
        "runner_ceiling": round(jobs / runner_cpu),
        "scheduler_ceiling": round(jobs / scheduler_cpu),
    }


@contextmanager
def dask_process(file, ready, *words):
    log = file.with_name(f"{words[0]}.log")
    command = [Path(sys.executable).with_name("dask"), *words, "--scheduler-file", file, *LOOPBACK]
    with log.open("w") as output, psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT) as process:
        try:
            while ready not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
            yield process
        finally:
            process.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", type=int, default=100)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--workers", default="8,64,512")
    parser.add_argument("--no-dask", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, patch.object(public, "warm_up"):
        folder = Path(name)
        os.environ["SPOTCHECK_HOME"] = str(folder / "runs")
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(given.rows, 5)), columns=list("abcde"))
        table.assign(y=np.where(table.a + table.b > table.c, "yes", "no")).to_csv(
            folder / "table.csv", index=False
        )
        (folder / "idle.py").write_text(PLUGIN.format(models=given.models))
        figures = {"instant": [instant(folder, int(workers)) for workers in given.workers.split(",")]}
        if not given.no_dask:
            figures["dask"] = through_dask(folder)
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
