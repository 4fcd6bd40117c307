"""Data warnings that need no target: about a table's columns, and what reading left out or changed."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.data.reading.encodings import GUESSED_ENCODING, OTHER_ENCODINGS, accented_words
from spotcheck.data.schema import Column, Schema
from spotcheck.data.values import stored_as
from spotcheck.options import Options, join_list
from spotcheck.runtime.inputs import MAX_NUMBER
from spotcheck.runtime.parsing.changes import Change
from spotcheck.runtime.parsing.dates import SPREADSHEET_DAYS
from spotcheck.runtime.words import counted, examples, listed

MAX_EXPLAINED = 5
# Why a line was left out. The first kinds could be taken for data, so they get a finding.
DOUBTFUL_LINES = {
    "summary": "sums up other rows",
    "units": "belongs to the header",
    "note": "is a note beside or below the table",
}
LINES = DOUBTFUL_LINES | {
    "title": "stands above the table",
    "comment": "is a comment",
    "header": "repeats the header",
    "empty": "is empty",
}


# Templates by kind of change, with placeholders for the columns and their cells.
CELL_TEMPLATES = {
    "unread": Finding(
        "unread-cells",
        (),
        "{cells} not read in {columns}",
        "has {cells} that could not be read like the rest: {examples}",
        "Such cells count as missing.",
        "Correct them in the file, or declare a marker for missing values with --na.",
    ),
    "sentinel": Finding(
        "missing-marker",
        (),
        "{cells} of {columns} taken for missing values",
        "has {examples} in {cells}, far outside its other values",
        "Such a number usually marks a missing value, so they count as missing.",
        "If they are real: --kind {setting}.",
    ),
    "limit": Finding(
        "limit-values",
        (),
        "{cells} of {columns} read as their limits",
        "has a limit in place of a value in {cells}: {examples}",
        "Each counts as its limit, so <3 is 3.",
        "To treat them as missing, name each with --na.",
    ),
    "footnote": Finding(
        "footnote-marks",
        (),
        "Footnote marks ignored in {cells} of {columns}",
        "has a footnote mark beside the number in {cells}: {examples}",
        "Each counts as its number.",
        "If the marks matter: --kind {as_labels}.",
    ),
    "spelling": Finding(
        "mixed-spelling",
        (),
        "Spellings merged in {columns}",
        "has {cells} with another spelling of a commoner label: {examples}",
        "Each counts as the commonest spelling of its label.",
        "If they mean different things, rename them in the file.",
    ),
}


def column_findings(dataset: Dataset, columns: Sequence[Column]) -> tuple[Finding, ...]:
    """Return the warnings about columns, at most one for each code.

    They follow the roles, so a target or a kept column is not reported as an identifier.
    """
    ignored = [column for column in columns if column.role == "ignored"]
    features = [column for column in columns if column.role == "feature"]
    findings = (
        _identifiers([column for column in ignored if column.kind == "identifier"]),
        _constants([column for column in ignored if column.kind == "constant"]),
        _serial_dates(dataset, [column.name for column in columns if column.kind == "date"]),
        _extremes([dataset.frame[column.name] for column in features if column.kind == "number"]),
    )
    return tuple(finding for finding in findings if finding)


def sentences(facts: dict[str, str]) -> str:
    """Join one sentence for each of the first few columns, and count the rest."""
    parts = [f"{name} {fact}." for name, fact in list(facts.items())[:MAX_EXPLAINED]]
    if len(facts) > MAX_EXPLAINED:
        parts.append(f"Likewise {counted(len(facts) - MAX_EXPLAINED, 'more column')}.")
    return " ".join(parts)


def _identifiers(columns: list[Column]) -> Finding | None:
    if not columns:
        return None
    names = tuple(column.name for column in columns)
    kind = "identifiers" if len(names) > 1 else "an identifier"
    return Finding(
        "identifier",
        names,
        f"{counted(len(names), 'column')} excluded as {kind}: {listed(names)}",
        sentences({column.name: column.reason for column in columns}),
        "An identifier is excluded: it says nothing about new rows, and can give away the file's order.",
        f"To use one anyway: --keep {shlex.quote(join_list(names[:1]))}.",
    )


def _constants(columns: list[Column]) -> Finding | None:
    if not columns:
        return None
    names = tuple(column.name for column in columns)
    return Finding(
        "constant",
        names,
        f"{counted(len(names), 'constant or empty column')} excluded: {listed(names)}",
        sentences({column.name: column.reason for column in columns}),
        "Such a column is excluded, since there is nothing to learn from.",
        f"To use one anyway: --keep {shlex.quote(join_list(names[:1]))}.",
    )


def _serial_dates(dataset: Dataset, dates: list[str]) -> Finding | None:
    if not (names := tuple(name for name in dates if dataset.style(name).date_format == SPREADSHEET_DAYS)):
        return None
    return Finding(
        "serial-dates",
        names,
        f"Numbers read as dates in {listed(names)}",
        sentences(dict.fromkeys(names, "is named like a date, and its numbers could be Excel's serial days")),
        "They count as dates, so 45000 is 15 March 2023.",
        f"If they are amounts: --kind {shlex.quote(f'{names[0]}=number')}.",
    )


def _extremes(columns: list[pd.Series]) -> Finding | None:
    facts = {}
    for series in columns:
        if stored_as(series) == "number" and (count := (np.abs(series.to_numpy()) > MAX_NUMBER).sum()):
            facts[str(series.name)] = f"has {counted(count, 'value')} infinite or beyond {MAX_NUMBER:g}"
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
    """Return the warnings about blanks that count as a label, and about bounded targets."""
    return [finding for finding in (_blank_labels(schema), _bounded_targets(schema)) if finding]


def _blank_labels(schema: Schema) -> Finding | None:
    missing = {column.name: column.missing for column in schema.columns}
    blanks = {
        item.source: f"has {counted(missing[item.source], 'blank cell')} beside the label {item.blank!r}"
        for item in schema.inputs
        if item.blank and missing[item.source]
    }
    if not blanks:
        return None
    return Finding(
        "blank-as-label",
        tuple(blanks),
        f"Blank cells count as None or NA in {listed(list(blanks))}",
        sentences(blanks),
        "Their targets are alike, and pandas reads both as blank, so models take them as one.",
        "If a blank means something else, write that out in the file.",
    )


def _bounded_targets(schema: Schema) -> Finding | None:
    bounds = {}
    for name, scaling in schema.scaling.items():
        sides = {"below": scaling.low, "above": scaling.high}
        if phrases := [f"{side} {bound:g}" for side, bound in sides.items() if bound is not None]:
            bounds[name] = " and ".join(phrases)
    if not bounds:
        return None
    return Finding(
        "bounded-target",
        tuple(bounds),
        "; ".join(f"{name} is never predicted {ends}" for name, ends in bounds.items()),
        sentences({name: f"piles up at an end, and is never {ends}" for name, ends in bounds.items()}),
        "A prediction beyond that end is moved to it, in scoring and in every export.",
    )


def encoding_findings(dataset: Dataset, options: Options) -> list[Finding]:
    """Return a warning with sample words if the file's encoding was guessed.

    No library can tell Windows-1252 from similar encodings, so the user has to check.
    """
    if dataset.encoding != GUESSED_ENCODING or options.encoding:
        return []
    labels = (series.cat.categories for _, series in dataset.frame.select_dtypes("category").items())
    if not (words := accented_words(chain(dataset.frame.columns, *labels))):
        return []
    return [
        Finding(
            "guessed-encoding",
            (),
            "The encoding is a guess, so accents may be wrong",
            f"{dataset.name} is not Unicode, and has words such as {examples(words)}.",
            "It was read as Windows-1252, which suits western European languages.",
            f"If those words look wrong, {OTHER_ENCODINGS}",
        )
    ]


def change_findings(changes: Sequence[Change], columns: Collection[str]) -> list[Finding]:
    """Return the warnings about lines that were left out, and about changed cells in these columns."""
    findings = []
    if lines := [change for change in changes if change.kind in DOUBTFUL_LINES]:
        headline = f"{counted(sum(change.total for change in lines), 'row')} left out as not data"
        undo = "If one is data, move it up among the others or reword its label."
        seen = describe_lines(lines)
        findings.append(Finding("rows-left-out", (), headline, seen, "No model sees such rows.", undo))
    for kind, template in CELL_TEMPLATES.items():
        by_column: dict[str, list[Change]] = {}
        for change in changes:
            if change.kind == kind and change.column in columns:
                by_column.setdefault(change.column, []).append(change)
        if by_column:
            findings.append(_fill_template(template, by_column))
    return findings


def describe_lines(lines: Sequence[Change]) -> str:
    """Describe the lines that reading left out, in a sentence for each of the first few."""
    parts = []
    for change in lines[:MAX_EXPLAINED]:
        example = f" ({examples([change.written])})" if change.written else ""
        others = f", like {change.total - 1:,} more" if change.total > 1 else ""
        parts.append(f"Line {change.rows[0]:,}{example} {LINES[change.kind]}{others}.")
    if more := sum(change.total for change in lines[MAX_EXPLAINED:]):
        parts.append(f"Likewise {counted(more, 'more line')}.")
    return " ".join(parts)


def _fill_template(template: Finding, by_column: dict[str, list[Change]]) -> Finding:
    facts, total = {}, 0
    for name, changes in by_column.items():
        count, written = sum(change.total for change in changes), [change.written for change in changes]
        facts[name] = template.seen.format(cells=counted(count, "cell"), examples=examples(written))
        total += count
    headline = template.headline.format(cells=counted(total, "cell"), columns=listed(list(facts)))
    setting, as_labels = (shlex.quote(f"{next(iter(facts))}={kind}") for kind in ("number", "category"))
    undo = template.undo.format(setting=setting, as_labels=as_labels)
    return replace(template, columns=tuple(facts), headline=headline, seen=sentences(facts), undo=undo)


def treatment(change: Change) -> str:
    """Return a short description of what reading did with a line or with some cells."""
    if change.kind in LINES:
        return f"left out ({change.kind})"
    reason = {"unread": "not readable", "sentinel": "a marker", "merged": "merged cell"}.get(change.kind)
    return (change.read_as or "missing") + (f" ({reason})" if reason else "")
