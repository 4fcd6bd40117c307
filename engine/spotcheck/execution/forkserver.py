"""The process that workers are forked from. Starting it early hides its imports behind the planning."""

import multiprocessing.forkserver
from multiprocessing.context import ForkServerContext


def start_fork_server() -> ForkServerContext:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["spotcheck.execution.preload"])
    multiprocessing.forkserver.ensure_running()
    return context
