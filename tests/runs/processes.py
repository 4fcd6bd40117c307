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
