"""spotcheck from Python."""

import logging
import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from spotcheck.api import runs
from spotcheck.api.keywords import errors_in_keywords
from spotcheck.api.launch import check_cluster, check_destination, start_run, warm_up
from spotcheck.api.run import Run
from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.plugins import GROUP, load_plugins, loaded_plugins
from spotcheck.catalog.views import VIEWS
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.system.installation import xgboost_conflict
from spotcheck.tasks.registry import TASKS

if TYPE_CHECKING:
    from spotcheck.api.comparison import Comparison
    from spotcheck.api.using import SavedModel
    from spotcheck.data.read import Data


@errors_in_keywords()
def compare(
    data: "Data | None" = None, target: str | Sequence[str] | None = None, **options: Any
) -> "Comparison":
    """Compare models on a pandas DataFrame, a file or `sample:NAME`, and return the finished run.

    `options` are those of `spotcheck run`, with underscores: `models="rf,knn-7"`, `folds=5`,
    `no_race=True`. With `like=RUN`, `data` may be left out.
    Ctrl-C stops the run and keeps it. Bad input raises SpotcheckError.
    """
    from spotcheck.api.comparison import wait_for

    _refuse_additions_without_plugin()
    run = start(data, target=target, **options)
    run.detach = False
    return wait_for(run)


@errors_in_keywords()
def open_run(run: "str | os.PathLike[str]" = "last", plugin: str | Sequence[str] = ()) -> "Comparison":
    """A saved run, by name or path. To fit models of your own again, name their `plugin` files."""
    from spotcheck.api.comparison import Comparison

    load_plugins(Options.from_keywords(None, {"plugin": plugin}).plugin)
    opened = runs.open_run(os.fspath(run))
    opened.detach = False
    return Comparison(opened)


@errors_in_keywords()
def open_model(path: "str | os.PathLike[str]", plugin: str | Sequence[str] = ()) -> "SavedModel":
    """A .skops file from `spotcheck export`."""
    from spotcheck.api.using import SavedModel

    load_plugins(Options.from_keywords(None, {"plugin": plugin}).plugin)
    return SavedModel(path)


def start(data: "Data | None" = None, /, **choices: Any) -> Run:
    """Start a run and return at once."""
    from spotcheck.api.like import load_table, resolve_like
    from spotcheck.api.setup import prepare_run
    from spotcheck.data.read import frame_or_path, from_frame

    frame, path = (None, None) if data is None else frame_or_path(data)
    began, options = time.time(), Options.from_keywords(path, choices)
    if conflict := xgboost_conflict():
        logging.getLogger("spotcheck").warning(conflict)
    check_destination(options)
    warm_up()
    check_cluster(options)
    load_plugins(options.plugin)
    options = resolve_like(options, [name for name, value in choices.items() if value is not None])
    dataset = load_table(options, dataset=None if frame is None else from_frame(frame, options))
    setup = prepare_run(dataset, options)
    return start_run(setup, detach=False, began=began)


def _refuse_additions_without_plugin() -> None:
    own = [family.name for family in FAMILIES.values() if family.group == GROUP]
    own += [view.name for view in VIEWS.values() if view.group == GROUP]
    own += [metric.name for task in TASKS.values() for metric in task.metrics if metric.is_from_plugin]
    if own and not loaded_plugins():
        raise SpotcheckError(
            f"{own[0]} was added in this process alone, and models are fitted in others. Move its add_model, "
            "add_view, add_features or add_metric call to a file, and pass plugin='that_file.py' in a fresh "
            "process."
        )
