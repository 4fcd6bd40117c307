"""The runner's work: take a run's steps until none is left."""

import os
import sqlite3
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spotcheck.api.pools import open_pool
from spotcheck.catalog.plugins import load_plugins
from spotcheck.errors import SpotcheckError
from spotcheck.execution.archive import Archive
from spotcheck.execution.fitter import Fitter
from spotcheck.execution.session import Session, Stopped
from spotcheck.options import Options
from spotcheck.serialization import load
from spotcheck.steps.registry import add_step, take_step, take_urgent_steps
from spotcheck.store import agenda, lease
from spotcheck.store.plans import read_plan, read_rows
from spotcheck.store.results import SKIPPED_BY_USER
from spotcheck.store.runfile import RunFile, open_file


def serve(path: Path, began: float, plugins: list[str], should_stop: Callable[[], bool]) -> None:
    with open_file(path) as file, _failure_recorded(file):
        load_plugins(plugins)
        ledger = Archive(file, read_plan(file), read_rows(file))
        options = load(Options, file.get("options"))
        with open_pool(ledger, options) as pool:
            session = Session(ledger, pool, options, _answer)
            session.should_stop = should_stop
            _take_steps(session, began)


def _take_steps(session: Session, began: float) -> None:
    file, fitter = session.file, Fitter(session)

    session.take_urgent_steps = lambda: take_urgent_steps(fitter)

    def release_if_idle() -> None:
        # In the transaction that answered the last request, so none can slip in unseen.
        if not agenda.has_steps_left(file):
            lease.release(file)

    try:
        while True:
            session.save(release_if_idle)
            if not lease.is_held_by(file, os.getpid()):
                return
            take_urgent_steps(fitter)
            for step in agenda.unfinished_steps(file)[:1]:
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
    elif request.kind == "cancel":
        session.cancelled.add(request.spec["token"])
    else:
        add_step(ledger, request.kind, request.spec)
        session.has_new_steps = True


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
