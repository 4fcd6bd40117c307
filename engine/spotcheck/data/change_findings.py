"""Findings on what reading a table left out or changed."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace

from spotcheck.data.column_findings import sentences
from spotcheck.data.finding import Finding
from spotcheck.runtime.changes import Change, counted, examples, listed

# Why a line was left out. The first kinds could be taken for data, so they get a finding.
DOUBTFUL_LINES = {
    "summary": "sums up other rows",
    "units": "gives the units of the columns",
    "note": "is a note beside or below the table",
}
LINES = DOUBTFUL_LINES | {
    "title": "stands above the table",
    "comment": "is a comment",
    "header": "repeats the header",
    "empty": "is empty",
}


# With blanks for the columns and their cells.
CELLS = {
    "unread": Finding(
        "unread-cells",
        (),
        "{cells} not read in {columns}",
        "has {cells} that could not be read like the rest: {examples}",
        "Such cells count as missing.",
        "Mend them in the file, or declare a marker for missing values with --na.",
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
    "spelling": Finding(
        "mixed-spelling",
        (),
        "Spellings merged in {columns}",
        "has {cells} with another spelling of a commoner label: {examples}",
        "Each counts as that label.",
        "If they mean different things, rename them in the file.",
    ),
}


def change_findings(changes: Sequence[Change], columns: Collection[str]) -> list[Finding]:
    """On the lines that were left out, and on the cells of these columns."""
    findings = []
    if lines := [change for change in changes if change.kind in DOUBTFUL_LINES]:
        headline = f"{counted(sum(change.total for change in lines), 'row')} left out as not data"
        undo = "If one is data, move it up among the others or reword its label."
        findings.append(
            Finding("rows-left-out", (), headline, lines_told(lines), "No model sees such rows.", undo)
        )
    for kind, wording in CELLS.items():
        by_column: dict[str, list[Change]] = {}
        for change in changes:
            if change.kind == kind and change.column in columns:
                by_column.setdefault(change.column, []).append(change)
        if by_column:
            findings.append(_finding(wording, by_column))
    return findings


def lines_told(lines: Sequence[Change], most: int = 5) -> str:
    told = [
        f"Line {change.rows[0]:,}{f' ({examples([change.written])})' if change.written else ''} "
        f"{LINES[change.kind]}{f', like {change.total - 1:,} more' if change.total > 1 else ''}."
        for change in lines[:most]
    ]
    more = sum(change.total for change in lines[most:])
    return " ".join([*told, *[f"Likewise {counted(more, 'more line')}."] * bool(more)])


def _finding(wording: Finding, by_column: dict[str, list[Change]]) -> Finding:
    totals = {name: sum(change.total for change in own) for name, own in by_column.items()}
    facts = {
        name: wording.seen.format(
            cells=counted(totals[name], "cell"), examples=examples([c.written for c in own])
        )
        for name, own in by_column.items()
    }
    headline = wording.headline.format(
        cells=counted(sum(totals.values()), "cell"), columns=listed(list(facts))
    )
    undo = wording.undo.format(setting=shlex.quote(f"{next(iter(facts))}=number"))
    return replace(wording, columns=tuple(facts), headline=headline, seen=sentences(facts), undo=undo)


def treatment(change: Change) -> str:
    """What became of a line or of some cells, in a few words."""
    if change.kind in LINES:
        return f"left out ({change.kind})"
    why = {
        "unread": "not readable",
        "sentinel": "a marker",
        "merged": "merged cell",
    }
    return (change.read_as or "missing") + (f" ({why[change.kind]})" if change.kind in why else "")
