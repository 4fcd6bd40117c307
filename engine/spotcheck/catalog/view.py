"""The declaration of a preprocessing step, which the options call a view, and of its arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spotcheck.catalog.family import Choices, Range, Shape

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Argument:
    """An argument of a preprocessing step, such as the 2 of `pca:2`."""

    name: str
    default: Any
    expects: str  # for the message when it is wrong, and for the docs
    accepts: Callable[[Any], bool]
    space: Range | Choices | None = None  # what a search may try


@dataclass(frozen=True)
class View:
    """A preprocessing step that `--views` can name.

    Attributes
    ----------
    name : str
        The name in `--views`.
    group, description : str
        The heading under which it is listed, and what it does.
    build : callable, optional
        ``build(arguments, shape)`` returns the unfitted transformer. It is None for a view that adds no step,
        but sets how values are imputed or categories encoded.
    arguments : tuple of Argument
        The arguments that may follow the name, in order.
    width : callable
        ``width(arguments, shape)`` estimates the number of output columns. By default it is unchanged.
    cost : callable
        ``cost(arguments, shape)`` estimates the seconds for one fold.
    memory : callable
        ``memory(arguments, shape)`` estimates the bytes that it needs beyond its input and output.
    pure_scaling : bool, default=False
        Whether it only shifts and scales each column.
    learners : tuple of str
        The kinds of learner that it is limited to, since it reads the target. If empty, it serves any.
    makes_features : bool, default=False
        Whether it works on named columns, before they are encoded.
    """

    name: str
    group: str
    description: str
    build: Callable[[Arguments, Shape], Any] | None = None
    arguments: tuple[Argument, ...] = ()
    width: Callable[[Arguments, Shape], float] = lambda arguments, shape: shape.width
    cost: Callable[[Arguments, Shape], float] = lambda arguments, shape: 0.001 + 1.5e-8 * shape.cells
    memory: Callable[[Arguments, Shape], float] = lambda arguments, shape: 0
    pure_scaling: bool = False
    learners: tuple[str, ...] = ()
    makes_features: bool = False


def count(name: str, default: int | None, search_max: int = 50, maximum: int = 1_000_000) -> Argument:
    """Declare an integer argument from 1 to `maximum`, which a search tries up to `search_max`."""
    expects = "a whole number from 1" + (f" to {maximum}" if maximum < 1_000_000 else "")
    space = Range(1, search_max, log=search_max > 20, integer=True)
    return Argument(name, default, expects, lambda value: type(value) is int and 1 <= value <= maximum, space)


def decimal(name: str, default: float, low: float, high: float, space: Range) -> Argument:
    """Declare a numeric argument from `low` to `high`."""
    expects = f"a number from {low:g}" + (f" to {high:g}" if high < 1e9 else "") if low > -1e9 else "a number"
    return Argument(
        name, default, expects, lambda value: type(value) in (int, float) and low <= value <= high, space
    )


def word(name: str, *words: str) -> Argument:
    """Declare an argument that is one of these words, and by default the first."""
    expects = f"{', '.join(words[:-1])} or {words[-1]}"
    return Argument(name, words[0], expects, lambda value: value in words, Choices(words))
