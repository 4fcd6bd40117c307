"""The runner's work: taking a run's steps until none is left, or fitting one model for a viewer."""

import os
import socket
import sqlite3
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from spotcheck.catalog.cost import seconds_for_one_fold
from spotcheck.catalog.plugins import load_sources
from spotcheck.errors import SpotcheckError
from spotcheck.execution.archive import ResultStore
from spotcheck.execution.local_pool import LocalPool
from spotcheck.execution.parallel_fit import fit_in_parallel
from spotcheck.execution.pool import GIGABYTE, Pool, PoolLost, local_limits
from spotcheck.execution.scheduler import PendingJob, Scheduler
from spotcheck.execution.session import Session, Stopped
from spotcheck.fitting.cache import WorkerData
from spotcheck.fitting.jobs import Failure, FitJob
from spotcheck.fitting.texts import share_embeddings
from spotcheck.options import Options
from spotcheck.planning.plan import Plan
from spotcheck.resampling.resampling import Rows
from spotcheck.runner.process import ONE_THREAD, RunnerTask, failure_message
from spotcheck.runtime.words import counted
from spotcheck.serialization import load
from spotcheck.steps.run_step import run_step, run_urgent_steps
from spotcheck.store.lease import Lease
from spotcheck.store.opening import open_file, open_writer
from spotcheck.store.plans import read_plan, read_rows
from spotcheck.store.runfile import RunFile
from spotcheck.store.steps import unfinished_steps
from spotcheck.store.table import read_dataset
from spotcheck.store.writer import LeaseLost, Writer
from spotcheck.system.owner import heartbeat
from spotcheck.system.temporary import scratch_folder


def serve(task: RunnerTask, should_stop: Callable[[bool], bool]) -> bytes | Failure | None:
    """Carry out a task, and return the output of its job, if it has one.

    `should_stop` is called with whether the runner is detached.
    """
    if task.job:
        return _fit_one(task, task.job, lambda: should_stop(False))
    assert task.lease is not None
    with heartbeat(task.lease), open_writer(task.path, Lease(task.lease)) as file, _failure_recorded(file):
        load_sources(task.plugins)
        archive, options = (
            ResultStore(file, read_plan(file), read_rows(file)),
            load(Options, file.get("options")),
        )
        with scratch_folder() as scratch:
            share_embeddings(file, archive.plan, scratch)
            pool = make_pool(_worker_data(file, archive.plan, archive.rows), scratch, options, archive.log)
            with _results_kept(archive), closing(pool):
                _take_steps(Session(archive, pool, options, should_stop, task.detach, scratch), task.began)
    return None


def _fit_one(task: RunnerTask, job: FitJob, should_stop: Callable[[], bool]) -> bytes | Failure:
    """Fit one model. This only reads the run, which may therefore be live, stopped or someone else's."""

    def poll() -> None:
        if should_stop():
            raise SpotcheckError("It was stopped.")

    load_sources(task.plugins)
    with open_file(task.path) as file:
        data = _worker_data(file, read_plan(file), read_rows(file))
    problem = data.plan.problem
    seconds = seconds_for_one_fold(job.recipes, problem)
    log: list[str] = []
    with scratch_folder() as scratch, closing(make_pool(data, scratch, task.limits, log.append)) as pool:
        with open_file(task.path) as file:
            share_embeddings(file, data.plan, scratch)
        scheduler = Scheduler(pool, task.limits, log.append, poll)
        return fit_in_parallel(
            job,
            problem,
            lambda jobs: scheduler.as_completed(PendingJob(each, ("",), "", seconds) for each in jobs),
        )


def _worker_data(file: RunFile, plan: Plan, rows: Rows) -> WorkerData:
    return WorkerData.of(plan, rows, read_dataset(file, WorkerData.columns(plan)))


def make_pool(data: WorkerData, scratch: Path, options: Options, log: Callable[[str], None]) -> Pool:
    """Return the pool of workers that the options ask for, on a cluster or on this machine."""
    runner = f"Runner {os.getpid()} on {socket.gethostname()}"
    if options.cluster:
        from spotcheck.execution.cluster.connection import DaskCluster
        from spotcheck.execution.cluster.pool import ClusterPool, pack

        cluster = DaskCluster.at(options.cluster)
        log(f"{runner}: the cluster at {cluster.address}.")
        return ClusterPool(cluster, pack(data, scratch, options, ONE_THREAD), options.workers, log)
    limits = local_limits(options, data.input_bytes)
    log(f"{runner}: {counted(limits.workers, 'worker')}, up to {limits.worker_bytes / GIGABYTE:.3g} GB each.")
    return LocalPool(data, scratch, limits)


def _take_steps(session: Session, began: float) -> None:
    file = session.file
    session.run_urgent_steps = lambda: run_urgent_steps(session)
    try:
        session.save()
        while unfinished_steps(file):
            run_urgent_steps(session)
            for step in unfinished_steps(file)[:1]:
                run_step(session, step, began)
            began = time.time()
    except Stopped:
        session.scheduler.cancel(lambda job: True)
        session.scheduler.pool.close()
        session.archive.log("Stopped.")
    # A request posted from now on is not acknowledged, so its sender starts another runner.
    with suppress(LeaseLost), _final_transaction(file):
        session.write()


@contextmanager
def _final_transaction(file: Writer) -> Iterator[None]:
    """Run the block in a last transaction, and then release the lease."""
    with file.transaction():
        yield
        file.set("lease", None)
    file.lease.drop_requests()
    file.lease.release()


@contextmanager
def _results_kept(archive: ResultStore) -> Iterator[None]:
    """Save the results so far if the pool is lost, which ends the runner between two saves."""
    try:
        yield
    except PoolLost:
        with archive.file.transaction():
            archive.write()
        raise


@contextmanager
def _failure_recorded(file: Writer) -> Iterator[None]:
    """Record the cause of any failure in the run file, if that can still be written."""
    try:
        yield
    except sqlite3.Error:
        raise
    except Exception as error:
        with suppress(sqlite3.Error, LeaseLost), _final_transaction(file):
            file.log(traceback.format_exc())
            file.set("failure", failure_message(error))
        raise
    finally:
        if not file.path.exists():  # deleted or moved meanwhile
            file.lease.release()
