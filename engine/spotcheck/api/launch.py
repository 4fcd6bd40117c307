"""Creating a new run's file and starting its runner."""

import os
import shutil
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runner.process import RunnerTask, take_runner
from spotcheck.runner.process import warm_up as warm_up
from spotcheck.serialization import dump
from spotcheck.store import home
from spotcheck.store.opening import NameTaken, create_file, refuse_existing
from spotcheck.store.runfile import SUFFIX
from spotcheck.system.installation import xgboost_conflict as xgboost_conflict

if TYPE_CHECKING:
    from spotcheck.api.run import Run
    from spotcheck.api.setup import Setup


def prepare_to_load() -> None:
    """Import what makes it quicker to load a model, if that comes before the other libraries.

    skops looks for each of SciPy's special functions in every module, in the order of importing.
    """
    import_module("scipy.special")


def check_destination(options: Options) -> None:
    """Refuse a taken name or file before any long work."""
    if options.name:
        refuse_existing(home.path_for_name(options.name))
    if options.out:
        path = Path(os.path.expanduser(options.out))
        refuse_existing(path)
        if not path.parent.is_dir():
            raise SpotcheckError(f"There is no folder {path.parent} to save the run in.")


def check_cluster(options: Options) -> None:
    """Refuse a cluster that cannot do the work. That takes seconds, so keep it off a screen's thread."""
    if options.cluster:
        from spotcheck.execution.cluster.connection import DaskCluster

        DaskCluster.at(options.cluster).check_blocking()


def start_run(setup: "Setup", detach: bool = True, began: float | None = None) -> "Run":
    """Save a new run and start its runner. `began` is the Unix time from which a budget counts."""
    while True:
        try:
            return _start_run(setup, detach, began or time.time())
        except NameTaken:
            if setup.options.name or setup.options.out:
                raise  # otherwise a run that started at the same moment has the next number


def _start_run(setup: "Setup", detach: bool, began: float) -> "Run":
    from spotcheck.api.run import Run
    from spotcheck.catalog.library import run_versions
    from spotcheck.execution.archive import ResultStore
    from spotcheck.store.plans import write_plan
    from spotcheck.store.table import write_dataset

    options = setup.options
    check_destination(options)
    name = options.name or home.unused_name(Path(options.out).name if options.out else setup.dataset.name)
    if options.out:
        path = Path(os.path.expanduser(options.out)).absolute()
    else:
        home.make_runs_folder()
        path = home.path_for_name(name).absolute()
    _check_disk_space(path, setup.file_bytes)
    runner = take_runner()
    try:
        with create_file(path) as file:
            file.set("about", _about(setup, name))
            file.set("options", dump(options))
            file.set("versions", run_versions())
            write_dataset(file, setup.dataset)
            write_plan(file, setup.plan, setup.rows)
            archive = ResultStore(file, setup.plan, setup.rows)
            file.set("metrics", [metric.name for metric in archive.metrics])
            plugin_metrics = {m.name: m.greater_is_better for m in archive.metrics if m.is_from_plugin}
            file.set("own_metrics", plugin_metrics)
            archive.add_step(setup.step)
            archive.write()
            lease = file.hand_over(runner.pid)
        runner.send(RunnerTask(path, lease, detach, began))
    except BaseException:
        runner.close()
        raise
    if options.out:
        with suppress(OSError, SpotcheckError):  # the link only lets `runs` and `last` find it
            home.make_runs_folder()
            home.path_for_name(name).symlink_to(path)
    return Run(path, runner)


def _about(setup: "Setup", name: str) -> dict[str, object]:
    """Return the summary that a list of runs shows, so that listing need not read the plan."""
    return {
        "name": name,
        "data": setup.plan.data_name,
        "target": setup.plan.targets,
        "metric": setup.plan.metric,
        "created": time.time(),
        "command": setup.options.command_line(),
    }


def _check_disk_space(path: Path, needed: int) -> None:
    free = shutil.disk_usage(path.parent).free
    if needed > free:
        raise SpotcheckError(
            f"The run needs about {needed / 1e6:,.1f} MB, and {path.parent} has {free / 1e6:,.1f} MB free. "
            f"Make room, try fewer models, or save it elsewhere with --out FILE{SUFFIX}."
        )
