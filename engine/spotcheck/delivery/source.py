"""Python source code that builds an unfitted estimator.

Strings are only ever written by `repr`, so none can turn into code.
"""

import inspect
import keyword
import math
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count
from typing import Any

import numpy as np

from spotcheck.catalog.plugins import plugin_definitions

WIDTH = 100
INDENT = "    "
MAX_ARRAY_IN_PLACE = 30
OWN_NAME = "spotcheck"
RUNTIME = "spotcheck.runtime."  # which a script finds in its support file
COMPOUNDS = ("steps", "transformers", "transformer_list")  # the parameters that list named parts
PLAIN_PARTS = ("prepare", "columns", "summaries")


class Unwritable(Exception):
    """The error for an object that cannot be written as source. Its message names the object."""


@dataclass(frozen=True)
class Bracket:
    """Comma-separated items between brackets, such as a call or a list, which may be split over lines."""

    opening: str
    items: list["Code"]
    closing: str


Code = str | Bracket


def lay_out(code: Code, indent: str = "") -> str:
    """Format code on one line if it fits, or else with an item a line. Plain list items fill their lines."""
    flat = _flat(code)
    if isinstance(code, str) or len(indent) + len(flat) < WIDTH:
        return flat
    inner, lines = indent + INDENT, [""]
    fills = code.opening.endswith("[") and all(isinstance(item, str) for item in code.items)
    for item in code.items:
        text = lay_out(item, inner) + ","
        if lines[-1] and (not fills or len(inner + lines[-1] + text) >= WIDTH):
            lines.append("")
        lines[-1] = f"{lines[-1]} {text}".lstrip()
    return "\n".join([code.opening, *(inner + line for line in lines), indent + code.closing.lstrip(",")])


def _flat(code: Code) -> str:
    return code if isinstance(code, str) else code.opening + ", ".join(map(_flat, code.items)) + code.closing


def after(prefix: str, code: Code) -> Code:
    """Return code with a prefix before it."""
    return prefix + code if isinstance(code, str) else replace(code, opening=prefix + code.opening)


