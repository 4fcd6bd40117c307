"""Jobs that show what a pool does with them, and the pools to run them on."""

import ctypes
import os
import signal
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from tests.support.commands import wait_until


@dataclass
class Call:
    function: object
    arguments: tuple

    def run(self, cache):
        return self.function(cache, *self.arguments)


def job(function, *arguments):
    return Call(function, arguments)


def echo(cache, value):
    return value


def table_of(cache):
    return cache.inputs.copy(), cache.scratch


def surroundings(cache):
    from threadpoolctl import threadpool_info

    return os.nice(0), {library["num_threads"] for library in threadpool_info()}


def refuse(cache):
    raise ValueError("this job always refuses")


def crash(cache, tally):
    with open(tally, "a") as file:
        file.write("ran\n")
    os.kill(os.getpid(), signal.SIGSEGV)


def hang(cache, mark):
    _leave_pid(mark)
    ctypes.PyDLL(None).sleep(3600)  # native code that holds the interpreter


def swell(cache):
    hoard = np.ones(70_000_000)
    time.sleep(3600)
    return hoard


def wait_for_gate(cache, mark, gate):
    _leave_pid(mark)
    while not gate.exists():
        time.sleep(0.02)
    return cache.scratch


def _leave_pid(mark):
    Path(f"{mark}.draft").write_text(str(os.getpid()))
    Path(f"{mark}.draft").rename(mark)


def process_at(mark):
    wait_until(mark.exists)
    return psutil.Process(int(mark.read_text()))


def results(pool, count):
    ended = {}
    wait_until(lambda: ended.update(pool.collect(0.1)) or len(ended) >= count)
    return ended


@cache
def iris():
    from spotcheck.api.setup import prepare_run
    from spotcheck.data.inputs import model_inputs
    from spotcheck.data.read import read_table
    from spotcheck.fitting.cache import WorkerData
    from spotcheck.options import Options

    options = Options("sample:iris", models=("lda",))
    setup = prepare_run(read_table(options), options)
    inputs = model_inputs(setup.dataset, setup.plan.schema.inputs)
    return WorkerData(setup.plan, setup.rows, inputs)


@contextmanager
def opened_pool(lines=None, **choices):
    """Opened as a runner does it. The log goes to `lines`."""
    from spotcheck.options import Options
    from spotcheck.runner.serve import make_pool
    from spotcheck.system.temporary import scratch_folder

    log = ([] if lines is None else lines).append
    with scratch_folder() as scratch, closing(make_pool(iris(), scratch, Options(**choices), log)) as pool:
        yield pool
