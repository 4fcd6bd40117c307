"""Converting records to and from JSON. Each class declares its keys, so renaming a field changes no file."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

Record = TypeVar("Record")

KEYS: dict[type, dict[str, str]] = {}  # for each class, the field behind each key


def stored(keys: str, **renamed: str) -> Callable[[type[Record]], type[Record]]:
    """Declare the keys that a class adds. One whose field has another name is given as `key="field"`."""

    def declare(kind: type[Record]) -> type[Record]:
        KEYS[kind] = KEYS.get(kind.__mro__[1], {}) | {key: key for key in keys.split()} | renamed
        return kind

    return declare


def dump(value: Any, defaults: bool = True) -> Any:
    """Convert a value to JSON types.

    Without `defaults`, fields at their default are omitted, so the result stays the same when a class gains a
    field.
    """
    if (keys := KEYS.get(type(value))) is not None:
        omit = () if defaults else [f.name for f in fields(value) if getattr(value, f.name) == f.default]
        return {key: dump(getattr(value, name), defaults) for key, name in keys.items() if name not in omit}
    if isinstance(value, dict):
        return {key: dump(item, defaults) for key, item in value.items()}
    return [dump(item, defaults) for item in value] if isinstance(value, list | tuple) else value


def load(kind: type[Record], value: Any) -> Record:
    """Build a record of the given class from JSON values. An absent key leaves its field at the default."""
    return _loader(kind)(value)  # type: ignore[arg-type]


def _identity(value: Any) -> Any:
    return value


@cache
def _loader(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in KEYS:
        return partial(_record, kind)
    if origin in (Union, UnionType):
        return _union_loader([choice for choice in arguments if choice is not NoneType])
    if origin is tuple and arguments[-1] is not ...:
        readers = [_loader(part) for part in arguments]
        return lambda value: tuple(read(item) for read, item in zip(readers, value, strict=True))
    if origin in (tuple, list):
        read = _loader(arguments[0])
        return origin if read is _identity else lambda value: origin(map(read, value))
    if origin is dict:
        read = _loader(arguments[1])
        return lambda value: {key: read(item) for key, item in value.items()}
    return _identity


def _record(kind: Any, value: dict[str, Any]) -> Any:
    return kind(**{name: read(value[key]) for key, name, read in _fields(kind) if key in value})


def _union_loader(choices: list[Any]) -> Callable[[Any], Any]:
    """Return the loader of a union type, which tells record classes apart by their keys."""

    def read(value: Any) -> Any:
        if value is None:
            return None
        matching = (choice for choice in choices if choice in KEYS and value.keys() <= KEYS[choice].keys())
        return _loader(next(matching, choices[0]))(value)

    return read


@cache
def _fields(kind: type) -> list[tuple[str, str, Callable[[Any], Any]]]:
    hints = get_type_hints(kind)
    return [(key, name, _loader(hints[name])) for key, name in KEYS[kind].items()]
