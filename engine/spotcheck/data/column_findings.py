"""What can be noticed in a column without knowing the target."""

import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.data.schema import Column, Schema
from spotcheck.data.values import stored_as
from spotcheck.options import join_list
from spotcheck.runtime.changes import counted, listed
from spotcheck.runtime.inputs import LARGEST_NUMBER

MOST_EXPLAINED = 5


def column_findings(dataset: Dataset, columns: Sequence[Column]) -> tuple[Finding, ...]:
    """At most one finding a code. It follows the roles, so a target or a kept column is no identifier."""
    ignored = [column for column in columns if column.role == "ignored"]
    features = [column for column in columns if column.role == "feature"]
    findings = (
        _identifiers([column for column in ignored if column.kind == "identifier"]),
        _constants([column for column in ignored if column.kind == "constant"]),
        _extremes([dataset.frame[column.name] for column in features if column.kind == "number"]),
    )
    return tuple(finding for finding in findings if finding)


def sentences(facts: dict[str, str]) -> str:
    """One sentence for each of the first few columns."""
    told = [f"{name} {fact}." for name, fact in list(facts.items())[:MOST_EXPLAINED]]
    if len(facts) > MOST_EXPLAINED:
        told.append(f"Likewise {counted(len(facts) - MOST_EXPLAINED, 'more column')}.")
    return " ".join(told)


def _identifiers(columns: list[Column]) -> Finding | None:
    if not columns:
        return None
    names = tuple(column.name for column in columns)
    return Finding(
        "identifier",
        names,
        f"{counted(len(names), 'column')} set aside: {listed(names)}",
        sentences({column.name: column.reason for column in columns}),
        "Set aside: a row's label says nothing about new rows, and can give away the file's order.",
        f"To use one anyway: --keep {shlex.quote(join_list(names[:1]))}.",
    )


def _constants(columns: list[Column]) -> Finding | None:
    if not columns:
        return None
    names = tuple(column.name for column in columns)
    return Finding(
        "constant",
        names,
        f"{counted(len(names), 'constant or empty column')} set aside: {listed(names)}",
        sentences({column.name: column.reason for column in columns}),
        "Set aside: there is nothing to learn from.",
        f"To use one anyway: --keep {shlex.quote(join_list(names[:1]))}.",
    )


def _extremes(columns: list[pd.Series]) -> Finding | None:
    facts = {}
    for series in columns:
        if stored_as(series) == "number" and (count := (np.abs(series.to_numpy()) > LARGEST_NUMBER).sum()):
            facts[str(series.name)] = f"has {counted(count, 'value')} infinite or beyond {LARGEST_NUMBER:g}"
    if not facts:
        return None
    return Finding(
        "extreme-values",
        tuple(facts),
        f"Infinite or huge values in {listed(list(facts))}",
        sentences(facts),
        "They count as missing, in training and in prediction.",
        "If they are real, rescale the column in the file.",
    )


def schema_findings(schema: Schema) -> list[Finding]:
    """On what every model's inputs and predictions are held to."""
    findings, missing = [], {column.name: column.missing for column in schema.columns}
    blanks = {
        item.source: f"has {counted(missing[item.source], 'blank cell')} beside the label {item.blank!r}"
        for item in schema.inputs
        if item.blank and missing[item.source]
    }
    if blanks:
        findings.append(
            Finding(
                "blank-as-label",
                tuple(blanks),
                f"Blank cells count as None or NA in {listed(list(blanks))}",
                sentences(blanks),
                "Their targets are alike, and pandas reads both as blank, so models take them as one.",
                "If a blank means something else, write that out in the file.",
            )
        )
    bounds = {
        name: " and ".join(
            f"{side} {end:g}" for side, end in (("below", s.low), ("above", s.high)) if end is not None
        )
        for name, s in schema.scaling.items()
        if s.low is not None or s.high is not None
    }
    if bounds:
        findings.append(
            Finding(
                "bounded-target",
                tuple(bounds),
                "; ".join(f"{name} is never predicted {ends}" for name, ends in bounds.items()),
                sentences(
                    {name: f"piles up at an end, and is never {ends}" for name, ends in bounds.items()}
                ),
                "A prediction beyond that end is moved to it, in scoring and in every export.",
            )
        )
    return findings
