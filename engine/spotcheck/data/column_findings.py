"""What can be noticed in a column without knowing the target."""

import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from spotcheck.data.apply import LARGEST_NUMBER
from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.data.schema import Column
from spotcheck.data.values import counted, fold, listed, spellings, stored_as
from spotcheck.options import join_list

MOST_EXPLAINED = 5


def column_findings(dataset: Dataset, columns: Sequence[Column]) -> tuple[Finding, ...]:
    """At most one finding a code. It follows the roles, so a target or a kept column is no identifier."""
    ignored = [column for column in columns if column.role == "ignored"]
    features = [column for column in columns if column.role == "feature"]
    targets = [column for column in columns if column.role == "target"]
    findings = (
        _identifiers([column for column in ignored if column.kind == "identifier"]),
        _constants([column for column in ignored if column.kind == "constant"]),
        _extremes([dataset.frame[column.name] for column in features if column.kind == "number"]),
        _spellings(
            [dataset.frame[column.name] for column in features if column.kind == "category"]
            + [dataset.frame[column.name] for column in targets]
        ),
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


def _spellings(columns: list[pd.Series]) -> Finding | None:
    facts = {}
    for series in columns:
        if stored_as(series) != "text":
            continue
        by_label: dict[str, list[str]] = {}
        for word in spellings(series)[1]:
            by_label.setdefault(fold(word), []).append(word)
        if mixed := next((words for words in by_label.values() if len(words) > 1), None):
            facts[str(series.name)] = f"has {listed([repr(word) for word in mixed])}"
    if not facts:
        return None
    return Finding(
        "mixed-spelling",
        tuple(facts),
        f"Spellings merged in {listed(list(facts))}",
        sentences(facts),
        "Labels that differ only in case, spaces or a closing full stop count as one.",
        "If they mean different things, rename them in the file.",
    )
