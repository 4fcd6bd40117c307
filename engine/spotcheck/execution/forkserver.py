"""The process that workers are forked from. Starting it early hides its imports behind the planning."""

import multiprocessing.forkserver
import os
import tempfile
from functools import cache
from multiprocessing.context import ForkServerContext

from spotcheck.errors import SpotcheckError
from spotcheck.system.limits import allow_open_files
from spotcheck.system.temporary import scratch_folder, until_exit

MAX_BYTES_IN_FOLDER = 32  # a socket's whole path may have 103, and the rest of it takes up to 71
SHORT_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")


def start_fork_server() -> ForkServerContext:
    """Start the fork server unless it is running, and return its multiprocessing context."""
    allow_open_files()
    _place_socket()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["spotcheck.execution.preload"])
    multiprocessing.forkserver.ensure_running()
    return context


@cache
def _place_socket() -> None:
    """Put the server's socket in a folder with a short path. The table stays under TMPDIR regardless."""
    for folder in (tempfile.gettempdir(), *SHORT_FOLDERS):
        if len(os.fsencode(folder)) <= MAX_BYTES_IN_FOLDER and os.access(folder, os.W_OK):
            # The only way to tell multiprocessing where to put it.
            multiprocessing.current_process()._config["tempdir"] = str(until_exit(scratch_folder(folder)))  # type: ignore[attr-defined]
            return
    raise SpotcheckError(
        f"The workers need a socket in a folder with a short name, and {', '.join(SHORT_FOLDERS)} are "
        f"read-only. Set TMPDIR to a path of up to {MAX_BYTES_IN_FOLDER} characters."
    )
