"""From --preset, --models, --exclude, --param and --views to the candidates of a run."""

from dataclasses import dataclass, replace
from math import prod

from spotcheck.catalog.cost import why_skipped
from spotcheck.catalog.families import FAMILIES, suits
from spotcheck.catalog.family import Params, learner_of, multiply
from spotcheck.catalog.keys import keep_scaling_where_it_shows
from spotcheck.catalog.names import ParsedName, name_for, parse_name
from spotcheck.catalog.params import Grid, check_param, parse_grids
from spotcheck.catalog.preprocessing import is_supervised
from spotcheck.catalog.presets import DEFAULT_MAX_FIT_SECONDS, DEFAULT_PRESET, PRESETS
from spotcheck.catalog.recipe import BASELINE, BASELINES, LAST_VALUE, Candidate, Problem, Recipe
from spotcheck.catalog.views import AUTO, settle_view, supervised_step
from spotcheck.catalog.wrappers import SCALED, why_unsuitable
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options

MAX_CANDIDATES = 5000


@dataclass(frozen=True)
class RequestedModel:
    choice: ParsedName
    max_fit_seconds: float | None  # None when it was named in --models, and so is never skipped


def choose_candidates(options: Options, problem: Problem) -> list[Candidate]:
    grids = parse_grids(options.param, problem.task)
    views = tuple(dict.fromkeys(options.views)) or (AUTO,)
    requests = [*_named(options, problem), *_from_presets(options, problem, grids)]
    requested = {request.choice.family.name for request in requests}
    requests += [
        RequestedModel(ParsedName(FAMILIES[name], {}), DEFAULT_MAX_FIT_SECONDS)
        for name in grids
        if name not in requested
    ]
    requests = [request for request in requests if request.choice.family.name not in BASELINES]
    _check_count(requests, grids, views)
    _check_params(requests, grids, problem.task)

    unwanted = [_exclusion(text, problem) for text in options.exclude]
    chosen: dict[str, Candidate] = {}
    for request in requests:
        for recipe in _recipes(request.choice, grids, views, learner_of(problem.task)):
            identity = name_for(recipe, with_view=True)
            if identity not in chosen and not any(_covers(choice, recipe) for choice in unwanted):
                skipped = (
                    why_skipped(recipe, problem, request.max_fit_seconds) if request.max_fit_seconds else None
                )
                if not is_supervised(recipe, problem) and (step := supervised_step(recipe.view)):
                    skipped = _without_target(step, recipe, request)
                name = name_for(recipe, with_view=len(views) > 1 or request.choice.view is not None)
                chosen[identity] = Candidate(name, recipe, skipped)
    if requests and not chosen:
        raise SpotcheckError("--exclude leaves no model to try. Exclude fewer, or add some with --models.")
    baselines = (
        [BASELINE, LAST_VALUE]
        if problem.time_ordered and suits(FAMILIES[LAST_VALUE], problem.task)
        else [BASELINE]
    )
    return [*(Candidate(name, Recipe(name)) for name in baselines), *chosen.values()]


def _without_target(step: str, recipe: Recipe, request: RequestedModel) -> str:
    """A preset's model is only skipped where the trouble is its own, and others can take the view."""
    reason = f"{step} goes by one target that every training row has, which {recipe.family} lacks here."
    family = request.choice.family
    if request.max_fit_seconds and (family.unlabelled or supervised_step(family.view)):
        return reason
    raise SpotcheckError(f"The view {reason} Choose another view.")


def _named(options: Options, problem: Problem) -> list[RequestedModel]:
    requests = []
    for text in options.models:
        if text in PRESETS and text not in FAMILIES:
            raise SpotcheckError(f"{text!r} is a preset, not a model. Write --preset {text}.")
        choice = parse_name(text, problem.task)
        if reason := why_unsuitable(choice.wrappers, choice.family, learner_of(problem.task)):
            raise SpotcheckError(f"Cannot build {text!r}: {reason}.")
        if choice.family.name == LAST_VALUE and not problem.time_ordered:
            raise SpotcheckError(f"{LAST_VALUE} needs rows in time order. Name their column with --time.")
        requests.append(RequestedModel(choice, None))
    return requests


