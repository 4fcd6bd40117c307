"""The choice of a run's candidates from --preset, --models, --exclude, --param and --views."""

import re
from dataclasses import dataclass, replace
from math import inf, prod

from spotcheck.catalog.cost import NATIVE_WRAPPERS, copies_needed, why_skipped
from spotcheck.catalog.families import FAMILIES, suits
from spotcheck.catalog.family import Family, Params, expand_grid, learner_of
from spotcheck.catalog.groups.boosting import ABSENT, LIGHTGBM, why_lightgbm_fails
from spotcheck.catalog.keys import embeds, is_given, keep_scaling_for_regressors, stops_early
from spotcheck.catalog.monotone import why_not_monotone
from spotcheck.catalog.names import ParsedName, name_for, parse_name
from spotcheck.catalog.params import Grid, check_param, parse_grids
from spotcheck.catalog.preprocessing import is_supervised
from spotcheck.catalog.presets import DEFAULT_MAX_FIT_SECONDS, PRESETS, grown
from spotcheck.catalog.recipe import BASELINE, BASELINES, LAST_VALUE, SEASONAL, Candidate, Problem, Recipe
from spotcheck.catalog.views import AUTO, EMBED, resolve_view, supervised_step
from spotcheck.catalog.wrappers import ROUNDED, SCALED, why_unsuitable
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options

MAX_CANDIDATES = 5000


@dataclass(frozen=True)
class RequestedModel:
    """A model or family that the options ask for, before its grid is expanded."""

    parsed: ParsedName
    max_fit_seconds: float | None  # None when it was named in --models, and so is never skipped
    preset_view: str | None = None  # the meaning of `auto`, where --views replaces a preset's view
    is_optional: bool = False


def choose_candidates(options: Options, problem: Problem) -> list[Candidate]:
    """Return the baselines and then the distinct candidates that the options ask for."""
    grids = parse_grids(options.param, problem.task)
    views = tuple(dict.fromkeys(options.views)) or (AUTO,)
    requests = [*_from_models(options, problem), *_from_presets(options, problem, grids)]
    requested = {request.parsed.family.name for request in requests}
    requests += [
        RequestedModel(ParsedName(FAMILIES[name], {}), grown(DEFAULT_MAX_FIT_SECONDS, problem))
        for name in grids
        if name not in requested
    ]
    requests = [request for request in requests if request.parsed.family.name not in BASELINES]
    if any(map(_is_lightgbm, requests)) and (cause := why_lightgbm_fails()):
        if LIGHTGBM.name in grids or any(_is_lightgbm(r) and not r.max_fit_seconds for r in requests):
            raise SpotcheckError(cause)
        requests = [request for request in requests if not _is_lightgbm(request)]
    _check_count(requests, grids, views)
    _check_params(requests, grids, problem.task)

    # A family that is not installed is excluded already, so the same command serves on any machine.
    absent = ABSENT.keys() - FAMILIES.keys()
    named = [text for text in options.exclude if not absent & set(re.split(r"[-:@()]", text))]
    exclusions = [_parse_exclusion(text, problem) for text in named]
    chosen: dict[str, Candidate] = {}
    has_text = problem.has_text
    for request in sorted(requests, key=lambda request: request.is_optional):
        for recipe in _recipes(request, grids, views, problem, has_text):
            _check_early_stopping(recipe, problem)
            _check_embeddings(recipe, problem)
            identity = name_for(recipe, with_view=True)
            if identity not in chosen and not any(_matches(parsed, recipe) for parsed in exclusions):
                limit = request.max_fit_seconds
                skipped = why_skipped(recipe, problem, limit) if limit else None
                if not is_supervised(recipe, problem) and (step := supervised_step(recipe.view)):
                    skipped = _why_target_is_lacking(step, recipe, request)
                if reason := why_not_monotone(recipe, problem):
                    if not limit:
                        raise SpotcheckError(f"--monotone rules out {name_for(recipe)}: {reason}.")
                    skipped = f"{reason} (--monotone)."
                with_view = (len(views) > 1 or request.parsed.view is not None) and not is_given(recipe)
                name = name_for(recipe, with_view, request.parsed.is_numbered)
                if not (skipped and request.is_optional):
                    chosen[identity] = Candidate(name, recipe, skipped, request.is_optional)
    if requests and not chosen:
        raise SpotcheckError("--exclude leaves no model to try. Exclude fewer, or add some with --models.")
    baselines = [BASELINE]
    if problem.time_ordered and suits(FAMILIES[LAST_VALUE], problem.task):
        baselines += [LAST_VALUE, SEASONAL] if problem.season > 1 else [LAST_VALUE]
    return [*(Candidate(name, Recipe(name)) for name in baselines), *chosen.values()]


