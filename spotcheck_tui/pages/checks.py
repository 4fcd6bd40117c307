"""What the data checks noticed, and what reading a table changed."""

from collections.abc import Sequence

from spotcheck.api.table import Change, Finding, treatment
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.render.blocks import Block, Column, Span, Table, Words
from spotcheck_tui.render.styles import MUTED, STRONG, WARNING
from spotcheck_tui.render.text import count

ROWS_SHOWN = 4
# These put the scores themselves in doubt, so they are never the ones left out of a line.
GRAVEST = ("holdout-disagrees", "no-signal", "suspect-leak")
# In the app, these take the place of advice that names a flag.
KEY_ADVICE = {
    code: advice
    for codes, advice in {
        "identifier constant repeated-column": "To use such a column anyway, press x on it.",
        "target-copy derived-target": "To use such a column anyway, press x on it.",
        "suspect-leak": "If it is known only after the target, press x on the column to exclude it.",
        "possible-groups": "If new rows will bring new values, press c on the column and choose group.",
        "possible-time": "If the model is to predict later rows, press c on the column and choose time.",
        "missing-marker": "If they are real, press c on the column and choose number.",
        "serial-dates": "If they are amounts, press c on the column and choose number.",
        "footnote-marks": "If the marks matter, press c on the column and choose category.",
        "guessed-encoding": "If those words look wrong, press c on the file and set its Encoding.",
        "unread-cells limit-values": "To add a marker for missing values, press c on the file.",
        "rows-left-out": "To read the file in another way, press c on it.",
        "repeated-subjects copied-rows": "The settings Group column and Splits change this.",
        "time-order missing-time": "The settings Time column and Splits change this.",
        "regular-steps": "The setting Horizon forecasts from the recent past, which these models cannot see.",
        "forecast": "The settings Horizon, Series and Known in advance change this.",
        "summed-log": "The settings Time step, Combine rows by and Series change this.",
        "absent-rows": "The setting Absent rows changes this.",
        "outdated-splits": "Changing the setting Group column or Time column cuts new splits.",
        "fewer-folds": "More folds need more data. To use fewer, change the setting Folds.",
        "imbalanced metric-changed": "Press m on the Models or Results screen to rank by another metric.",
        "joined": "To change the link, press J on the Columns screen.",
        "wide-table": "The setting Preprocessing can select fewer columns, as select:20 does.",
        "test-overlap": "Remove those rows, or use the setting Holdout share instead.",
        "where-target": "Clear the row filter in the palette (Ctrl+P) to score on every row.",
        "no-lightgbm": "Switch LightGBM off on the Models screen to end this warning.",
        "holdout-disagrees": "The winner's details (Enter) show its worst rows, and its score by group.",
    }.items()
    for code in codes.split()
}


def gravest_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.code not in GRAVEST)


def warning_lines(findings: Sequence[Finding], most: int = 1) -> list[Block]:
    return headline_lines([finding.headline for finding in gravest_first(findings)], most)


def headline_lines(headlines: Sequence[str], most: int) -> list[Block]:
    """A line for each of the first warnings, of which the last names the key that explains them."""
    shown, more = headlines[:most], max(len(headlines) - most, 0)
    hints = [""] * (len(shown) - 1) + [f"f for {more} more" if more else "f explains"]
    rows = [[Span(line, WARNING), Span(hint, MUTED)] for line, hint in zip(shown, hints, strict=False)]
    return [Table([Column(clip_to=10, grows=True), Column(right=True)], rows)] if shown else []


def data_warnings(findings: Sequence[Finding], in_app: bool = False) -> list[Block]:
    """Each with what was seen, what was done and how to change that."""
    blocks: list[Block] = []
    for finding in gravest_first(findings):
        if in_app:
            undo = KEY_ADVICE.get(finding.code, finding.undo) if "--" in finding.undo else finding.undo
            code, text = "", in_labels(f"{finding.seen} {finding.done} {undo}")
        else:
            code, text = f"  [{finding.code}]", f"{finding.seen} {finding.done} {finding.undo}"
        blocks += [Words(""), Words([finding.headline, Span(code, MUTED)], WARNING), Words(text)]
    return blocks[1:] or [Words("The data checks noticed nothing unusual.", MUTED)]


def changes_counted(changes: Sequence[Change]) -> str:
    lines = sum(change.total for change in changes if not change.column)
    cells = sum(change.total for change in changes) - lines
    parts = [
        f"left out {count(lines, 'line')}" * bool(lines),
        f"changed {count(cells, 'cell')}" * bool(cells),
    ]
    return f"Reading {' and '.join(filter(None, parts)) or 'left nothing out and changed no cell'}."


def reading_changes(changes: Sequence[Change], most: int | None = None) -> list[Block]:
    rows = []
    for change in changes[:most]:
        places = ", ".join(map(str, change.rows[:ROWS_SHOWN])) + ", …" * (change.total > ROWS_SHOWN)
        where = f"{'row' if change.column else 'line'}{'s' * (change.total > 1)} {places}"
        rows.append([change.column, change.written, treatment(change), f"{change.total:,}", where])
    columns = [
        Column(t, t == "count", clip_to=10, wraps=True)
        for t in ("column", "written", "read as", "count", "where")
    ]
    rest = Words(f"`spotcheck describe --changes` lists the other {len(changes) - len(rows):,}.", MUTED)
    return [
        Words(changes_counted(changes), STRONG),
        *[Table(columns, rows)] * bool(rows),
        *[rest] * (len(changes) > len(rows)),
    ]
