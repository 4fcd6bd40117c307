"""One cluster with TLS, which gains workers, loses them, and at last loses its scheduler."""

import shutil
import subprocess

import pytest

from spotcheck.api.launch import check_cluster
from spotcheck.api.public import start
from spotcheck.errors import SpotcheckError
from spotcheck.execution.pool import PoolLost
from spotcheck.options import Options
from tests.engine.execution import jobs
from tests.engine.execution.clusters import DaskCluster
from tests.engine.execution.jobs import job, opened_pool, process_at, results
from tests.support.commands import PATIENCE, TROUBLE, is_gone, wait_until
from tests.support.processes import stored_folds
from tests.support.runs import by_name

dask = pytest.importorskip("dask")
pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificates")
ONE_LANE = ("--nthreads", "1", "--no-nanny")


def tls_settings(folder):
    """Dask's settings for a new self-signed certificate, which every role uses."""
    key, certificate = str(folder / "key.pem"), str(folder / "certificate.pem")
    words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=test"
    subprocess.run([*words.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    settings = {"distributed.comm.require-encryption": True, "distributed.comm.tls.ca-file": certificate}
    for role in ("client", "scheduler", "worker"):
        settings |= {
            f"distributed.comm.tls.{role}.key": key,
            f"distributed.comm.tls.{role}.cert": certificate,
        }
    return settings


def as_environment(settings):
    return {
        "DASK_" + name.replace(".", "__").replace("-", "_").upper(): str(value)
        for name, value in settings.items()
    }


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure")
    settings = tls_settings(folder)
    with DaskCluster(folder, "--protocol", "tls", environment=as_environment(settings)) as started:
        started.settings = settings
        assert started.address.startswith("tls://")
        yield started


@pytest.fixture
def trusted(secure):
    with dask.config.set(secure.settings):
        yield secure


@pytest.fixture
def worker(trusted):
    """The one that is left from an earlier test, or a new one."""
    living = [machine for machine in trusted.machines[1:] if machine.process.poll() is None]
    return living[0] if living else trusted.add_worker(*ONE_LANE, GATE=str(trusted.folder / "gate")).joined()


def test_a_cluster_with_no_workers_is_refused(trusted):
    with pytest.raises(SpotcheckError, match="has no workers"):
        check_cluster(Options(cluster=trusted.address))


def test_a_worker_without_spotcheck_is_refused(trusted, tmp_path):
    (tmp_path / "spotcheck.py").write_text("raise ModuleNotFoundError('spotcheck')")
    bare = trusted.add_worker(*ONE_LANE, PYTHONPATH=str(tmp_path)).joined()
    try:
        with pytest.raises(SpotcheckError, match=r"The worker tls://127\.0\.0\.1:\d+ lacks spotcheck"):
            check_cluster(Options(cluster=trusted.address))
    finally:
        bare.end()


def test_no_certificate_or_a_strangers_is_refused(secure, tmp_path):
    for settings in ({}, tls_settings(tmp_path)):
        with dask.config.set(settings), pytest.raises(SpotcheckError, match=r"Cannot reach.*TLS settings"):
            check_cluster(Options(cluster=secure.address))


def test_workers_may_come_and_go_and_a_lost_ones_job_is_done_elsewhere(
    trusted, worker, tmp_path, monkeypatch
):
    lines, gate = [], tmp_path / "gate"
    with opened_pool(lines, cluster=trusted.address) as pool:
        pool.submit(1, job(jobs.wait_for_gate, tmp_path / "first", gate), PATIENCE)
        late = trusted.add_worker(*ONE_LANE)
        doomed = process_at(tmp_path / "first")
        if doomed not in worker.own_processes():
            worker, late = late, worker
        wait_until(lambda: pool.capacity == 2)
        pool.submit(2, job(jobs.wait_for_gate, tmp_path / "second", gate), PATIENCE)
        spared = process_at(tmp_path / "second")

        worker.process.kill()
        wait_until(lambda: is_gone(doomed) and not worker.scratch_folders() and pool.capacity == 1)
        assert not is_gone(spared)
        gate.touch()
        assert {ticket: folder.parent for ticket, folder in results(pool, 2).items()} == {
            1: late.folder,
            2: late.folder,
        }
        assert sum(line.startswith("Lost worker") for line in lines) == 1

        monkeypatch.setattr("spotcheck.execution.cluster.dispatcher.SECONDS_WITHOUT_WORKERS", 0.1)
        pool.submit(3, job(jobs.hang, tmp_path / "third"), PATIENCE)
        hung = process_at(tmp_path / "third")
        late.process.terminate()
        with pytest.raises(PoolLost, match="has had no workers"):
            results(pool, 1)
        wait_until(lambda: is_gone(hung) and not late.scratch_folders())
        late.end()


def test_a_lost_scheduler_leaves_a_run_that_resumes_here(trusted, worker, inline_runner, gate, monkeypatch):
    monkeypatch.setattr("threading.excepthook", lambda _: None)  # the inline runner ends as a real one does
    run = start("sample:iris", plugin=TROUBLE, models="lda,gated", folds=3, cluster=trusted.address)
    wait_until(lambda: by_name(run.leaderboard())["lda"].status == "done")
    before, theirs = stored_folds(run), worker.own_processes()

    trusted.scheduler.end()
    board = run.wait()
    assert board.state == "stopped"
    assert board.failure.startswith("Lost the Dask scheduler at tls://127.0.0.1")
    assert not any(row.status == "failed" for row in board.rows)
    wait_until(lambda: all(map(is_gone, theirs)) and not worker.scratch_folders())

    gate.touch()
    monkeypatch.setattr("spotcheck.execution.cluster.connection.SECONDS_TO_CONNECT", 0.3)
    with pytest.raises(SpotcheckError, match="Or resume without the cluster"):
        run.resume()
    run.resume()
    assert {row.status for row in run.wait().rows} == {"done"}
    assert before < stored_folds(run)
