"""Rewording of messages for the Python API, such as `holdout=0.2` for `--holdout 0.2`."""

import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar, get_args

from spotcheck.api.messages import QUOTED, Mention, split_message
from spotcheck.api.requests import PlotOptions, PredictRequest, StackRequest, TuneRequest
from spotcheck.errors import SpotcheckError
from spotcheck.options import SPECS, specs_of

RUN_KEYWORDS = {name: name for name in (*SPECS, *specs_of(PredictRequest), "overwrite")}
MODEL_KEYWORDS = RUN_KEYWORDS | {"models": "name"}  # the methods of a run take one model, as `name`
SEVERAL_MODELS_KEYWORDS = RUN_KEYWORDS | {
    name: name for kind in (TuneRequest, StackRequest, PlotOptions) for name in specs_of(kind)
}
EXPRESSIONS = ("where", "derive")  # messages give these unquoted, so their end is unknown
EXTRA_VALUES = ("none", "classification")  # option values that the catalog does not list
NEXT_WORD = re.compile(rf"[ =](?:(?P<quoted>{QUOTED})|(?!--|\()(?P<bare>\S+?)(?=[.,;:)]*(?:\s|$)))")

Function = TypeVar("Function", bound=Callable[..., Any])


class Estimator(Protocol):
    """A scikit-learn classifier, regressor or pipeline."""

    def fit(self, X: Any, y: Any) -> Any: ...


class Splitter(Protocol):
    """A scikit-learn cross-validation splitter."""

    def split(self, X: Any, y: Any, groups: Any) -> Any: ...


Models = str | Estimator | Sequence[str | Estimator | tuple[str, Estimator]] | Mapping[str, Estimator]


def with_keywords_in_signature(function: Function) -> Function:
    """Spell out a function's `**options: Unpack[...]`, since a notebook completes from the signature."""
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    types = get_args(rest.annotation)[0].__annotations__
    keywords = (
        inspect.Parameter(name, rest.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in types.items()
    )
    vars(function)["__signature__"] = signature.replace(parameters=[*named, *keywords])
    return function


def in_keywords(message: str, keywords: dict[str, str] = RUN_KEYWORDS, columns: Collection[str] = ()) -> str:
    """Return a message with Python's keywords for its options. `columns` are names that it may hold."""
    parts = []
    for option, text in split_message(message):
        if option is None or option.name not in keywords:
            parts.append(option.written + text if option else text)
        elif option.is_aside:
            parts.append(f" ({keywords[option.name]}=){text}")
        else:
            parts.append(f"{keywords[option.name]}={_with_value(option, text, columns)}")
    return "".join(parts)


@contextmanager
def errors_in_keywords(keywords: dict[str, str] = RUN_KEYWORDS) -> Iterator[None]:
    """Reword any SpotcheckError for Python. Every public function that can raise one is decorated with it."""
    try:
        yield
    except SpotcheckError as error:
        error.args = (in_keywords(str(error), keywords),)
        raise


def _with_value(option: Mention, text: str, columns: Collection[str]) -> str:
    """Return the text after an option, with its first word as a literal if that can only be its value."""
    from spotcheck.api.catalog import names_for

    if option.spec.form == "flag":
        return f"True{text}"
    if option.name in EXPRESSIONS or not (match := NEXT_WORD.match(text)):
        return text
    word = match["bare"]
    if (
        word
        and re.fullmatch("[a-z]+", word)
        and word not in (*EXTRA_VALUES, *columns, *names_for(option.name))
    ):
        return text  # it may be the sentence's next word, as in "--keep uses it anyway"
    is_literal = not word or word == option.spec.metavar or option.spec.form in ("integer", "number")
    return (match[0][1:] if is_literal else repr(word)) + text[match.end() :]
