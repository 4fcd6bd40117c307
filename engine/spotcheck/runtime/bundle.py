"""The modules of this package as one source file, for the exports that must work without spotcheck."""

import ast
import re
from collections import defaultdict
from functools import cache
from importlib.resources import files

# Each comes after those that it needs while it loads.
MODULES = (
    "words",
    "numbers",
    "dates",
    "labels",
    "cells",
    "changes",
    "styles",
    "units",
    "new_table",
    "inputs",
    "outputs",
    "weighting",
    "inner_folds",
    "rounds",
    "fitting",
    "class_weights",
    "time_steps",
    "naive",
    "model",
)


def runtime_source(derives: bool, forecasts: bool) -> str:
    return "\n\n\n".join(bundle(modules_for(derives, forecasts))) + "\n"


def modules_for(derives: bool, forecasts: bool) -> tuple[str, ...]:
    return (*MODULES, *["derive"] * derives, *["lags", "history", "forecaster"] * forecasts)


@cache
def bundle(modules: tuple[str, ...]) -> tuple[str, str]:
    """The imports that these modules make from other packages, and the rest of their source."""
    names: dict[str | None, set[str]] = defaultdict(set)
    plain, parts = set(), []
    for module in modules:
        source = (files(__package__) / f"{module}.py").read_text(encoding="utf-8")
        tree, lines = ast.parse(source), re.sub(r"  # type: ignore\S*", "", source).splitlines()
        heading = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom | ast.If)]
        for node in heading:
            if isinstance(node, ast.Import):
                plain.add(ast.unparse(node))
            elif isinstance(node, ast.ImportFrom) and not str(node.module).startswith("spotcheck"):
                names[node.module].update(alias.name for alias in node.names)
        about = [f"# {line}".rstrip() for line in str(ast.get_docstring(tree)).splitlines()]
        parts.append("\n".join([*about, *lines[heading[-1].end_lineno :]]).rstrip())
    froms = [f"from {module} import {', '.join(sorted(own))}" for module, own in sorted(names.items())]
    return "\n".join([*sorted(plain), *froms]), "\n\n\n".join(parts)
