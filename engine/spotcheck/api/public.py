"""The entry points of the Python API: `compare`, `open_run` and `open_model`."""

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
    """Compare models on a table by cross-validation, and return the finished run.

    The run is saved like any other. Ctrl+C stops it and keeps every finished fold.

    Parameters
    ----------
    data : pandas.DataFrame, str or path-like, optional
        The table: a DataFrame, a file, a database URL or "sample:NAME". With `like=RUN` it may be left out.
    target : str or sequence of str, optional
        The column or columns to predict. A sample has a default, and clustering needs none.
    **options
        The options of `spotcheck run`, with underscores, such as `models="rf,knn-7"`, `folds=5` or
        `no_race=True`. A list may also be one comma-separated string. `join` also takes DataFrames, alone,
        in a list, or in a dict by their names.

    Returns
    -------
    Comparison
        The run, with its leaderboard and its models.

    Raises
    ------
    SpotcheckError
        If the table or an option is invalid, or the run fails.

    Examples
    --------
    >>> import spotcheck
    >>> customers = spotcheck.load_sample("churn")
    >>> run = spotcheck.compare(customers, target="churned", drop="refund", models="logistic,lda")
    >>> run.state
    'finished'
    >>> predictions = run.model().predict(spotcheck.load_sample("churn_later"))
    """
    from spotcheck.api.comparison import wait_for

    _refuse_additions_without_plugin()
    run = start(data, target=target, **options)
    run.detach = False
    return wait_for(run)


@errors_in_keywords()
def open_run(run: "str | os.PathLike[str]" = "last", plugin: str | Sequence[str] = ()) -> "Comparison":
    """Open a saved run.

    Parameters
    ----------
    run : str or path-like, default="last"
        The run's name or path, or "last" for the newest run.
    plugin : str or sequence of str, default=()
        The plugin files that define your own models, which are needed to fit those again.

    Returns
    -------
    Comparison
        The run, whether it is finished, stopped or still in progress.

    Raises
    ------
    SpotcheckError
        If there is no such run, or its file cannot be read.
    """
    from spotcheck.api.comparison import Comparison

    load_plugins(Options.from_keywords(None, {"plugin": plugin}).plugin)
    opened = runs.open_run(os.fspath(run))
    opened.detach = False
    return Comparison(opened)


@errors_in_keywords()
def open_model(path: "str | os.PathLike[str]", plugin: str | Sequence[str] = ()) -> "SavedModel":
    """Open a model that was exported to a .skops file.

    Parameters
    ----------
    path : str or path-like
        The file that `spotcheck export` or `Comparison.export` wrote.
    plugin : str or sequence of str, default=()
        The plugin files that define any classes of your own in the model.

    Returns
    -------
    SavedModel
        The model, ready to predict and evaluate.

    Raises
    ------
    SpotcheckError
        If the file cannot be read, is a pickle or a script, or holds a type that is not trusted.
    """
    from spotcheck.api.using import SavedModel

    load_plugins(Options.from_keywords(None, {"plugin": plugin}).plugin)
    return SavedModel(path)


def start(data: "Data | None" = None, /, **choices: Any) -> Run:
    """Start a run, and return it without waiting for it."""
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
    if setup.download:
        logging.getLogger("spotcheck").warning("The run has text. %s", setup.download)
    return start_run(setup, detach=False, began=began)


def _refuse_additions_without_plugin() -> None:
    added = [family.name for family in FAMILIES.values() if family.group == GROUP]
    added += [view.name for view in VIEWS.values() if view.group == GROUP]
    added += [metric.name for task in TASKS.values() for metric in task.metrics if metric.is_from_plugin]
    if added and not loaded_plugins():
        raise SpotcheckError(
            f"{added[0]} was added in this process alone, and models are fitted in others. "
            "Move its add_model, add_view, add_features or add_metric call to a file, "
            "and pass plugin='that_file.py' in a fresh process."
        )
