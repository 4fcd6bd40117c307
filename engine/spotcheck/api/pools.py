"""Opening the workers for a run."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from spotcheck.api.process import THREAD_SETTINGS
from spotcheck.data.inputs import model_inputs
from spotcheck.execution.archive import Archive
from spotcheck.execution.job import Pool, PoolLost, WorkerData
from spotcheck.execution.limits import GIGABYTE, local_limits
from spotcheck.execution.local_pool import LocalPool
from spotcheck.execution.scratch import scratch_folder
from spotcheck.options import Options
from spotcheck.store import lease
from spotcheck.store.table import read_dataset


@contextmanager
def open_pool(ledger: Archive, options: Options) -> Iterator[Pool]:
    plan = ledger.plan
    table = WorkerData(
        plan, ledger.rows, model_inputs(read_dataset(ledger.file, plan.schema.features), plan.schema.inputs)
    )
    with scratch_folder() as scratch:
        pool = make_pool(table, scratch, options, ledger.log)
        del table  # the workers map their own copy
        with _results_kept(ledger), closing(pool):
            yield pool


def make_pool(table: WorkerData, scratch: Path, options: Options, log: Callable[[str], None]) -> Pool:
    runner = f"Runner {os.getpid()} on {socket.gethostname()}"
    if options.cluster:
        from spotcheck.api.cluster_check import find_cluster
        from spotcheck.execution.cluster.pool import ClusterPool, pack

        cluster = find_cluster(options.cluster)
        log(f"{runner}: the cluster at {cluster.address}.")
        payload = pack(table, scratch, options, dict.fromkeys(THREAD_SETTINGS, "1"))
        return ClusterPool(cluster, payload, options.workers, log)
    limits = local_limits(options, table.input_bytes)
    log(f"{runner}: {limits.workers} workers, up to {limits.worker_bytes / GIGABYTE:.3g} GB each.")
    return LocalPool(table, scratch, limits)


@contextmanager
def _results_kept(ledger: Archive) -> Iterator[None]:
    """A lost pool ends the runner between two saves."""
    try:
        yield
    except PoolLost:
        with ledger.file.transaction():
            if lease.is_held_by(ledger.file, os.getpid()):
                ledger.write()
        raise