def _from_presets(options: Options, problem: Problem, grids: dict[str, Grid]) -> list[RequestedModel]:
    requests = []
    for name in options.preset or (() if options.models else (DEFAULT_PRESET,)):
        if name not in PRESETS:
            raise unknown_name("preset", name, PRESETS)
        if not (texts := PRESETS[name].names(problem)):
            raise SpotcheckError(
                f"The preset {name} has no {learner_of(problem.task)}s. Use quick, standard or all."
            )
        for text in texts:
            choice = parse_name(text, problem.task)
            if choice.family.name in grids:
                choice = _without_settings(choice, learner_of(problem.task))
            requests.append(RequestedModel(choice, PRESETS[name].max_fit_seconds))
    # --param makes a family's entries alike, and each would otherwise be counted.
    distinct: dict[tuple, RequestedModel] = {}
    for request in requests:
        distinct.setdefault(
            (request.choice.family.name, repr(request.choice.params), request.choice.wrappers), request
        )
    return list(distinct.values())


def _without_settings(choice: ParsedName, learner: str) -> ParsedName:
    """A preset's entry for a family that --param sets. Only the scaling of the target stays."""
    wrappers = choice.wrappers or (() if choice.params else _usual_wrappers(choice, learner))
    return ParsedName(choice.family, {}, (SCALED,) if SCALED in wrappers else ())


def _usual_wrappers(choice: ParsedName, learner: str) -> tuple[str, ...]:
    return (SCALED,) if choice.family.scaled_target and learner == "regressor" else ()


def _grid(choice: ParsedName, grids: dict[str, Grid]) -> Grid:
    if choice.family.name in grids:
        return {
            name: values for name, values in grids[choice.family.name].items() if name not in choice.params
        }
    return {} if choice.params else choice.family.grid


def _recipes(
    choice: ParsedName, grids: dict[str, Grid], views: tuple[str, ...], learner: str
) -> list[Recipe]:
    family = choice.family
    whole_family = not (choice.params or choice.wrappers or family.name in grids)
    wrappers = _usual_wrappers(choice, learner) if whole_family else choice.wrappers
    settled = [
        settle_view(view, family.view, learner) for view in (views if choice.view is None else [choice.view])
    ]
    return [
        keep_scaling_where_it_shows(
            Recipe(family.name, choice.params | params, view, wrappers=wrappers), learner
        )
        for params in multiply(_grid(choice, grids))
        for view in settled
    ]


def _check_count(requests: list[RequestedModel], grids: dict[str, Grid], views: tuple[str, ...]) -> None:
    total = sum(
        prod(map(len, _grid(request.choice, grids).values())) * (1 if request.choice.view else len(views))
        for request in requests
    )
    if total > MAX_CANDIDATES:
        raise SpotcheckError(
            f"These choices make {total:,} models, and a run takes at most {MAX_CANDIDATES:,}. "
            "List fewer values or views, or search the values with `spotcheck tune`."
        )


def _check_params(requests: list[RequestedModel], grids: dict[str, Grid], task: str) -> None:
    for family, grid in grids.items():
        if family in BASELINES:
            raise SpotcheckError(
                f"{family} has no parameters to set: it is what the others are measured against."
            )
        for name, values in grid.items():
            check_param(FAMILIES[family], name, values, task)
    for choice in (request.choice for request in requests if request.max_fit_seconds is None):
        for name, value in choice.params.items():
            check_param(choice.family, name, [value], task)


def _exclusion(text: str, problem: Problem) -> ParsedName:
    choice = parse_name(text)
    if choice.family.name in BASELINES:
        raise SpotcheckError(f"{choice.family.name} cannot be excluded: the others are measured against it.")
    if choice.view is None:
        return choice
    return replace(choice, view=settle_view(choice.view, choice.family.view, learner_of(problem.task)))


def _covers(choice: ParsedName, recipe: Recipe) -> bool:
    """A family's name covers all of its candidates, wrapped or not. Any other name covers its own."""
    if choice.family.name != recipe.family or choice.view not in (None, recipe.view):
        return False
    if choice.params:
        settings: Params = choice.family.settings(recipe.params)
        return choice.wrappers == recipe.wrappers and settings == choice.family.settings(choice.params)
    return choice.wrappers in ((), recipe.wrappers)
