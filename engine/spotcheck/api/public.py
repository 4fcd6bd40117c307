"""The entry points of the Python API: `compare`, `open_run` and `open_model`."""

import logging
import os
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from spotcheck.api import runs
from spotcheck.api.keyword_types import RunOptions
from spotcheck.api.keywords import Models, Splitter, errors_in_keywords, with_keywords_in_signature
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
    from numpy.typing import ArrayLike

    from spotcheck.api.comparison import Comparison
    from spotcheck.api.using import SavedModel
    from spotcheck.data.read import Data


@with_keywords_in_signature
@errors_in_keywords()
def compare(
    data: "Data | ArrayLike | None" = None,
    target: "str | Sequence[str] | ArrayLike | None" = None,
    *,
    models: Models | None = None,
    cv: "str | int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]] | None" = None,
    metric: str | Callable[..., float] | None = None,
    groups: "ArrayLike | None" = None,
    **options: Unpack[RunOptions],
) -> "Comparison":
    """Compare models on a table by cross-validation, and return the finished run.

    The run is saved like any other. Ctrl+C stops it and keeps every finished fold.

    Parameters
    ----------
    data : pandas.DataFrame, array-like, str or path-like, optional
        The table: `X`, a DataFrame with its target, a file, a database URL or "sample:NAME". With `like=RUN`
        it may be left out.
    target : array-like, str or sequence of str, optional
        `y`, or the names of the columns to predict. A sample has a default, and clustering needs none.
    models : str, estimator, list or dict, optional
        Families or models by name, such as "rf,knn-7", and estimators of your own, in a list or by name in a
        dict. Your own get `X` and `y` as they are. The default is the preset `standard`.
    cv : str, int, splitter or iterable, optional
        A scheme by name, or whatever `cross_val_score` takes. The default is chosen from the table.
    metric : str or callable, optional
        A metric by name, a scorer, or a function of `y_true` and `y_pred`. The default follows the task.
    groups : array-like, optional
        Each row's group, for the splitter or for grouped folds.
    **options
        The other options of `spotcheck run`, with underscores, such as `folds=5` or `budget=30`. A list may
        also be one comma-separated string. `join` also takes DataFrames, alone, in a list, or in a dict by
        their names.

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
    from spotcheck.api.comparison import Comparison
    from spotcheck.api.results import wait_for

    _refuse_additions_without_plugin()
    run = start(data, target=target, models=models, cv=cv, metric=metric, groups=groups, **options)
    run.detach = False
    wait_for(run)
    return Comparison(run)


@errors_in_keywords()
def open_run(
    run: "str | os.PathLike[str]" = "last",
    plugin: str | Sequence[str] = (),
    *,
    models: Models | None = None,
    metric: Callable[..., float] | None = None,
) -> "Comparison":
    """Open a saved run.

    Parameters
    ----------
    run : str or path-like, default="last"
        The run's name or path, or "last" for the newest run.
    plugin : str or sequence of str, default=()
        The plugin files that define your own models, which are needed to fit those again.
    models : estimator, list or dict, optional
        The estimators that `compare` was given in another process, which are needed to fit those again.
    metric : callable, optional
        The scorer that `compare` was given in another process, which is needed to score new fits.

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
    from spotcheck.api.from_python import give_again

    load_plugins(Options.from_keywords(None, {"plugin": plugin}).plugin)
    opened = runs.open_run(os.fspath(run))
    opened.detach = False
    if models is not None or metric is not None:
        give_again(opened, () if models is None else models, metric)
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


def start(data: Any = None, /, **choices: Any) -> Run:
    """Start a run, and return it without waiting for it."""
    from spotcheck.api.from_python import Arguments
    from spotcheck.api.setup import prepare_run

    began, arguments = time.time(), Arguments(data, choices)
    options = arguments.options
    if conflict := xgboost_conflict():
        logging.getLogger("spotcheck").warning(conflict)
    check_destination(options)
    warm_up()
    check_cluster(options)
    load_plugins(options.plugin)
    setup = prepare_run(*arguments.load())
    if setup.download:
        logging.getLogger("spotcheck").warning("The run has text. %s", setup.download)
    return start_run(setup, detach=False, began=began)


def _refuse_additions_without_plugin() -> None:
    added = [family.name for family in FAMILIES.values() if family.group == GROUP and not family.given_name]
    added += [view.name for view in VIEWS.values() if view.group == GROUP]
    added += [metric.name for task in TASKS.values() for metric in task.metrics if metric.is_from_plugin]
    if added and not loaded_plugins():
        raise SpotcheckError(
            f"{added[0]} was added in this process alone, and models are fitted in others. "
            "Move its add_model, add_view, add_features or add_metric call to a file, "
            "and pass plugin='that_file.py' in a fresh process. "
            "An estimator or a scorer can also be passed to compare as it is."
        )
