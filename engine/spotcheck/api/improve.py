"""Requesting tuning or stacking of a run.

An invalid request is refused before any fit.
"""

from collections.abc import Sequence
from typing import Any

from spotcheck.api.requests import TuneRequest
from spotcheck.api.run import Run
from spotcheck.catalog.choose import MAX_CANDIDATES, choose_candidates
from spotcheck.catalog.families import FAMILIES, family_named
from spotcheck.catalog.family import Choices
from spotcheck.catalog.names import name_for, parse_name
from spotcheck.catalog.params import check_param, parse_grids, parse_param
from spotcheck.catalog.recipe import META_MODELS, STACK, XGB, Candidate, Problem, Recipe, Search
from spotcheck.catalog.space import GRID, METHODS, RANDOM, TPE, Space, as_grid, default_space, size_of
from spotcheck.catalog.views import VIEWS, parse_view, view_space, with_argument
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options
from spotcheck.ranking.leaderboard import Row
from spotcheck.store.specs import Nesting, StackSpec, TuneSpec
from spotcheck.tasks.registry import TASKS

DEFAULT_TRIALS = 30
TRIALS_UNDER_A_BUDGET = 1000
DEFAULT_FOLDS = 5
MAX_REUSED_OUTER_FOLDS = 10
# The hyperparameters of the meta-models that are weighted averages: the type, minimum and maximum of each.
META_MODEL_RANGES: dict[str, dict[str, tuple[type, float, float]]] = {
    "greedy": {"rounds": (int, 1, 1000)},
    "linear": {"shrinkage": (float, 0, 1)},
}


def check_additions(options: Options, task: str) -> None:
    """Refuse models, preprocessing or hyperparameters that cannot be added to a run of this task."""
    for name in options.models:
        parse_name(name, task)
    for view in options.views:
        parse_view(view)
    parse_grids(options.param, task)


def name_without_view(run: Run, row: Row) -> str:
    """Return a model's name as --models accepts it, without its preprocessing."""
    [entry] = run.entries([row.name])
    name = name_for(entry.recipe) if row.origin else entry.name  # a trial's name cannot be typed
    return name.partition("@")[0]


def default_search_space(row: Row) -> Space:
    """Return the usual ranges of a model's hyperparameters, and of its preprocessing's."""
    space = FAMILIES[row.family].space if row.family in FAMILIES else {}
    return {f"{row.family}.{name}": domain for name, domain in space.items()} | view_space(row.view)


def tune(run: Run, request: TuneRequest) -> str:
    """Ask a run to tune models, and return the step's token."""
    searches = plan_searches(run, request)
    nesting = None
    if request.nested or request.outer or request.inner:
        scheme = run.plan.scheme
        has_few_folds = 1 < scheme.count <= MAX_REUSED_OUTER_FOLDS and not scheme.pooled
        outer = request.outer or (None if has_few_folds else DEFAULT_FOLDS)
        nesting = Nesting(outer, request.inner or DEFAULT_FOLDS)
    return run.request(TuneSpec(tuple(searches), nesting, budget=request.budget))[0]


def plan_searches(run: Run, request: TuneRequest) -> list[Search]:
    """Validate a tuning request, and return a search for each of its models."""
    task = TASKS[run.plan.task]
    if (request.nested or request.outer or request.inner) and not task.predicts:
        raise SpotcheckError(
            f"Nested cross-validation does not apply to {task.public_name}, which tests no predictions."
        )
    if request.search is not None and request.search not in METHODS:
        raise unknown_name("search", request.search, METHODS)
    problem, given = run.plan.problem, [parse_param(text) for text in request.param]
    for owner, _, _ in given:
        if owner not in VIEWS:
            family_named(owner, problem.task)
    names = (
        request.models
        or tuple(owner for owner, _, _ in given if owner in FAMILIES)
        or (best_tunable_model(run),)
    )
    models = list({model.name: model for model in (_model_to_tune(run, name) for name in names)}.values())
    for owner, name, _ in given:
        if not any(owner == model.recipe.family or owner in _view_steps(model.recipe) for model in models):
            example = "" if owner in FAMILIES else f", like logistic@standardize+{owner}"
            remedy = f"Name it in --models{example}."
            raise SpotcheckError(f"{owner}.{name}: no model being tuned has {owner}. {remedy}")
    return [
        _plan_search(model, _given_space(model.recipe, given, problem), request, problem) for model in models
    ]


def best_tunable_model(run: Run) -> str:
    for row in run.leaderboard().ranked:
        is_method = row.family in FAMILIES and FAMILIES[row.family].reads
        if not (row.baseline or is_method) and row.family != STACK and row.origin != "nested":
            return row.name
    raise SpotcheckError("No model has finished yet, so there is no winner to tune. Name one with --models.")


def _model_to_tune(run: Run, name: str) -> Candidate:
    """Return the model of this name on the leaderboard, a family's best there, or any that --models names."""
    rows = run.leaderboard().rows
    in_family = [row for row in rows if row.family == name and row.origin != "nested"]
    matches = [row for row in rows if row.name == name] or in_family
    if not matches:
        return choose_candidates(Options(models=(name,)), run.plan.problem)[-1]
    [entry] = run.entries([matches[0].name])
    if entry.is_baseline or entry.recipe.members:
        remedy = "Tune one of its base models." if entry.recipe.members else "Choose another model."
        raise SpotcheckError(f"{entry.name} has no hyperparameters to tune. {remedy}")
    if search := entry.recipe.search:
        return Candidate(search.model, search.base)
    family_named(entry.recipe.family, run.plan.task)
    return Candidate(entry.name, entry.recipe)


