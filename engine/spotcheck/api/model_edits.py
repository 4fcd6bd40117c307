"""Edits of a run's options that change the models it will try.

Each result can be typed after `spotcheck run`.
"""

import re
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
    """A family, and the models of it that a new run will try."""

    family: Family
    is_on: bool
    models: list[Candidate]
    named: list[str]  # the single models that the user added
    typed: dict[str, str]  # the lists of hyperparameter values that the user gave

    @property
    def values(self) -> dict[str, str]:
        """The values that are tried, as text, by hyperparameter."""
        tried = tried_values(self.family, [model.recipe for model in self.models])
        return {name: format_values(values) for name, values in tried.items()} | self.typed

    @cached_property
    def titles(self) -> dict[str, Title]:
        return titles_of((model.name, model.recipe, "") for model in self.models)


def chosen_families(options: Options, problem: Problem, models: Sequence[Candidate]) -> list[FamilyChoice]:
    """Return every family of the problem's task, each with the models that the options choose of it."""
    on, named = enabled_families(options, problem), {text: family_of(text) for text in options.models}
    return [
        FamilyChoice(
            family,
            family.name in on,
            [model for model in models if model.recipe.family == family.name],
            [text for text, family_name in named.items() if family_name == family.name != text],
            typed_values(options, family.name),
        )
        for family in families_for(problem.task)
    ]


def family_of(model: str) -> str:
    """Return the family in a model's name, or "" if the name is invalid."""
    try:
        return parse_name(model).family.name
    except SpotcheckError:
        return ""  # the run's validation reports the error


def typed_values(options: Options, family: str) -> dict[str, str]:
    """Return the lists of values that the user gave for a family, by hyperparameter."""
    lists: dict[str, list[str]] = {}
    for owner, name, values in map(_split_param, options.param):
        if owner == family:
            lists.setdefault(name, []).append(values)
    return {name: ",".join(values) for name, values in lists.items()}


def tried_values(family: Family, recipes: Sequence[Recipe]) -> dict[str, tuple[Any, ...]]:
    """Return each hyperparameter's values in these recipes, or with none, the family's default grid."""
    tried: dict[str, dict[str, Any]] = {}
    for recipe in recipes:
        for name, value in family.settings(recipe.params).items():
            if name in family.parameters or name in recipe.params:
                tried.setdefault(name, {})[repr(value)] = value
    listed = dict.fromkeys(family.parameters, ()) if recipes else family.parameters
    return listed | {name: tuple(values.values()) for name, values in tried.items()}


def enabled_families(options: Options, problem: Problem) -> set[str]:
    named = {*map(family_of, options.models), *(_split_param(text)[0] for text in options.param)}
    return (_preset_families(options, problem) | named) - {*options.exclude, ""}


def enable_families(options: Options, problem: Problem, families: Sequence[str]) -> Options:
    options = replace(options, exclude=_outside_families(options.exclude, families))
    already = enabled_families(options, problem)
    return with_models(options, [name for name in families if name not in already])


def disable_families(options: Options, problem: Problem, families: Collection[str]) -> Options:
    in_presets = _preset_families(options, problem)
    remaining = enabled_families(options, problem).difference(families)
    if not remaining:
        raise SpotcheckError("A run needs at least one model. Switch another on first.")
    models = _outside_families(options.models, families)
    if not models and not options.presets:
        models = tuple(sorted(remaining))  # with no --models at all, the default preset would come back
    exclude = (
        *_outside_families(options.exclude, families),
        *(name for name in families if name in in_presets),
    )
    return _omit_default_preset(replace(without_values(options, families), models=models, exclude=exclude))


def toggled(options: Options, problem: Problem, families: Sequence[str]) -> Options:
    """Switch these families off if any of them is on, and otherwise switch them all on."""
    on = enabled_families(options, problem).intersection(families)
    return (disable_families if on else enable_families)(options, problem, families)


def only(options: Options, families: Sequence[str]) -> Options:
    """Make these families the only ones that the run tries."""
    param = tuple(text for text in options.param if _split_param(text)[0] in families)
    return replace(options, preset=(), models=tuple(families), exclude=(), param=param)


