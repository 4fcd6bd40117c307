"""What a view declares, and the arguments that it may take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spotcheck.catalog.family import Choices, Range, Shape

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Argument:
    name: str
    default: Any
    expects: str  # for the message when it is wrong, and for the docs
    accepts: Callable[[Any], bool]
    space: Range | Choices | None = None  # what a search may try


@dataclass(frozen=True)
class View:
    name: str
    group: str
    description: str
    # None where it adds no step, but says how values are imputed or categories encoded.
    build: Callable[[Arguments, Shape], Any] | None = None
    arguments: tuple[Argument, ...] = ()
    width: Callable[[Arguments, Shape], float] = lambda arguments, shape: shape.width
    cost: Callable[[Arguments, Shape], float] = lambda arguments, shape: 0.001 + 1.5e-8 * shape.cells
    memory: Callable[[Arguments, Shape], float] = lambda arguments, shape: 0  # beyond its input and output
    pure_scaling: bool = False  # only shifts and stretches each column
    learners: tuple[str, ...] = ()  # empty for any
    makes_features: bool = False  # it works on named columns, before they are encoded


def count(name: str, default: int | None, most_tried: int = 50, most: int = 1_000_000) -> Argument:
    expects = "a whole number from 1" + (f" to {most}" if most < 1_000_000 else "")
    space = Range(1, most_tried, log=most_tried > 20, integer=True)
    return Argument(name, default, expects, lambda value: type(value) is int and 1 <= value <= most, space)


def decimal(name: str, default: float, low: float, high: float, space: Range) -> Argument:
    expects = f"a number from {low:g}" + (f" to {high:g}" if high < 1e9 else "") if low > -1e9 else "a number"
    return Argument(
        name, default, expects, lambda value: type(value) in (int, float) and low <= value <= high, space
    )


def word(name: str, *words: str) -> Argument:
    expects = f"{', '.join(words[:-1])} or {words[-1]}"
    return Argument(name, words[0], expects, lambda value: value in words, Choices(words))
