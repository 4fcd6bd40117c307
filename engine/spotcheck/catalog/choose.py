"""From --preset, --models, --exclude, --param and --views to the candidates of a run."""

from dataclasses import dataclass, replace
from math import prod

from spotcheck.catalog.cost import NATIVE_WRAPPERS, copies_needed, why_skipped
from spotcheck.catalog.families import FAMILIES, suits
from spotcheck.catalog.family import Params, learner_of, multiply
from spotcheck.catalog.groups.boosting import LIGHTGBM, why_lightgbm_fails
from spotcheck.catalog.keys import keep_scaling_where_it_shows, stops_early
from spotcheck.catalog.names import ParsedName, name_for, parse_name
from spotcheck.catalog.params import Grid, check_param, parse_grids
from spotcheck.catalog.preprocessing import is_supervised
from spotcheck.catalog.presets import DEFAULT_MAX_FIT_SECONDS, PRESETS
from spotcheck.catalog.recipe import BASELINE, BASELINES, LAST_VALUE, SEASONAL, Candidate, Problem, Recipe
from spotcheck.catalog.views import AUTO, settle_view, supervised_step
from spotcheck.catalog.wrappers import SCALED, why_unsuitable
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options

MAX_CANDIDATES = 5000


@dataclass(frozen=True)
class RequestedModel:
    choice: ParsedName
    max_fit_seconds: float | None  # None when it was named in --models, and so is never skipped
    own_view: str | None = None  # a preset's, where --views is given: it is what `auto` then means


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
    if any(map(_is_lightgbm, requests)) and (cause := why_lightgbm_fails()):
        if LIGHTGBM.name in grids or any(_is_lightgbm(r) and not r.max_fit_seconds for r in requests):
            raise SpotcheckError(cause)
        requests = [request for request in requests if not _is_lightgbm(request)]
    _check_count(requests, grids, views)
    _check_params(requests, grids, problem.task)

    unwanted = [_exclusion(text, problem) for text in options.exclude]
    chosen: dict[str, Candidate] = {}
    for request in requests:
        for recipe in _recipes(request, grids, views, learner_of(problem.task)):
            _check_stopping(recipe, problem)
            identity = name_for(recipe, with_view=True)
            if identity not in chosen and not any(_covers(choice, recipe) for choice in unwanted):
                skipped = (
                    why_skipped(recipe, problem, request.max_fit_seconds) if request.max_fit_seconds else None
                )
                if not is_supervised(recipe, problem) and (step := supervised_step(recipe.view)):
                    skipped = _without_target(step, recipe, request)
                with_view = len(views) > 1 or request.choice.view is not None
                name = name_for(recipe, with_view, request.choice.is_numbered)
                chosen[identity] = Candidate(name, recipe, skipped)
    if requests and not chosen:
        raise SpotcheckError("--exclude leaves no model to try. Exclude fewer, or add some with --models.")
    baselines = (
        [BASELINE, LAST_VALUE, *([SEASONAL] if problem.season > 1 else [])]
        if problem.time_ordered and suits(FAMILIES[LAST_VALUE], problem.task)
        else [BASELINE]
    )
    return [*(Candidate(name, Recipe(name)) for name in baselines), *chosen.values()]


def why_lightgbm_is_left_out(options: Options, problem: Problem) -> str | None:
    is_wanted = LIGHTGBM.name not in options.exclude and any(
        map(_is_lightgbm, _from_presets(options, problem, {}))
    )
    return why_lightgbm_fails() if is_wanted else None


def _is_lightgbm(request: RequestedModel) -> bool:
    return request.choice.family is LIGHTGBM


def _check_stopping(recipe: Recipe, problem: Problem) -> None:
    """A booster gets validation rows only where it is fitted by itself."""
    if not (stops_early(recipe) and FAMILIES[recipe.family].native_codes):
        return
    if copies_needed(recipe, problem) > 1 or not NATIVE_WRAPPERS.issuperset(recipe.wrappers):
        cause = "it is fitted as several copies"
    elif "dart" in recipe.params.values():
        cause = "dart changes its earlier trees in each round"
    else:
        return
    raise SpotcheckError(
        f"{name_for(recipe)} cannot stop early, since {cause}. Give a number of rounds in place of auto."
    )


