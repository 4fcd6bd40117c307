"""Escaping text that a spreadsheet would run as a formula when it opens a CSV file."""

import re

import pandas as pd

from spotcheck.runtime.words import counted, examples

# `+44 7700` and `-5 to 0` also begin as formulas do, but they call no function and read no cell.
FORMULA = re.compile(
    r"=.*[^\W\d]|=.*\d\W+\d|[-+@=].*([^\W\d][\w.]*\s*\(|[|!\[]|\b[A-Z]{1,3}(\$?[0-9]+|:\$?[A-Z]{1,3})\b|\bR\d+C\d)",
    re.I | re.S,
)


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return "'" + text if FORMULA.match(text.strip()) else text


def escaping_notes(frame: pd.DataFrame) -> list[str]:
    """Return a note on the column names and cells that `escape_formula` changes, if there are any."""
    texts = [pd.Series(frame.columns), *(cells for _, cells in frame.items() if cells.dtype.kind == "O")]
    counts = [pair for cells in texts for pair in cells.value_counts(sort=False).items()]
    changed = [(text, n) for text, n in counts if n and isinstance(text, str) and FORMULA.match(text.strip())]
    if not changed:
        return []
    return [
        f"{counted(sum(count for _, count in changed), 'cell')} gained an apostrophe, since a spreadsheet "
        f"would run such text as a formula: {examples([text for text, _ in changed])}."
    ]