def why_lightgbm_is_left_out(options: Options, problem: Problem) -> str | None:
    """Return why LightGBM cannot load, if a preset asks for it, and otherwise None."""
    if LIGHTGBM.name in options.exclude:
        return None
    return why_lightgbm_fails() if any(map(_is_lightgbm, _from_presets(options, problem, {}))) else None


def _is_lightgbm(request: RequestedModel) -> bool:
    return request.parsed.family is LIGHTGBM


def _check_embeddings(recipe: Recipe, problem: Problem) -> None:
    if embeds(recipe) and not problem.embeddings:
        needs = (
            "the extra `text`, and a run that began without --embeddings none"
            if problem.has_text
            else "a column of text"
        )
        raise SpotcheckError(f"The preprocessing {EMBED} needs {needs}.")


def _check_early_stopping(recipe: Recipe, problem: Problem) -> None:
    """Refuse early stopping where it cannot work. Only a booster fitted by itself gets validation rows."""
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


def _why_target_is_lacking(step: str, recipe: Recipe, request: RequestedModel) -> str:
    """Return why a model is skipped when its preprocessing needs a target that it lacks, or raise.

    A preset's model is skipped only if the cause lies in its family, so that others can still use the view.
    """
    reason = f"{step} goes by one target that every training row has, which {recipe.family} lacks here."
    family = request.parsed.family
    if request.max_fit_seconds and (family.unlabelled or supervised_step(family.view)):
        return reason
    raise SpotcheckError(f"The preprocessing {reason} Choose other steps.")


def _from_models(options: Options, problem: Problem) -> list[RequestedModel]:
    requests = []
    for text in options.models:
        if text in PRESETS and text not in FAMILIES:
            raise SpotcheckError(f"{text!r} is a preset, not a model. Write --preset {text}.")
        parsed = parse_name(text, problem.task)
        if reason := why_unsuitable(
            _rounded_if_needed(parsed.wrappers, parsed.family, problem), parsed.family, problem.task
        ):
            raise SpotcheckError(f"Cannot build {text!r}: {reason}.")
        if parsed.family.name == LAST_VALUE and not problem.time_ordered:
            raise SpotcheckError(f"{LAST_VALUE} needs rows in time order. Name their column with --time.")
        if parsed.family.name == SEASONAL and problem.season == 1:
            raise SpotcheckError(
                f"{SEASONAL} needs regular time steps, over more than one day, week or year."
            )
        requests.append(RequestedModel(parsed, None))
    return requests


def _from_presets(options: Options, problem: Problem, grids: dict[str, Grid]) -> list[RequestedModel]:
    learner = learner_of(problem.task)
    requests: dict[tuple, RequestedModel] = {}
    for name in options.presets:
        if name not in PRESETS:
            raise unknown_name("preset", name, PRESETS)
        if not (texts := PRESETS[name].names(problem)):
            raise SpotcheckError(f"The preset {name} has no {learner}s. Use quick, standard or all.")
        preset = PRESETS[name]
        for text in [*texts, *preset.optional_names(problem)]:
            parsed, is_optional = parse_name(text, problem.task), text not in texts
            limit = inf if is_optional else preset.limit_for(parsed.family.name, problem)
            if parsed.family.name in grids:
                parsed, is_optional = _without_params(parsed, learner), False
                limit = grown(preset.max_fit_seconds, problem)
            request = RequestedModel(parsed, limit, is_optional=is_optional)
            if options.views:
                request = replace(request, parsed=replace(parsed, view=None), preset_view=parsed.view)
            # --param makes a family's entries identical, and each would otherwise be counted.
            key = (parsed.family.name, repr(parsed.params), parsed.wrappers, parsed.view, is_optional)
            requests.setdefault(key, request)
    return list(requests.values())


