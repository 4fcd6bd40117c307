"""Views by name, and their spelling: `a+b` is a then b, `a/b` is side by side, `pca:2` has an argument."""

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
NATIVE, SPLINES = "native", "bsplines"
ENCODINGS = ("onehot", "ordinal", "target", NATIVE, SPLINES)
MAX_STEPS = 20


@dataclass(frozen=True)
class ViewStep:
    name: str
    given: tuple[Any, ...] = ()

    @property
    def view(self) -> View:
        return VIEWS[self.name]

    @property
    def arguments(self) -> Arguments:
        declared = self.view.arguments
        typed = {item.name: value for item, value in zip(declared, self.given, strict=False)}
        return {item.name: item.default for item in declared} | typed

    def __str__(self) -> str:
        return ":".join([self.name, *map(format_value, self.given)])


Stage = tuple[ViewStep, ...]  # side by side
Chain = tuple[Stage, ...]  # one after another


@lru_cache(maxsize=1024)
def parse_view(text: str) -> Chain:
    chain = tuple(tuple(_step(part, text) for part in stage.split("/")) for stage in text.split("+"))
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
    return chain


def format_view(chain: Chain) -> str:
    return "+".join("/".join(map(str, stage)) for stage in chain if stage != (ViewStep(NONE),)) or NONE


def settle_view(text: str, auto: str, learner: str) -> str:
    """The view as a recipe holds it: checked, tidily spelt, and with `auto` replaced."""
    chain: Chain = ()
    for stage in parse_view(text):
        chain += parse_view(auto) if stage[0].name == AUTO else (stage,)
    for step in (step for stage in chain for step in stage):
        learners = ("classifier",) if "chi2" in step.given else step.view.learners
        if learners and learner not in learners:
            raise SpotcheckError(
                f"The preprocessing {str(step)!r} is for a {' or '.join(learners)}, not a {learner}."
            )
    return format_view(chain)


def supervised_step(text: str) -> str | None:
    """The first step that reads the target."""
    steps = (step for stage in parse_view(text) for step in stage)
    return next((step.name for step in steps if step.view.learners), None)


def adds_no_step(stage: Stage) -> bool:
    """Return whether a stage adds no step after the encoding, as a setting and a feature step do not."""
    return len(stage) == 1 and (stage[0].view.build is None or stage[0].view.makes_features)


def view_space(text: str) -> dict[str, Range | Choices]:
    """What a search may vary in this view, under names such as `pca.components`."""
    steps = (step for stage in parse_view(text) for step in stage)
    firsts = ((step.name, step.view.arguments[0]) for step in steps if step.view.arguments)
    return {f"{name}.{argument.name}": argument.space for name, argument in firsts if argument.space}


def with_argument(text: str, name: str, value: Any) -> str:
    """The view with one argument changed; `name` is like `pca.components`, or `pca` for its first."""
    wanted, _, argument = name.partition(".")
    chain = parse_view(text)
    steps = {step.name: step for stage in chain for step in stage if step.view.arguments}
    if wanted not in steps:
        raise unknown_name("step with an argument", wanted, steps, f"the preprocessing {text!r}")
    arguments = steps[wanted].arguments
    argument = argument or next(iter(arguments))
    if argument not in arguments:
        raise unknown_name("argument", argument, arguments, wanted)
    length = max(len(steps[wanted].given), list(arguments).index(argument) + 1)
    changed = replace(steps[wanted], given=tuple((arguments | {argument: value}).values())[:length])
    edited = tuple(tuple(changed if step.name == wanted else step for step in stage) for stage in chain)
    return format_view(parse_view(format_view(edited)))


def _step(text: str, whole: str) -> ViewStep:
    name, *typed = (part.strip().lower() for part in text.split(":"))
    if not name:
        raise SpotcheckError(
            f"The preprocessing {whole!r} has an empty step. Write it like standardize+pca:2."
        )
    if name not in VIEWS:
        raise unknown_name("preprocessing step", name, VIEWS)
    declared = VIEWS[name].arguments
    if len(typed) > len(declared):
        spelling = ":".join([name, *(item.name.upper() for item in declared)])
        raise SpotcheckError(f"{text!r} has too many arguments. Write {spelling}.")
    given = tuple(parse_value(item) if item else "" for item in typed)
    for argument, value in zip(declared, given, strict=False):
        if not argument.accepts(value):
            raise SpotcheckError(
                f"In the preprocessing {text!r}, {argument.name} must be {argument.expects}."
            )
    return ViewStep(name, given)
