"""The runner's work: take a run's steps until none is left."""

import os
import socket
import sqlite3
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from spotcheck.catalog.plugins import load_plugins
from spotcheck.data.standalone import apply_schema
from spotcheck.errors import SpotcheckError
from spotcheck.execution.fitter import Fitter
from spotcheck.execution.job import Pool, Table
from spotcheck.execution.ledger import Ledger
from spotcheck.execution.limits import GIGABYTE, local_limits
from spotcheck.execution.local_pool import LocalPool
from spotcheck.execution.scratch import scratch_folder
from spotcheck.execution.session import Session, Stopped
from spotcheck.options import Options
from spotcheck.steps.registry import add_step, take_step
from spotcheck.store import agenda, lease
from spotcheck.store.plans import read_plan, read_rows
from spotcheck.store.results import SKIPPED_BY_USER
from spotcheck.store.runfile import RunFile, open_file
from spotcheck.store.table import read_dataset


def serve(path: Path, began: float, plugins: list[str], should_stop: Callable[[], bool]) -> None:
    with open_file(path) as file, _failure_recorded(file):
        load_plugins(plugins)
        ledger = Ledger(file, read_plan(file), read_rows(file))
        options = Options.from_json(file.get("options"))
        with _open_pool(ledger, options) as pool:
            session = Session(ledger, pool, options, _answer)
            session.should_stop = should_stop
            _take_steps(session, began)


@contextmanager
def _open_pool(ledger: Ledger, options: Options) -> Iterator[Pool]:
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


def _take_steps(session: Session, began: float) -> None:
    file, fitter = session.file, Fitter(session)

    def release_if_idle() -> None:
        # In the transaction that answered the last request, so none can slip in unseen.
        if agenda.next_step(file) is None:
            lease.release(file)

    try:
        while True:
            session.save(release_if_idle)
            step = agenda.next_step(file)
            if step is None or not lease.is_held_by(file, os.getpid()):
                return
            take_step(fitter, step, began)
            began = time.time()
    except Stopped:
        session.cancel(lambda errand: True)
        session.pool.close()
        session.ledger.log("Stopped.")
        with suppress(Stopped):
            session.save(lambda: lease.release(file))


def _answer(session: Session, request: agenda.Request) -> None:
    ledger = session.ledger
    if request.kind == "stop":
        session.stop_requested = True
    elif request.kind == "skip":
        for name in request.spec["names"]:
            ledger.end(ledger.entries[name], "skipped", "user", SKIPPED_BY_USER)
    else:
        add_step(ledger, request.kind, request.spec)


@contextmanager
def _failure_recorded(file: RunFile) -> Iterator[None]:
    """Leave the cause in the run file, if that can still be written."""
    try:
        yield
    except sqlite3.Error:
        raise
    except Exception as error:
        message = str(error) if isinstance(error, SpotcheckError) else f"The runner failed: {error!r}"
        with suppress(sqlite3.Error), file.transaction():
            file.log(traceback.format_exc())
            file.set("failure", message)
            lease.release(file)
        raise
