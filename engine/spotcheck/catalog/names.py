"""Parsing and formatting of model names: `knn-7`, `rf:max_depth=3`, `bag(knn-5)@normalize`, `lgbm-p12`."""

import re
from dataclasses import dataclass

from spotcheck.catalog.families import FAMILIES, family_named
from spotcheck.catalog.family import Family, Params, same_value
from spotcheck.catalog.portfolio import numbered_models
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.values import format_value, parse_value
from spotcheck.catalog.wrappers import parse_wrapper
from spotcheck.errors import SpotcheckError

MAX_WRAPPERS = 5
MAX_FULL_NAME_LENGTH = 60
DASH = re.compile(r"(?<!\d[eE])-")  # but not that of 1e-05
COLON_BEFORE_NAME = re.compile(r":(?=\w+=)")  # but not that of reg:squarederror


@dataclass(frozen=True)
class ParsedName:
    """The parts of a model's name. With no parameters, it stands for the whole family."""

    family: Family
    params: Params
    wrappers: tuple[str, ...] = ()
    view: str | None = None
    is_numbered: bool = False  # it named a model of the portfolio, such as lgbm-p12


def name_for(recipe: Recipe, with_view: bool = False, is_numbered: bool = False) -> str:
    """Return a recipe's name, in the form that --models reads.

    A model of the portfolio gets its numbered name if `is_numbered`, or if its full name is long.
    """
    name, implies_view = full_name(recipe), False
    is_long = len(name) > MAX_FULL_NAME_LENGTH
    known = numbered_models() if is_numbered or is_long else {}
    numbered = {key: text for key, text in known.items() if text.startswith(f"{name}@")}
    if exact := [key for key, text in numbered.items() if text == f"{name}@{recipe.view}"]:
        name, implies_view = exact[0], True
    elif numbered and is_long:
        name, with_view = next(iter(numbered)), True
    for wrapper in recipe.wrappers:
        name = f"{wrapper}({name})"
    return f"{name}@{recipe.view}" if with_view and not implies_view else name


def full_name(recipe: Recipe) -> str:
    """Return the unabbreviated name of a recipe's family and parameters, without wrappers or view."""
    family = FAMILIES.get(recipe.family)
    return ((family and family.given_name) or recipe.family) + _format_params(family, recipe.params)


def parse_name(text: str, task: str | None = None) -> ParsedName:
    """Parse a model's name. If a task is given, the family must support it."""
    rest, at, view = text.strip().partition("@")
    wrappers: tuple[str, ...] = ()
    while match := re.fullmatch(r"([\w:]+)\((.+)\)", rest.strip()):
        parse_wrapper(match[1].lower())
        wrappers, rest = (match[1].lower(), *wrappers), match[2]
        if len(wrappers) > MAX_WRAPPERS:
            raise SpotcheckError(f"A model may have {MAX_WRAPPERS} wrappers, and {text[:40]!r} has more.")
    head, *named = COLON_BEFORE_NAME.split(rest.strip())
    if expansion := numbered_models().get(head.lower()):
        settings, _, preset_view = expansion.partition("@")
        (head, *preset_params), at, view = COLON_BEFORE_NAME.split(settings), "@", view if at else preset_view
        named = preset_params + named
    if "(" in head or ")" in head:
        raise SpotcheckError(f"Cannot read the model {text!r}. Write a wrapper like bag(knn-5).")
    stem = _family_part(head)
    family = family_named(stem, task)
    params = _positional_params(family, DASH.split(head[len(stem) :])[1:], text)
    params |= {name: parse_value(value) for name, _, value in (item.partition("=") for item in named)}
    return ParsedName(family, params, wrappers, view if at else None, bool(expansion))


def _family_part(head: str) -> str:
    starts = [name for name in FAMILIES if f"{head.lower()}-".startswith(f"{name.lower()}-")]
    return max(starts, key=len, default=head.split("-")[0])


def _positional_params(family: Family, values: list[str], text: str) -> Params:
    if values and (len(values) != len(family.named_by) or not all(values)):
        by_position = "-".join([family.name, *map(str.upper, family.named_by)])
        example = f"{family.name}:{next(iter(family.parameters), 'NAME')}=VALUE"
        raise SpotcheckError(f"Cannot read the model {text!r}. Write {by_position} or {example}.")
    return {name: parse_value(value) for name, value in zip(family.named_by, values, strict=False)}


def _format_params(family: Family | None, params: Params) -> str:
    formatted = {name: format_value(value) for name, value in sorted(params.items())}
    leading: list[str] = []
    if family:
        if all(name in formatted and not DASH.search(formatted[name]) for name in family.named_by):
            leading = [formatted.pop(name) for name in family.named_by]
        defaults = family.settings({})
        changed = {
            k: v for k, v in formatted.items() if k not in defaults or not same_value(params[k], defaults[k])
        }
        if leading or changed or not family.grid:  # the bare name of a family with a grid means all of it
            formatted = changed
    return "".join(f"-{value}" for value in leading) + "".join(f":{k}={v}" for k, v in formatted.items())
