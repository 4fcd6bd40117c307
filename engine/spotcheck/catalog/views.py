"""The registry of preprocessing steps, and the syntax that joins them.

`a+b` is a and then b, `a/b` is both side by side, and `pca:2` has an argument.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from spotcheck.catalog import view_selections, view_steps
from spotcheck.catalog.family import Choices, Range
from spotcheck.catalog.values import format_value, parse_value
from spotcheck.catalog.view import Arguments, View
from spotcheck.errors import SpotcheckError, unknown_name

VIEWS: dict[str, View] = {view.name: view for view in (*view_steps.VIEWS, *view_selections.VIEWS)}

AUTO = "auto"
NONE = "none"
IMPUTE = "impute"
NATIVE, SPLINES, NGRAMS, EMBED, GENERATE = "native", "bsplines", "ngrams", "embed", "generate"
ENCODINGS = ("onehot", "ordinal", "target", NATIVE, SPLINES, NGRAMS)
MAX_STEPS = 20


@dataclass(frozen=True)
class ViewStep:
    """One step of a view, with the arguments that were given to it."""

    name: str
    given: tuple[Any, ...] = ()

    @property
    def view(self) -> View:
        return VIEWS[self.name]

    @property
    def arguments(self) -> Arguments:
        declared = self.view.arguments
        given = {item.name: value for item, value in zip(declared, self.given, strict=False)}
        return {item.name: item.default for item in declared} | given

    def __str__(self) -> str:
        return ":".join([self.name, *map(format_value, self.given)])


Stage = tuple[ViewStep, ...]  # side by side
Chain = tuple[Stage, ...]  # one after another


@lru_cache(maxsize=1024)
def parse_view(text: str) -> Chain:
    """Parse and validate a view, and return its stages in order."""
    chain = tuple(tuple(_parse_step(part, text) for part in stage.split("/")) for stage in text.split("+"))
    names = [step.name for stage in chain for step in stage]
    if len(names) > MAX_STEPS:
        raise SpotcheckError(f"Preprocessing may have {MAX_STEPS} steps, and this one has {len(names):,}.")
    if names.count(IMPUTE) > 1 or sum(name in ENCODINGS for name in names) > 1:
        raise SpotcheckError(
            f"The preprocessing {text!r} imputes or encodes twice. Separate alternatives with commas."
        )
    for step in (step for stage in chain if len(stage) > 1 for step in stage):
        if adds_no_step((step,)) and step.name != NONE:
            raise SpotcheckError(f"{step.name} cannot stand beside another step in {text!r}. Join it with +.")
    scalers = (name for name in names if VIEWS[name].pure_scaling)
    if NGRAMS in names and (scaler := next(scalers, None)):
        raise SpotcheckError(
            f"{NGRAMS} scales its columns itself, and they are too many for {scaler}. Leave that out."
        )
    return chain


def format_view(chain: Chain) -> str:
    return "+".join("/".join(map(str, stage)) for stage in chain if stage != (ViewStep(NONE),)) or NONE


def resolve_view(text: str, auto: str, learner: str) -> str:
    """Return a view as a recipe holds it: validated, in canonical form, and with `auto` replaced."""
    chain: Chain = ()
    for stage in parse_view(text):
        chain += parse_view(auto) if stage[0].name == AUTO else (stage,)
    for step in (step for stage in chain for step in stage):
        learners = ("classifier",) if {"chi2", "bayes"} & set(step.given) else step.view.learners
        if learners and learner not in learners:
            raise SpotcheckError(
                f"The preprocessing {str(step)!r} is for a {' or '.join(learners)}, not a {learner}."
            )
    return format_view(chain)


def supervised_step(text: str) -> str | None:
    """Return the name of the first step that reads the target, or None."""
    steps = (step for stage in parse_view(text) for step in stage)
    return next((step.name for step in steps if step.view.learners or "bayes" in step.given), None)


def adds_no_step(stage: Stage) -> bool:
    """Return whether a stage is only a setting or a feature step, and so adds nothing after the encoding."""
    return len(stage) == 1 and (stage[0].view.build is None or stage[0].view.makes_features)


def view_space(text: str) -> dict[str, Range | Choices]:
    """Return the search space of a view, under names such as `pca.components`."""
    steps = (step for stage in parse_view(text) for step in stage)
    firsts = ((step.name, step.view.arguments[0]) for step in steps if step.view.arguments)
    return {f"{name}.{argument.name}": argument.space for name, argument in firsts if argument.space}


def with_argument(text: str, name: str, value: Any) -> str:
    """Return the view with one argument changed. `name` is like `pca.components`, or `pca` for its first."""
    step_name, _, argument = name.partition(".")
    chain = parse_view(text)
    steps = {step.name: step for stage in chain for step in stage if step.view.arguments}
    if step_name not in steps:
        raise unknown_name("step with an argument", step_name, steps, f"the preprocessing {text!r}")
    arguments = steps[step_name].arguments
    argument = argument or next(iter(arguments))
    if argument not in arguments:
        raise unknown_name("argument", argument, arguments, step_name)
    length = max(len(steps[step_name].given), list(arguments).index(argument) + 1)
    changed = replace(steps[step_name], given=tuple((arguments | {argument: value}).values())[:length])
    edited = tuple(tuple(changed if step.name == step_name else step for step in stage) for stage in chain)
    return format_view(parse_view(format_view(edited)))


def _parse_step(text: str, view: str) -> ViewStep:
    name, *raw_values = (part.strip().lower() for part in text.split(":"))
    if not name:
        raise SpotcheckError(
            f"The preprocessing {view!r} has an empty step. Write it like standardize+pca:2."
        )
    if name not in VIEWS:
        raise unknown_name("preprocessing step", name, VIEWS)
    declared = VIEWS[name].arguments
    if len(raw_values) > len(declared):
        usage = ":".join([name, *(item.name.upper() for item in declared)])
        raise SpotcheckError(f"{text!r} has too many arguments. Write {usage}.")
    given = tuple(parse_value(item) if item else "" for item in raw_values)
    for argument, value in zip(declared, given, strict=False):
        if not argument.accepts(value):
            raise SpotcheckError(
                f"In the preprocessing {text!r}, {argument.name} must be {argument.expects}."
            )
    return ViewStep(name, given)
