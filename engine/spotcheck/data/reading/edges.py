"""Column names, and what stands at the edges of a table without belonging to it."""

import re
from collections.abc import Sequence

import numpy as np

from spotcheck.data.reading.gather import Cells, tidy
from spotcheck.data.reading.numbers import is_bare_number
from spotcheck.data.values import fold
from spotcheck.errors import SpotcheckError

TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|totale|totaal):?", re.I)
FEWEST_WHOLE_LABELS = 5


def unique_names(written: Sequence[str], expected: Sequence[str] = ()) -> list[str]:
    """Blank and repeated names are told apart as pandas does it: `Unnamed: 0`, `size.1`."""
    names = [tidy(name).strip() or f"Unnamed: {position}" for position, name in enumerate(written)]
    taken, seen = set(names), set()
    for position, name in enumerate(names):
        copy = 0
        while names[position] in seen or (copy and names[position] in taken):
            copy += 1
            names[position] = f"{name}.{copy}"
        seen.add(names[position])
    return respelt(names, expected)


def respelt(names: Sequence[str], expected: Sequence[str]) -> list[str]:
    """Give a name the expected spelling where the two differ only in case, spaces or underscores."""
    present, known = set(names), set(expected)
    wanting = {_bare(name): name for name in expected if name not in present}
    return [name if name in known else wanting.pop(_bare(name), name) for name in names]


def _bare(name: str) -> str:
    return re.sub("[ _]", "", fold(name))


def is_blank(cells: Cells) -> bool:
    return not any(cells.words) and (cells.numbers is None or bool(np.isnan(cells.numbers).all()))


def ends_in_totals(columns: Sequence[Cells]) -> bool:
    """The last row has one word, such as Total, that no other row has, and otherwise only numbers."""
    worded = [cells for cells in columns if cells.word(-1) and not is_bare_number(cells.word(-1))]
    if len(worded) != 1 or len(columns[0].codes) < 3 or not TOTAL.fullmatch(worded[0].word(-1)):
        return False
    return bool(worded[0].counts[worded[0].codes[-1]] == 1)


def check_last_cell(cells: Cells, file: str) -> None:
    """With no line end after it, a label that is the start of a common one was cut off."""
    last = cells.word(-1)
    if not last or is_bare_number(last) or cells.counts[cells.codes[-1]] > 1:
        return
    for word, count in zip(cells.words, cells.counts, strict=True):
        if count >= FEWEST_WHOLE_LABELS and word != last and word.startswith(last):
            raise SpotcheckError(
                f"{file} seems cut short: its last line stops at {last!r}, where others have {word!r}. "
                "Copy it again or, if it is whole, end it with a line break."
            )