def _without_target(step: str, recipe: Recipe, request: RequestedModel) -> str:
    """A preset's model is only skipped where the trouble is its own, and others can take the view."""
    reason = f"{step} goes by one target that every training row has, which {recipe.family} lacks here."
    family = request.choice.family
    if request.max_fit_seconds and (family.unlabelled or supervised_step(family.view)):
        return reason
    raise SpotcheckError(f"The preprocessing {reason} Choose other steps.")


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
        if choice.family.name == SEASONAL and problem.season == 1:
            raise SpotcheckError(
                f"{SEASONAL} needs regular time steps, over more than one day, week or year."
            )
        requests.append(RequestedModel(choice, None))
    return requests


def _from_presets(options: Options, problem: Problem, grids: dict[str, Grid]) -> list[RequestedModel]:
    requests = []
    for name in options.presets:
        if name not in PRESETS:
            raise unknown_name("preset", name, PRESETS)
        if not (texts := PRESETS[name].names(problem)):
            raise SpotcheckError(
                f"The preset {name} has no {learner_of(problem.task)}s. Use quick, standard or all."
            )
        for text in texts:
            choice = parse_name(text, problem.task)
            limit = PRESETS[name].limit_for(choice.family.name, problem)
            if choice.family.name in grids:
                choice, limit = (
                    _without_params(choice, learner_of(problem.task)),
                    PRESETS[name].max_fit_seconds,
                )
            requests.append(
                RequestedModel(replace(choice, view=None), limit, choice.view)
                if options.views
                else RequestedModel(choice, limit)
            )
    # --param makes a family's entries alike, and each would otherwise be counted.
    distinct: dict[tuple, RequestedModel] = {}
    for request in requests:
        choice = request.choice
        distinct.setdefault(
            (choice.family.name, repr(choice.params), choice.wrappers, choice.view or request.own_view),
            request,
        )
    return list(distinct.values())


def _without_params(choice: ParsedName, learner: str) -> ParsedName:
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
    request: RequestedModel, grids: dict[str, Grid], views: tuple[str, ...], learner: str
) -> list[Recipe]:
    choice, family = request.choice, request.choice.family
    whole_family = not (choice.params or choice.wrappers or family.name in grids)
    wrappers = _usual_wrappers(choice, learner) if whole_family else choice.wrappers

    def settled(view: str, params: Params) -> str:
        """In a chain, `auto` must give the later steps complete numbers, as the family's plain view does."""
        auto = (request.own_view or family.auto_view(params)) if view.strip().lower() == AUTO else family.view
        return settle_view(view, auto, learner)

    recipes = (
        Recipe(family.name, params, settled(view, params), wrappers=wrappers)
        for params in (choice.params | own for own in multiply(_grid(choice, grids)))
        for view in (views if choice.view is None else [choice.view])
    )
    return [keep_scaling_where_it_shows(recipe, learner) for recipe in recipes]


def _check_count(requests: list[RequestedModel], grids: dict[str, Grid], views: tuple[str, ...]) -> None:
    total = sum(
        prod(map(len, _grid(request.choice, grids).values())) * (1 if request.choice.view else len(views))
        for request in requests
    )
    if total > MAX_CANDIDATES:
        raise SpotcheckError(
            f"These choices make {total:,} models, and a run takes at most {MAX_CANDIDATES:,}. "
            "List fewer values or preprocessing steps, or search the values with `spotcheck tune`."
        )


def _check_params(requests: list[RequestedModel], grids: dict[str, Grid], task: str) -> None:
    for family, grid in grids.items():
        if family in BASELINES:
            raise SpotcheckError(
                f"{family} has no hyperparameters to set: it is what the others are measured against."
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
    auto = choice.family.auto_view(choice.params)
    return replace(choice, view=settle_view(choice.view, auto, learner_of(problem.task)))


def _covers(choice: ParsedName, recipe: Recipe) -> bool:
    """A family's name covers all of its candidates, wrapped or not. Any other name covers its own."""
    if choice.family.name != recipe.family or choice.view not in (None, recipe.view):
        return False
    if choice.params:
        settings: Params = choice.family.settings(recipe.params)
        return choice.wrappers == recipe.wrappers and settings == choice.family.settings(choice.params)
    return choice.wrappers in ((), recipe.wrappers)
