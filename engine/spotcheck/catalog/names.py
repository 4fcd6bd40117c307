"""A candidate's name, both ways: `knn-7`, `rf:max_depth=3`, `bag(knn-5)@normalize`, `lgbm-p12`."""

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
MAX_SPELT_LENGTH = 60
DASH = re.compile(r"(?<!\d[eE])-")  # but not that of 1e-05
COLON_BEFORE_NAME = re.compile(r":(?=\w+=)")  # but not that of reg:squarederror


@dataclass(frozen=True)
class ParsedName:
    """What a typed name asks for. With no parameters, that is the whole family."""

    family: Family
    params: Params
    wrappers: tuple[str, ...] = ()
    view: str | None = None
    is_numbered: bool = False  # as the portfolio's settings are


def name_for(recipe: Recipe, with_view: bool = False, is_numbered: bool = False) -> str:
    """A name that --models reads back. A portfolio's setting has its number if asked, or if it is long."""
    name, has_own_view = spelt_out(recipe), False
    is_long = len(name) > MAX_SPELT_LENGTH
    known = numbered_models() if is_numbered or is_long else {}
    numbered = {key: text for key, text in known.items() if text.startswith(f"{name}@")}
    if exact := [key for key, text in numbered.items() if text == f"{name}@{recipe.view}"]:
        name, has_own_view = exact[0], True
    elif numbered and is_long:
        name, with_view = next(iter(numbered)), True
    for wrapper in recipe.wrappers:
        name = f"{wrapper}({name})"
    return f"{name}@{recipe.view}" if with_view and not has_own_view else name


def spelt_out(recipe: Recipe) -> str:
    """The family and its parameters."""
    return recipe.family + _spell(FAMILIES.get(recipe.family), recipe.params)


def parse_name(text: str, task: str | None = None) -> ParsedName:
    rest, at, view = text.strip().partition("@")
    wrappers: tuple[str, ...] = ()
    while match := re.fullmatch(r"([\w:]+)\((.+)\)", rest.strip()):
        parse_wrapper(match[1].lower())
        wrappers, rest = (match[1].lower(), *wrappers), match[2]
        if len(wrappers) > MAX_WRAPPERS:
            raise SpotcheckError(f"A model may have {MAX_WRAPPERS} wrappers, and {text[:40]!r} has more.")
    head, *named = COLON_BEFORE_NAME.split(rest.strip())
    if meaning := numbered_models().get(head.lower()):
        settings, _, own_view = meaning.partition("@")
        (head, *own), at, view = COLON_BEFORE_NAME.split(settings), "@", view if at else own_view
        named = own + named
    if "(" in head or ")" in head:
        raise SpotcheckError(f"Cannot read the model {text!r}. Write a wrapper like bag(knn-5).")
    stem = _family_part(head)
    family = family_named(stem, task)
    params = _by_position(family, DASH.split(head[len(stem) :])[1:], text)
    params |= {name: parse_value(value) for name, _, value in (item.partition("=") for item in named)}
    return ParsedName(family, params, wrappers, view if at else None, bool(meaning))


def _family_part(head: str) -> str:
    starts = [name for name in FAMILIES if f"{head.lower()}-".startswith(f"{name.lower()}-")]
    return max(starts, key=len, default=head.split("-")[0])


def _by_position(family: Family, values: list[str], text: str) -> Params:
    if values and (len(values) != len(family.named_by) or not all(values)):
        by_position = "-".join([family.name, *map(str.upper, family.named_by)])
        example = f"{family.name}:{next(iter(family.parameters), 'NAME')}=VALUE"
        raise SpotcheckError(f"Cannot read the model {text!r}. Write {by_position} or {example}.")
    return {name: parse_value(value) for name, value in zip(family.named_by, values, strict=False)}


def _spell(family: Family | None, params: Params) -> str:
    spelt = {name: format_value(value) for name, value in sorted(params.items())}
    leading: list[str] = []
    if family:
        if all(name in spelt and not DASH.search(spelt[name]) for name in family.named_by):
            leading = [spelt.pop(name) for name in family.named_by]
        usual = family.settings({})
        unusual = {k: v for k, v in spelt.items() if k not in usual or not same_value(params[k], usual[k])}
        if leading or unusual or not family.grid:  # the bare name of a family with a grid means all of it
            spelt = unusual
    return "".join(f"-{value}" for value in leading) + "".join(f":{k}={v}" for k, v in spelt.items())
