import subprocess
from pathlib import Path

import psutil

from spotcheck.store.lease import read_holder
from spotcheck.store.opening import open_file


def runner_of(run):
    return psutil.Process(read_holder(run.path).pid)


def workers_of(runner):
    """They are children of the runner's fork server."""
    return [worker for helper in runner.children() for worker in helper.children()]


def stored_folds(run):
    with open_file(run.path) as file:
        return set(file.query("SELECT * FROM folds"))


def without_locks(folder, mode):
    """The environment of a process whose file locks `fail` or do `nothing`."""
    source, library = Path(__file__).with_name("bad_server.c"), Path(folder, "bad_server.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return {"LD_PRELOAD": str(library), "LOCKS": mode}
