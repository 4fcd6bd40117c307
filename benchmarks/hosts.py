"""Runs on a Dask cluster whose workers have a network and a disk of their own, and loses one in mid-run.

python -m benchmarks.hosts

It needs Linux, iproute2, and root or user namespaces. All three hosts are namespaces that it makes itself.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import psutil

from spotcheck.api.public import start
from spotcheck.api.run import Run
from tests.engine.execution.clusters import DASK
from tests.support.commands import TROUBLE, is_gone, wait_until
from tests.support.runs import outcome

SCHEDULER = "tcp://10.99.0.1:8786"
NO_HTTP = "--no-dashboard --dashboard-address 127.0.0.1:0"
OPTIONS = {"models": "lda,knn-3,cart,slow", "plugin": TROUBLE, "repeats": 8, "no_race": True}
# It waits for its link. The runner's folder is hidden under an empty disk, which is the worker's TMPDIR.
WORKER = """
mount -t tmpfs none "$TMPDIR" && cd "$TMPDIR" && ip link set lo up && echo && read link &&
ip address add {address}/24 dev eth0 && ip link set eth0 up &&
exec {dask} worker {scheduler} --host {address} --nthreads 1 --no-nanny {no_http} 2>/dev/null
"""


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


def add_worker(number: int) -> psutil.Popen:
    script = WORKER.format(address=f"10.99.0.{number}", dask=DASK, scheduler=SCHEDULER, no_http=NO_HTTP)
    words = ["unshare", "--net", "--mount", "sh", "-c", script]
    worker = psutil.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    worker.stdout.readline()
    ip(f"link add host{number} type veth peer name eth0 netns {worker.pid}")
    ip(f"link set host{number} master bridge up")
    worker.stdin.write(b"\n")
    worker.stdin.flush()
    return worker


def count_workers() -> int:
    from distributed import Client

    with Client(SCHEDULER, set_as_default=False) as client:
        return len(client.nthreads())


def are_both_fitting(run: Run) -> bool:
    return run.log().count("has the table") == 2 and len(run.leaderboard().progress.fitting) == 2


def compare_with_losses() -> None:
    ip("link set lo up")
    # Without an address of its own, a bridge borrows a port's and drops packets once that port is gone.
    ip("link add bridge address 02:00:00:00:00:01 type bridge")
    ip("address add 10.99.0.1/24 dev bridge")
    ip("link set bridge up")
    expected = outcome(start("sample:iris", **OPTIONS).wait())
    words = [DASK, "scheduler", "--host", "10.99.0.1", *NO_HTTP.split()]
    psutil.Popen(
        words, stderr=subprocess.DEVNULL, env=os.environ | {"DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": "10s"}
    )
    add_worker(2)
    for number, loss in ((3, "killed"), (4, "cut off")):
        doomed = add_worker(number)
        wait_until(lambda: count_workers() == 2)
        run = start("sample:iris", cluster=SCHEDULER, **OPTIONS)
        wait_until(partial(are_both_fitting, run))
        theirs = Path(f"/proc/{doomed.pid}/root", os.environ["TMPDIR"].lstrip("/"))
        assert list(theirs.glob("*/table.joblib")) and not list(theirs.glob("runs"))
        family = doomed.children(recursive=True)
        doomed.kill() if loss == "killed" else ip(f"link set host{number} down")

        board = run.wait()
        assert "Lost worker" in run.log() and outcome(board) == expected, run.log()
        print(
            f"A worker was {loss}: the run ended on the local leaderboard, in {board.progress.seconds:.0f} s."
        )
        if loss == "killed":
            wait_until(lambda: all(map(is_gone, family)))  # noqa: B023


def main() -> None:
    if sys.argv[1:] != ["--inside"]:
        as_root = [] if os.getuid() == 0 else ["--map-root-user"]
        # With a process namespace, all that it started ends with it.
        words = ["unshare", *as_root, "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"TMPDIR": folder, "SPOTCHECK_HOME": f"{folder}/runs"}
            inside = [sys.executable, "-m", "benchmarks.hosts", "--inside"]
            sys.exit(subprocess.run([*words, *inside], env=environment).returncode)
    compare_with_losses()


if __name__ == "__main__":
    main()