class SourceWriter:
    """A writer of objects as source code, which collects the imports and long constants that it needs."""

    def __init__(self, prefix: str = "support.") -> None:
        self.prefix, self.carried = prefix, dict[str, str]()  # the module of each name that an export carries
        self._import_paths: dict[str, str] = {}
        self.constants: list[str] = []
        self._parts: dict[str, Code] = {}

    def function(self, name: str, estimator: Any) -> str:
        """Return the source of a function that builds an estimator.

        Inner pipelines are first assigned to variables, to keep the nesting shallow.
        """
        result = after("return ", self.code(estimator))
        statements = [*(after(f"{part} = ", code) for part, code in self._parts.items()), result]
        return "\n".join([f"def {name}():", *(INDENT + lay_out(code, INDENT) for code in statements)])

    @property
    def imports(self) -> list[str]:
        by_module = defaultdict(list)
        for name, module in sorted(self._import_paths.items()):
            by_module[module].append(name)
        return [f"from {module} import {', '.join(names)}" for module, names in sorted(by_module.items())]

    def code(self, value: Any) -> Code:
        """Return an expression that rebuilds a value."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return "np.nan" if math.isnan(value) else "np.inf" if value > 0 else "-np.inf"
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        if type(value) is tuple and len(value) > 1 and any(hasattr(value[1], name) for name in COMPOUNDS):
            items = [self.code(value[0]), self._part(*value[:2]), *map(self.code, value[2:])]
            return Bracket("(", items, ")")
        if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
            opening, closing = "[]" if isinstance(value, list) else ("(", ",)" if len(value) == 1 else ")")
            return Bracket(opening, [self.code(item) for item in value], closing)
        if isinstance(value, dict):
            items = [after(f"{_flat(self.code(k))}: ", self.code(v)) for k, v in value.items()]
            return Bracket("{", items, "}")
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, partial):
            return self._call(partial, [value.func, *value.args], value.keywords)
        if inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, np.ufunc):
            return self._name(value)
        settings = _init_params(value)
        first = [settings.pop(name) for name in list(settings)[:1] if _is_required(type(value), name)]
        return self._call(type(value), first, settings)

    def _part(self, label: Any, compound: Any) -> str:
        """Assign an inner pipeline to a variable, and return the variable's name."""
        code, stem = self.code(compound), re.sub(r"[^a-z0-9]", "_", str(label))
        names = chain([stem], (f"{stem}_{number}" for number in count(2)))
        name = next(name for name in names if name not in self._parts)
        # Any other name could shadow an import.
        if name not in PLAIN_PARTS and not re.fullmatch(r"text\d+|[a-z]\w*_\d+", name):
            name = f"part_{len(self._parts) + 1}"
        self._parts[name] = code
        return name

    def _call(self, factory: Any, positional: list[Any], keywords: dict[str, Any]) -> Code:
        items = [self.code(value) for value in positional]
        for name, value in keywords.items():
            is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
            items.append(
                after(f"{name}=", self.code(value)) if is_plain else after("**", self.code({name: value}))
            )
        if len(items) == 1 and isinstance(only := items[0], Bracket) and only.opening == "[":
            return Bracket(f"{self._name(factory)}([", only.items, "])")
        return Bracket(f"{self._name(factory)}(", items, ")")

    def _array(self, array: np.ndarray) -> Code:
        is_whole = array.ndim == 1 and array.dtype.kind in "iu" and len(array) > 2
        if is_whole and (np.diff(array) == 1).all():
            return f"np.arange({array[0]}, {array[-1] + 1})"
        code: Code = Bracket("np.array(", [self.code(array.tolist())], ")")
        if array.size <= MAX_ARRAY_IN_PLACE:
            return code
        name = f"NUMBERS_{len(self.constants) + 1}"
        self.constants.append(lay_out(after(f"{name} = ", code)))
        return name

    def _name(self, obj: Any) -> str:
        """Return the name of a class or function, and record its import from the shortest public path."""
        name, module = obj.__name__, getattr(obj, "__module__", None) or "numpy"
        if module.startswith(RUNTIME) or f"{module}.{name}" in plugin_definitions():
            if self.carried.setdefault(name, module) != module:
                raise Unwritable(f"two classes named {name}")
            return self.prefix + name
        if getattr(np, name, None) is obj:
            return f"np.{name}"
        parts = module.split(".")
        paths = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
        public_path = next(
            (path for path in paths if getattr(sys.modules.get(path), name, None) is obj), None
        )
        if public_path is None or parts[0] in (OWN_NAME, "__main__"):
            raise Unwritable(f"{module}.{name}")
        if self._import_paths.setdefault(name, public_path) != public_path:
            raise Unwritable(f"two classes named {name}")
        return name


def _is_required(factory: type, name: str) -> bool:
    first = next(iter(inspect.signature(factory).parameters.values()))
    return first.name == name and first.default is first.empty and first.kind is first.POSITIONAL_OR_KEYWORD


def _init_params(obj: Any) -> dict[str, Any]:
    """Return the constructor arguments that rebuild an object, without those left at their defaults."""
    try:
        declared = inspect.signature(type(obj)).parameters
        named = {name: item.default for name, item in declared.items() if item.kind is not item.VAR_KEYWORD}
        if len(named) < len(declared):  # XGBoost and LightGBM hand keywords on to a parent class
            named = type(obj)().get_params()
        values = obj.get_params(deep=False) if hasattr(obj, "get_params") else None
        values = {name: getattr(obj, name) for name in named} if values is None else values
    except (TypeError, ValueError, AttributeError) as error:
        raise Unwritable(type(obj).__name__) from error
    ordered = {name: values[name] for name in (*named, *values) if name in values}
    return {
        name: value for name, value in ordered.items() if name not in named or not _same(value, named[name])
    }


def _same(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and repr(value) == repr(default))
