"""From --preset, --models, --exclude, --param and --views to the candidates of a run."""

from dataclasses import dataclass, replace
from math import prod

from spotcheck.catalog.families import FAMILIES, suits
from spotcheck.catalog.family import Params, multiply
from spotcheck.catalog.keys import keep_scaling_where_it_shows
from spotcheck.catalog.layout import is_guided
from spotcheck.catalog.names import Choice, name_for, parse_name
from spotcheck.catalog.params import Grid, check_param, parse_grids
from spotcheck.catalog.presets import DEFAULT_PRESET, PRESETS, USUAL_PATIENCE
from spotcheck.catalog.recipe import BASELINE, BASELINES, LAST_VALUE, Candidate, Problem, Recipe
from spotcheck.catalog.shape import learner_of
from spotcheck.catalog.skipping import why_skipped
from spotcheck.catalog.views import AUTO, guided_step, settle_view
from spotcheck.catalog.wrappers import SCALED, why_unsuitable
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options

MOST_CANDIDATES = 5000


@dataclass(frozen=True)
class Wish:
    choice: Choice
    patience: float | None  # None when it was named in --models, and so is never skipped


def choose_candidates(options: Options, problem: Problem) -> list[Candidate]:
    grids = parse_grids(options.param, problem.task)
    views = tuple(dict.fromkeys(options.views)) or (AUTO,)
    wishes = [*_named(options, problem), *_from_presets(options, problem, grids)]
    wished = {wish.choice.family.name for wish in wishes}
    wishes += [Wish(Choice(FAMILIES[name], {}), USUAL_PATIENCE) for name in grids if name not in wished]
    wishes = [wish for wish in wishes if wish.choice.family.name not in BASELINES]
    _check_count(wishes, grids, views)
    _check_params(wishes, grids, problem.task)

    unwanted = [_exclusion(text, problem) for text in options.exclude]
    chosen: dict[str, Candidate] = {}
    for wish in wishes:
        for recipe in _recipes(wish.choice, grids, views, learner_of(problem.task)):
            identity = name_for(recipe, with_view=True)
            if identity not in chosen and not any(_covers(choice, recipe) for choice in unwanted):
                skipped = why_skipped(recipe, problem, wish.patience) if wish.patience else None
                if not is_guided(recipe, problem) and (step := guided_step(recipe.view)):
                    skipped = _without_guide(step, recipe, wish)
                name = name_for(recipe, with_view=len(views) > 1 or wish.choice.view is not None)
                chosen[identity] = Candidate(name, recipe, skipped)
    if wishes and not chosen:
        raise SpotcheckError("--exclude leaves no model to try. Exclude fewer, or add some with --models.")
    baselines = (
        [BASELINE, LAST_VALUE]
        if problem.time_ordered and suits(FAMILIES[LAST_VALUE], problem.task)
        else [BASELINE]
    )
    return [*(Candidate(name, Recipe(name)) for name in baselines), *chosen.values()]


def _without_guide(step: str, recipe: Recipe, wish: Wish) -> str:
    """A preset's model is only skipped where the trouble is its own, and others can take the view."""
    reason = f"{step} goes by one target that every training row has, which {recipe.family} lacks here."
    family = wish.choice.family
    if wish.patience and (family.unlabelled or guided_step(family.view)):
        return reason
    raise SpotcheckError(f"The view {reason} Choose another view.")


def _named(options: Options, problem: Problem) -> list[Wish]:
    wishes = []
    for text in options.models:
        if text in PRESETS and text not in FAMILIES:
            raise SpotcheckError(f"{text!r} is a preset, not a model. Write --preset {text}.")
        choice = parse_name(text, problem.task)
        if reason := why_unsuitable(choice.wrappers, choice.family, learner_of(problem.task)):
            raise SpotcheckError(f"Cannot build {text!r}: {reason}.")
        if choice.family.name == LAST_VALUE and not problem.time_ordered:
            raise SpotcheckError(f"{LAST_VALUE} needs rows in time order. Name their column with --time.")
        wishes.append(Wish(choice, None))
    return wishes


def _from_presets(options: Options, problem: Problem, grids: dict[str, Grid]) -> list[Wish]:
    wishes = []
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
            wishes.append(Wish(choice, PRESETS[name].patience))
    # --param makes a family's entries alike, and each would otherwise be counted.
    distinct: dict[tuple, Wish] = {}
    for wish in wishes:
        distinct.setdefault((wish.choice.family.name, repr(wish.choice.params), wish.choice.wrappers), wish)
    return list(distinct.values())


def _without_settings(choice: Choice, learner: str) -> Choice:
    """A preset's entry for a family that --param sets. Only the scaling of the target stays."""
    wrappers = choice.wrappers or (() if choice.params else _usual_wrappers(choice, learner))
    return Choice(choice.family, {}, (SCALED,) if SCALED in wrappers else ())


def _usual_wrappers(choice: Choice, learner: str) -> tuple[str, ...]:
    return (SCALED,) if choice.family.scaled_target and learner == "regressor" else ()


def _grid(choice: Choice, grids: dict[str, Grid]) -> Grid:
    if choice.family.name in grids:
        return {
            name: values for name, values in grids[choice.family.name].items() if name not in choice.params
        }
    return {} if choice.params else choice.family.grid


def _recipes(choice: Choice, grids: dict[str, Grid], views: tuple[str, ...], learner: str) -> list[Recipe]:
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


def _check_count(wishes: list[Wish], grids: dict[str, Grid], views: tuple[str, ...]) -> None:
    total = sum(
        prod(map(len, _grid(wish.choice, grids).values())) * (1 if wish.choice.view else len(views))
        for wish in wishes
    )
    if total > MOST_CANDIDATES:
        raise SpotcheckError(
            f"These choices make {total:,} models, and a run takes at most {MOST_CANDIDATES:,}. "
            "List fewer values or views, or search the values with `spotcheck tune`."
        )


def _check_params(wishes: list[Wish], grids: dict[str, Grid], task: str) -> None:
    for family, grid in grids.items():
        if family in BASELINES:
            raise SpotcheckError(
                f"{family} has no parameters to set: it is what the others are measured against."
            )
        for name, values in grid.items():
            check_param(FAMILIES[family], name, values, task)
    for choice in (wish.choice for wish in wishes if wish.patience is None):
        for name, value in choice.params.items():
            check_param(choice.family, name, [value], task)


def _exclusion(text: str, problem: Problem) -> Choice:
    choice = parse_name(text)
    if choice.family.name in BASELINES:
        raise SpotcheckError(f"{choice.family.name} cannot be excluded: the others are measured against it.")
    if choice.view is None:
        return choice
    return replace(choice, view=settle_view(choice.view, choice.family.view, learner_of(problem.task)))


def _covers(choice: Choice, recipe: Recipe) -> bool:
    """A family's name covers all of its candidates, wrapped or not. Any other name covers its own."""
    if choice.family.name != recipe.family or choice.view not in (None, recipe.view):
        return False
    if choice.params:
        settings: Params = choice.family.settings(recipe.params)
        return choice.wrappers == recipe.wrappers and settings == choice.family.settings(choice.params)
    return choice.wrappers in ((), recipe.wrappers)
