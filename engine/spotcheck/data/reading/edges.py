"""Column names, empty margins, and a last cell that was cut off."""

from collections.abc import Sequence

from spotcheck.errors import SpotcheckError
from spotcheck.runtime.cells import Cells, tidy
from spotcheck.runtime.labels import match_names
from spotcheck.runtime.numbers import parse_number

FEWEST_WHOLE_LABELS = 5


def unique_names(written: Sequence[str], expected: Sequence[str] = ()) -> list[str]:
    """Blank and repeated names are told apart as pandas does it: `Unnamed: 0`, `size.1`."""
    names = [tidy(name) or f"Unnamed: {position}" for position, name in enumerate(written)]
    taken, seen = set(names), set()
    for position, name in enumerate(names):
        copy = 0
        while names[position] in seen or (copy and names[position] in taken):
            copy += 1
            names[position] = f"{name}.{copy}"
        seen.add(names[position])
    return match_names(names, expected)


def is_bare_number(word: str) -> bool:
    number = parse_number(word.strip())
    return number is not None and number.unit in ("", "%") and not number.is_limit


def is_blank(cells: Cells) -> bool:
    return not any(cells.words) and not cells.ready_count


def check_last_cell(cells: Cells, file: str) -> None:
    """With no line end after it, a label that is the start of a common one was cut off."""
    last = cells.words[cells.codes[-1]] if cells.codes[-1] >= 0 else ""
    if not last or is_bare_number(last) or cells.counts[cells.codes[-1]] > 1:
        return
    for word, count in zip(cells.words, cells.counts, strict=True):
        if count >= FEWEST_WHOLE_LABELS and word != last and word.startswith(last):
            raise SpotcheckError(
                f"{file} seems cut short: its last line stops at {last!r}, where others have {word!r}. "
                "Copy it again or, if it is whole, end it with a line break."
            )