def _view_steps(recipe: Recipe) -> dict[str, Any]:
    return {step.name: step for stage in parse_view(recipe.view) for step in stage}


def _given_space(recipe: Recipe, given: list[tuple[str, str, tuple]], problem: Problem) -> Space:
    lists: dict[str, dict[str, Any]] = {}
    for owner, name, values in given:
        if owner == recipe.family:
            check_param(FAMILIES[owner], name, values, problem.task)
        elif owner in _view_steps(recipe):
            name = f"{owner}.{name.removeprefix('n_')}"
            for value in values:
                with_argument(recipe.view, name, value)
        else:
            continue
        lists.setdefault(name, {}).update({repr(value): value for value in values})
    return {name: Choices(tuple(values.values())) for name, values in lists.items()}


def _plan_search(model: Candidate, given: Space, request: TuneRequest, problem: Problem) -> Search:
    space = given or default_space(model.recipe, problem)
    if not space:
        raise SpotcheckError(
            f"{model.name} has no usual values to search. "
            f"Give some (--vary), such as {model.recipe.family}.NAME=1,2."
        )
    is_open_ended = request.budget and not (request.nested or request.outer or request.inner)
    trials = request.trials or (TRIALS_UNDER_A_BUDGET if is_open_ended else DEFAULT_TRIALS)
    fits_a_grid = size_of(space) <= (request.trials or MAX_CANDIDATES)
    method = request.search or ((GRID if fits_a_grid else RANDOM) if given else TPE)
    if method == GRID:
        space = as_grid(space, request.trials or DEFAULT_TRIALS)
        trials, max_trials = int(size_of(space)), request.trials or MAX_CANDIDATES
        if trials > max_trials:
            raise SpotcheckError(
                f"The grid for {model.name} has {trials:,} combinations, and the most is {max_trials:,}. "
                "List fewer values, or choose the method random or tpe (--search)."
            )
    if trials > MAX_CANDIDATES:
        raise SpotcheckError(f"A search takes at most {MAX_CANDIDATES:,} trials, not {trials:,}.")
    return Search(model.name, model.recipe, space, method, int(min(trials, size_of(space))))


def stack(
    run: Run,
    models: Sequence[str] = (),
    top: str | None = None,
    param: Sequence[str] = (),
    budget: float | None = None,
) -> str:
    """Ask a run to fit a stack with the meta-model `top`, and return the step's token.

    With no `models`, each fold chooses good models of several families.
    """
    if reason := TASKS[run.plan.task].why_not_stack:
        raise SpotcheckError(reason)
    implied = (name for name in META_MODELS for text in param if text.startswith(f"{name}."))
    top = top or next(implied, "greedy")
    if top not in META_MODELS:
        raise unknown_name("meta-model", top, META_MODELS)
    names = list(dict.fromkeys(models))
    for entry in run.entries(names):
        if entry.is_baseline or entry.recipe.members or (entry.recipe.search and entry.name in names):
            kind = (
                "a baseline" if entry.is_baseline else "a stack" if entry.recipe.members else "a whole search"
            )
            raise SpotcheckError(f"{entry.name} is {kind}, which cannot be a base model. Leave it out.")
    if len(names) == 1:
        if len(family := run.entries(names)) < 2:
            raise SpotcheckError("A stack needs at least two models. Name more, or none to have them chosen.")
        names = [entry.name for entry in family if entry.status == "done" and not entry.recipe.search]
    params = meta_model_params(top, param, run.plan.task)
    return run.request(StackSpec(top, tuple(names), params, budget=budget))[0]


def meta_model_params(meta_model: str, texts: Sequence[str], task: str) -> dict[str, Any]:
    """Parse and validate a meta-model's hyperparameters, given as `xgb.max_depth=3` or `max_depth=3`."""
    params = {}
    family = family_named(XGB, task) if meta_model == XGB else None
    for text in texts:
        owner, name, values = parse_param(
            text if "." in text.partition("=")[0] else f"{meta_model}.{text.strip()}"
        )
        if owner not in (meta_model, STACK):
            raise SpotcheckError(f"The meta-model is {meta_model}, not {owner}. Write {meta_model}.{name}=….")
        if len(values) > 1:
            raise SpotcheckError(f"{meta_model}.{name} takes one value here. Stack again for each other one.")
        if family:
            check_param(family, name, values, task)
        else:
            _check_meta_param(meta_model, name, values[0])
        params[name] = values[0]
    return params


def _check_meta_param(meta_model: str, name: str, value: Any) -> None:
    if name not in (ranges := META_MODEL_RANGES.get(meta_model, {})):
        raise unknown_name("hyperparameter", name, ranges, meta_model)
    kind, low, high = ranges[name]
    if type(value) not in (int, kind) or not low <= value <= high:
        noun = "whole number" if kind is int else "number"
        raise SpotcheckError(f"{meta_model}.{name} must be a {noun} from {low} to {high}.")
