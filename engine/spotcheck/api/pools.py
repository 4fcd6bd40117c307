"""Opening the workers for a run."""

import os
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict

from spotcheck.data.standalone import apply_schema
from spotcheck.execution.job import Pool, Table
from spotcheck.execution.ledger import Ledger
from spotcheck.execution.limits import GIGABYTE, local_limits
from spotcheck.execution.local_pool import LocalPool
from spotcheck.execution.scratch import scratch_folder
from spotcheck.options import Options
from spotcheck.store.table import read_dataset


@contextmanager
def open_pool(ledger: Ledger, options: Options) -> Iterator[Pool]:
    plan = ledger.plan
    frame = read_dataset(ledger.file, plan.schema.features).frame
    table = Table(plan, ledger.rows, apply_schema(frame, [asdict(item) for item in plan.schema.inputs]))
    limits = local_limits(options, int(table.inputs.memory_usage().sum()))
    ledger.log(
        f"Runner {os.getpid()} on {socket.gethostname()}: {limits.workers} workers, "
        f"up to {limits.worker_bytes / GIGABYTE:.3g} GB each."
    )
    with scratch_folder() as scratch, closing(LocalPool(table, scratch, limits)) as pool:
        del frame, table  # the workers map their own copy
        yield pool