def _without_params(parsed: ParsedName, learner: str) -> ParsedName:
    """Strip a preset's entry for a family that --param sets. Only the scaling of the target stays."""
    wrappers = parsed.wrappers or (() if parsed.params else _default_wrappers(parsed, learner))
    return ParsedName(parsed.family, {}, (SCALED,) if SCALED in wrappers else ())


def _default_wrappers(parsed: ParsedName, learner: str) -> tuple[str, ...]:
    return (SCALED,) if parsed.family.scaled_target and learner == "regressor" else ()


def _rounded_if_needed(wrappers: tuple[str, ...], family: Family, problem: Problem) -> tuple[str, ...]:
    """Add `rounded` where a family has no classifier for ordered classes, or no monotonic one."""
    is_needed = family.learner_for(problem.task) != learner_of(problem.task)
    if problem.is_monotone and family.monotone and not wrappers:
        is_needed |= not why_unsuitable((ROUNDED,), family, problem.task)
    return (*wrappers, ROUNDED) if is_needed and ROUNDED not in wrappers else wrappers


def _grid(parsed: ParsedName, grids: dict[str, Grid]) -> Grid:
    if parsed.family.name in grids:
        grid = grids[parsed.family.name]
        return {name: values for name, values in grid.items() if name not in parsed.params}
    return {} if parsed.params else parsed.family.grid


def _recipes(
    request: RequestedModel, grids: dict[str, Grid], views: tuple[str, ...], problem: Problem, has_text: bool
) -> list[Recipe]:
    parsed, family = request.parsed, request.parsed.family
    whole_family = not (parsed.params or parsed.wrappers or family.name in grids)
    learner = learner_of(problem.task)
    wrappers = (
        _default_wrappers(parsed, family.learner_for(problem.task)) if whole_family else parsed.wrappers
    )
    wrappers = _rounded_if_needed(wrappers, family, problem)

    def resolved(view: str, params: Params) -> str:
        # In a chain, `auto` must give later steps numbers with no blanks, as the family's plain view does.
        auto = family.view
        if {step.strip() for step in view.lower().split("+")} <= {AUTO, EMBED}:
            auto = request.preset_view or family.auto_view(params, has_text)
        return resolve_view(view, auto, learner)

    recipes = (
        Recipe(family.name, params, resolved(view, params), wrappers=wrappers)
        for params in (parsed.params | point for point in expand_grid(_grid(parsed, grids)))
        for view in ([AUTO] if family.given_name else views if parsed.view is None else [parsed.view])
    )
    return [keep_scaling_for_regressors(recipe, learner) for recipe in recipes]


def _check_count(requests: list[RequestedModel], grids: dict[str, Grid], views: tuple[str, ...]) -> None:
    total = sum(
        prod(map(len, _grid(request.parsed, grids).values())) * (1 if request.parsed.view else len(views))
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
    for parsed in (request.parsed for request in requests if request.max_fit_seconds is None):
        for name, value in parsed.params.items():
            check_param(parsed.family, name, [value], task)


def _parse_exclusion(text: str, problem: Problem) -> ParsedName:
    parsed = parse_name(text)
    if parsed.family.name in BASELINES:
        raise SpotcheckError(f"{parsed.family.name} cannot be excluded: the others are measured against it.")
    if parsed.view is None:
        return parsed
    auto = parsed.family.auto_view(parsed.params, problem.has_text)
    return replace(parsed, view=resolve_view(parsed.view, auto, learner_of(problem.task)))


def _matches(parsed: ParsedName, recipe: Recipe) -> bool:
    """Return whether an --exclude name matches a recipe.

    A family's name matches all of its candidates, wrapped or not. Any other name matches only its own model.
    """
    if parsed.family.name != recipe.family or parsed.view not in (None, recipe.view):
        return False
    if parsed.params:
        settings: Params = parsed.family.settings(recipe.params)
        return parsed.wrappers == recipe.wrappers and settings == parsed.family.settings(parsed.params)
    return parsed.wrappers in ((), recipe.wrappers)
