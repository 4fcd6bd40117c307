"""Changes to the models that a run will try. Each result can be typed after `spotcheck run`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from spotcheck.catalog.families import families_for
from spotcheck.catalog.family import Family
from spotcheck.catalog.names import parse_name
from spotcheck.catalog.presets import PRESETS
from spotcheck.catalog.recipe import Candidate, Problem, Recipe
from spotcheck.catalog.titles import Title, titles_of
from spotcheck.catalog.values import format_values
from spotcheck.catalog.views import AUTO
from spotcheck.errors import SpotcheckError
from spotcheck.options import (
    DEFAULT_PRESET,
    SCORING,
    TRYING,
    Fact,
    Options,
    inapplicable,
    options_in,
    unused_by,
)
from spotcheck.resampling.schemes import SCHEME_SETTINGS

CHOSEN_EARLIER = ("group", "time", "fold_column", "plugin")
WITH_ANY_SCHEME = ("folds", "repeats", "no_shuffle", "no_stratify", "group", "time")


@dataclass(frozen=True, eq=False)
class FamilyChoice:
    """A family, and what a new run will try of it."""

    family: Family
    is_on: bool
    models: list[Candidate]
    named: list[str]  # the single models that the user added
    typed: dict[str, str]  # the lists of hyperparameter values that the user gave

    @property
    def values(self) -> dict[str, str]:
        """Return the values that are tried, by hyperparameter."""
        tried = tried_values(self.family, [model.recipe for model in self.models])
        return {name: format_values(values) for name, values in tried.items()} | self.typed

    @cached_property
    def titles(self) -> dict[str, Title]:
        return titles_of((model.name, model.recipe, "") for model in self.models)


def chosen_families(options: Options, problem: Problem, models: Sequence[Candidate]) -> list[FamilyChoice]:
    on, named = families_on(options, problem), {text: family_of(text) for text in options.models}
    return [
        FamilyChoice(
            family,
            family.name in on,
            [model for model in models if model.recipe.family == family.name],
            [text for text, own in named.items() if own == family.name != text],
            typed_values(options, family.name),
        )
        for family in families_for(problem.task)
    ]


def family_of(model: str) -> str:
    try:
        return parse_name(model).family.name
    except SpotcheckError:
        return ""  # the run's own check says what is wrong with it


def typed_values(options: Options, family: str) -> dict[str, str]:
    """The value lists that the user gave for a family, by parameter."""
    lists: dict[str, list[str]] = {}
    for owner, name, values in map(_parts, options.param):
        if owner == family:
            lists.setdefault(name, []).append(values)
    return {name: ",".join(values) for name, values in lists.items()}


def tried_values(family: Family, recipes: Sequence[Recipe]) -> dict[str, tuple[Any, ...]]:
    """Each parameter's values among these recipes, or else those that naming the family would try."""
    tried: dict[str, dict[str, Any]] = {}
    for recipe in recipes:
        for name, value in family.settings(recipe.params).items():
            if name in family.parameters or name in recipe.params:
                tried.setdefault(name, {})[repr(value)] = value
    listed = dict.fromkeys(family.parameters, ()) if recipes else family.parameters
    return listed | {name: tuple(values.values()) for name, values in tried.items()}


def families_on(options: Options, problem: Problem) -> set[str]:
    named = {*map(family_of, options.models), *(_parts(text)[0] for text in options.param)}
    return (_supplied(options, problem) | named) - {*options.exclude, ""}


def switched_on(options: Options, problem: Problem, families: Sequence[str]) -> Options:
    options = replace(options, exclude=_others(options.exclude, families))
    already = families_on(options, problem)
    return with_models(options, [name for name in families if name not in already])


def switched_off(options: Options, problem: Problem, families: Collection[str]) -> Options:
    supplied = _supplied(options, problem)
    remaining = families_on(options, problem).difference(families)
    if not remaining:
        raise SpotcheckError("A run needs at least one model. Switch another on first.")
    models = _others(options.models, families)
    if not models and not options.presets:
        models = tuple(sorted(remaining))  # with no --models at all, the default preset would come back
    exclude = (*_others(options.exclude, families), *(name for name in families if name in supplied))
    return _tidy(replace(without_values(options, families), models=models, exclude=exclude))


