"""Refusing a cluster that cannot do the work, before any long work."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from spotcheck.catalog.library import library_versions
from spotcheck.execution.cluster.connection import Cluster, scheduler_address
from spotcheck.options import Options


def check_cluster(options: Options) -> None:
    """Does nothing without --cluster. With it, this takes seconds, so keep it off a screen's thread."""
    if options.cluster:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop already
            thread.submit(asyncio.run, _check(find_cluster(options.cluster))).result()


def find_cluster(given: str) -> Cluster:
    return Cluster(scheduler_address(given), library_versions)


async def _check(cluster: Cluster) -> None:
    async with cluster.connect() as client:
        await cluster.check(client)
