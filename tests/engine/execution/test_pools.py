"""What every pool promises."""

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest

from spotcheck.fitting.jobs import Failure
from tests.engine.execution import jobs
from tests.engine.execution.jobs import job, opened_pool, process_at, results
from tests.support.commands import PATIENCE, is_gone, wait_until

pytestmark = pytest.mark.skipif(joblib.cpu_count() < 2, reason="two jobs must run at once")


@pytest.fixture(scope="module", params=["local", pytest.param("dask", marks=pytest.mark.cluster)])
def pool(request):
    address = request.getfixturevalue("cluster").address if request.param == "dask" else None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("spotcheck.execution.cluster.worker_client.BYTES_IN_A_PIECE", 4000)
        with opened_pool(cluster=address, workers=2, memory=0.45) as opened:
            wait_until(lambda: opened.capacity == 2)
            yield opened


def outcome(pool, ticket, call, timeout=PATIENCE):
    pool.submit(ticket, call, timeout)
    ended = results(pool, 1)
    assert list(ended) == [ticket]
    return ended[ticket]


def test_each_result_comes_back_under_its_ticket(pool):
    large = np.random.default_rng(0).random(500_000)
    pool.submit(1, job(jobs.echo, large), PATIENCE)
    pool.submit(2, job(jobs.echo, None), PATIENCE)
    ended = results(pool, 2)
    assert np.array_equal(ended[1], large)
    assert ended[2] is None
    assert pool.collect(0.01) == []


def test_a_job_sees_the_whole_table_in_a_private_folder(pool):
    inputs, scratch = outcome(pool, 3, job(jobs.table_of))
    pd.testing.assert_frame_equal(inputs, jobs.iris().inputs)
    assert scratch.stat().st_mode & 0o077 == 0


def test_a_job_has_its_users_priority_and_one_thread(pool):
    assert outcome(pool, 4, job(jobs.surroundings)) == (psutil.Process().nice(), {1})


def test_an_error_comes_back_with_its_traceback(pool):
    failure = outcome(pool, 5, job(jobs.refuse))
    assert (failure.cause, failure.reason) == ("error", "this job always refuses")
    assert "in refuse" in failure.error


def test_a_crash_happens_once_and_spares_the_job_beside_it(pool, tmp_path):
    pool.submit(6, job(jobs.wait_for_gate, tmp_path / "pid", tmp_path / "gate"), PATIENCE)
    neighbour = process_at(tmp_path / "pid")

    failure = outcome(pool, 7, job(jobs.crash, tmp_path / "tally"))
    assert failure == Failure("crash", "crashed its process (Segmentation fault)")
    assert (tmp_path / "tally").read_text() == "ran\n"
    assert not is_gone(neighbour)
    (tmp_path / "gate").touch()
    assert results(pool, 1)[6].is_dir()


def test_a_timeout_ends_the_process(pool, tmp_path):
    pool.submit(8, job(jobs.hang, tmp_path / "pid"), 1.5)
    process = process_at(tmp_path / "pid")
    assert results(pool, 1) == {8: Failure.timeout(1.5)}
    wait_until(lambda: is_gone(process))


def test_cancelling_ends_the_process_and_the_ticket_never_comes_back(pool, tmp_path):
    pool.submit(9, job(jobs.hang, tmp_path / "pid"), PATIENCE)
    process = process_at(tmp_path / "pid")
    pool.cancel(9)
    wait_until(lambda: is_gone(process))
    assert outcome(pool, 10, job(jobs.echo, "next")) == "next"


def test_jobs_cancelled_at_once_take_no_worker(pool, tmp_path):
    for ticket in range(100, 106):
        pool.submit(ticket, job(jobs.hang, tmp_path / f"hung{ticket}"), PATIENCE)
        pool.collect((ticket - 100) * 0.004)
        pool.cancel(ticket)
    for ticket in (11, 12):
        pool.submit(ticket, job(jobs.wait_for_gate, tmp_path / f"pid{ticket}", tmp_path / "gate"), PATIENCE)
    assert process_at(tmp_path / "pid11") != process_at(tmp_path / "pid12")
    (tmp_path / "gate").touch()
    assert set(results(pool, 2)) == {11, 12}


def test_a_job_over_the_memory_limit_is_ended(pool):
    failure = outcome(pool, 13, job(jobs.swell))
    assert failure == Failure("memory", "needed over 0.45 GB of memory; --memory raises the limit")


def test_closing_ends_every_job_and_may_be_done_twice(pool, tmp_path):
    """Last, since the tests share the pool."""
    pool.submit(14, job(jobs.hang, tmp_path / "pid"), PATIENCE)
    process = process_at(tmp_path / "pid")
    pool.close()
    pool.close()
    wait_until(lambda: is_gone(process))
