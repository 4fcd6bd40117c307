import socket

import pytest

from tests.engine.execution.clusters import DaskCluster


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"cluster", "secure"} & set(item.fixturenames):
            item.add_marker("cluster")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """One worker with two threads, under a nanny, whose own settings would give each fit four."""
    pytest.importorskip("distributed")
    with DaskCluster(tmp_path_factory.mktemp("cluster")) as started:
        started.worker = started.add_worker("--nthreads", "2", OMP_NUM_THREADS="4", OPENBLAS_NUM_THREADS="4")
        started.worker.joined()
        yield started


@pytest.fixture
def closed_port(monkeypatch):
    """Ours, so that nobody else can answer there."""
    monkeypatch.setattr("spotcheck.execution.cluster.connection.SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held