def with_models(options: Options, models: Sequence[str]) -> Options:
    exclude = tuple(text for text in options.exclude if text not in {*models, *map(family_of, models)})
    every = tuple(dict.fromkeys((*options.models, *models)))
    return _omit_default_preset(replace(options, preset=options.presets, models=every, exclude=exclude))


def without_model(options: Options, model: str) -> Options:
    if options.models == (model,) and not options.preset:
        raise SpotcheckError("A run needs at least one model. Switch another on first.")
    return _omit_default_preset(
        replace(options, models=tuple(text for text in options.models if text != model))
    )


def with_presets(options: Options, presets: tuple[str, ...]) -> Options:
    if presets == options.presets and not (options.models or options.exclude):
        return options
    return _omit_default_preset(replace(options.without("models", "exclude", "param"), preset=presets))


def with_values(
    options: Options, problem: Problem, family: Family, name: str, text: str, recipes: Sequence[Recipe]
) -> Options:
    """Set the values to try for one hyperparameter. An empty text removes them.

    `recipes` are the family's candidates so far.
    """
    typed = typed_values(options, family.name)
    if not text.strip() and name not in typed:
        return options
    if not typed:
        # --param replaces all of a family's settings, and its other lists should stay.
        defaults = family.settings({})
        shown = {other: format_values(values) for other, values in tried_values(family, recipes).items()}
        for other, values in shown.items():
            if other in defaults:
                is_set = values != format_values((defaults[other],))
            else:
                is_set = all(other in recipe.params for recipe in recipes)
            if is_set:
                typed[other] = values
    typed[name] = text.strip()
    others = (setting for setting in options.param if _split_param(setting)[0] != family.name)
    param = (*others, *(f"{family.name}.{other}={values}" for other, values in typed.items() if values))
    return replace(enable_families(options, problem, [family.name]), param=param)


def without_values(options: Options, families: Collection[str]) -> Options:
    return replace(
        options, param=tuple(text for text in options.param if _split_param(text)[0] not in families)
    )


def with_scheme(options: Options, kind: str | None, **settings: Any) -> Options:
    """Set the cross-validation scheme, and drop the settings that it does not use and would refuse."""
    unused = unused_by(kind) if kind else set(SCHEME_SETTINGS).difference(WITH_ANY_SCHEME)
    return replace(options.without(*unused), cv=kind, **settings)


def with_setting(options: Options, name: str, value: Any) -> Options:
    """Return the options with one changed, and without those that the change leaves meaningless."""
    if name == "preset":
        return with_presets(options, value) if value else options.without(name)
    if name == "horizon":
        options = options.without(*inapplicable({Fact.HORIZON: bool(value)}))
    is_default = name == "views" and value == (AUTO,)
    return options.without(name) if is_default else replace(options, **{name: value})


def with_horizon(options: Options, text: str) -> Options:
    """Return the options with a horizon that is typed as `14`, or with the step of a log as `8 weeks`."""
    if not (match := re.fullmatch(r"(\d+)\s*([a-z]*?)s?", text.strip().lower())):
        raise SpotcheckError("Type a number of steps, such as 14, or a number and a step, such as 8 weeks.")
    return with_setting(replace(options, every=match[2] or options.every), "horizon", int(match[1]))


def afresh(options: Options) -> Options:
    """Clear every choice about models and scoring, apart from the split columns and the plugins."""
    return options.without(*(name for name in options_in(TRYING, SCORING) if name not in CHOSEN_EARLIER))


def _preset_families(options: Options, problem: Problem) -> set[str]:
    presets = (PRESETS[name] for name in options.presets if name in PRESETS)
    return {
        family_of(model) for each in presets for model in each.names(problem) + each.optional_names(problem)
    }


def _outside_families(models: Iterable[str], families: Collection[str]) -> tuple[str, ...]:
    return tuple(model for model in models if family_of(model) not in families)


def _split_param(setting: str) -> tuple[str, str, str]:
    head, _, values = setting.partition("=")
    family, _, name = head.strip().partition(".")
    return family, name, values.strip()


def _omit_default_preset(options: Options) -> Options:
    is_default = options.preset == (DEFAULT_PRESET,) and not options.models
    return replace(options, preset=()) if is_default else options