def toggled(options: Options, problem: Problem, families: Sequence[str]) -> Options:
    """Several go off if any of them is on."""
    on = families_on(options, problem).intersection(families)
    return (switched_off if on else switched_on)(options, problem, families)


def only(options: Options, families: Sequence[str]) -> Options:
    param = tuple(text for text in options.param if _parts(text)[0] in families)
    return replace(options, preset=(), models=tuple(families), exclude=(), param=param)


def with_models(options: Options, models: Sequence[str]) -> Options:
    exclude = tuple(text for text in options.exclude if text not in {*models, *map(family_of, models)})
    every = tuple(dict.fromkeys((*options.models, *models)))
    return _tidy(replace(options, preset=options.presets, models=every, exclude=exclude))


def without_model(options: Options, model: str) -> Options:
    if options.models == (model,) and not options.preset:
        raise SpotcheckError("A run needs at least one model. Switch another on first.")
    return _tidy(replace(options, models=tuple(text for text in options.models if text != model)))


def with_presets(options: Options, presets: tuple[str, ...]) -> Options:
    if presets == options.presets and not (options.models or options.exclude):
        return options
    return _tidy(replace(options.without("models", "exclude", "param"), preset=presets))


def with_values(
    options: Options, problem: Problem, family: Family, name: str, text: str, recipes: Sequence[Recipe]
) -> Options:
    """An empty text takes the list back. `recipes` are the family's candidates so far."""
    typed = typed_values(options, family.name)
    if not text.strip() and name not in typed:
        return options
    if not typed:
        # --param replaces all of a family's settings, and its other lists should stay.
        usual = family.settings({})
        shown = {other: format_values(values) for other, values in tried_values(family, recipes).items()}
        for other, values in shown.items():
            in_all = all(other in recipe.params for recipe in recipes)
            if values != format_values((usual[other],)) if other in usual else in_all:
                typed[other] = values
    typed[name] = text.strip()
    others = (setting for setting in options.param if _parts(setting)[0] != family.name)
    param = (*others, *(f"{family.name}.{other}={values}" for other, values in typed.items() if values))
    return replace(switched_on(options, problem, [family.name]), param=param)


def without_values(options: Options, families: Collection[str]) -> Options:
    return replace(options, param=tuple(text for text in options.param if _parts(text)[0] not in families))


def with_scheme(options: Options, kind: str | None, **settings: Any) -> Options:
    """Settings that the scheme has no use for are dropped, since it would refuse them."""
    unused = unused_by(kind) if kind else set(SCHEME_SETTINGS).difference(WITH_ANY_SCHEME)
    return replace(options.without(*unused), cv=kind, **settings)


def with_setting(options: Options, name: str, value: Any) -> Options:
    """Return the options with one changed, and without those that the change leaves meaningless."""
    if name == "preset":
        return with_presets(options, value) if value else options.without(name)
    if name == "horizon":
        options = options.without(*inapplicable({Fact.HORIZON: bool(value)}))
    is_usual = name == "views" and value == (AUTO,)
    return options.without(name) if is_usual else replace(options, **{name: value})


def afresh(options: Options) -> Options:
    return options.without(*(name for name in options_in(TRYING, SCORING) if name not in CHOSEN_EARLIER))


def _supplied(options: Options, problem: Problem) -> set[str]:
    presets = (PRESETS[name] for name in options.presets if name in PRESETS)
    return {family_of(model) for preset in presets for model in preset.names(problem)}


def _others(models: Iterable[str], families: Collection[str]) -> tuple[str, ...]:
    return tuple(model for model in models if family_of(model) not in families)


def _parts(setting: str) -> tuple[str, str, str]:
    head, _, values = setting.partition("=")
    family, _, name = head.strip().partition(".")
    return family, name, values.strip()


def _tidy(options: Options) -> Options:
    return (
        replace(options, preset=()) if options.preset == (DEFAULT_PRESET,) and not options.models else options
    )
