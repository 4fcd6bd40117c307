"""The types of the Python API's keywords, which editors read, written from the options' declarations."""

import textwrap
from collections.abc import Iterable, Mapping

from spotcheck.api.keywords import in_keywords
from spotcheck.api.requests import PlotOptions, PredictRequest, StackRequest, TuneRequest
from spotcheck.options import (
    JOIN_OPTIONS,
    READING_OPTIONS,
    RUNNING,
    SPECS,
    TRYING,
    Spec,
    options_in,
    specs_of,
)

HEAD = '''\
"""The keywords of the Python API, which `python -m docs.generate` writes from their declarations."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict
'''
NAMES = "str | Sequence[str]"
BY_FORM = {"text": "str", "integer": "int", "number": "float", "flag": "bool", "switch": "bool"}
BY_METAVAR = {
    "FILE": "str | PathLike[str]",
    "TABLE": "Any",
    **dict.fromkeys(("LABEL", "GOAL"), "str | float"),
    "LOW,…,HIGH": "str | Sequence[Any]",
}
MAPPINGS = {("TuneOptions", "param"), ("PlotSettings", "changes")}


def keyword_types() -> str:
    resuming = [
        name for name in options_in(TRYING, RUNNING) if name not in ("models", "embeddings", "plugin")
    ]
    reading = [*READING_OPTIONS, *JOIN_OPTIONS]
    running = _without(SPECS, "target", "models", "cv", "metric", *reading)
    return "\n\n".join(
        [
            HEAD,
            _typed_dict("ReadingOptions", "reading a table", {name: SPECS[name] for name in reading}),
            _typed_dict("RunOptions(ReadingOptions)", "`compare`", running),
            _typed_dict(
                "PredictOptions(ReadingOptions)",
                "`predict`",
                _without(specs_of(PredictRequest), "model", "out", "threshold"),
            ),
            _typed_dict("ResumeOptions", "`resume`", {name: SPECS[name] for name in resuming}),
            _typed_dict("TuneOptions", "`tune`", _without(specs_of(TuneRequest), "models")),
            _typed_dict("StackOptions", "`stack`", _without(specs_of(StackRequest), "models")),
            _typed_dict("PlotSettings", "`plot`", specs_of(PlotOptions)),
        ]
    )


def _without(specs: Mapping[str, Spec], *names: Iterable[str]) -> dict[str, Spec]:
    return {name: spec for name, spec in specs.items() if name not in names}


def _typed_dict(title: str, subject: str, specs: Mapping[str, Spec]) -> str:
    name, _, base = title.removesuffix(")").partition("(")
    lines = [f"class {name}({base or 'TypedDict'}, total=False):", f'    """The options of {subject}."""', ""]
    for key, spec in specs.items():
        kind = _type(spec) + " | Mapping[str, Any]" * ((name, key) in MAPPINGS)
        lines.append(f"    {key}: {kind}" + " | None" * (kind != "Any"))
        lines += textwrap.wrap(
            f'"""{in_keywords(spec.help)}"""', 110, initial_indent="    ", subsequent_indent="    "
        )
    return "\n".join(lines) + "\n"


def _type(spec: Spec) -> str:
    if spec.form == "text" and "|" in spec.metavar:
        return "Literal[" + ", ".join(f'"{choice}"' for choice in spec.metavar.split("|")) + "]"
    usual = BY_FORM.get(spec.form, NAMES)
    return usual if spec.metavar == "FILE" and spec.form != "text" else BY_METAVAR.get(spec.metavar, usual)
