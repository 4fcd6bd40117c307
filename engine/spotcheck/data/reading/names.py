"""Joining and deduplicating the names of a table's columns."""

from collections import Counter
from collections.abc import Sequence

from spotcheck.data.reading.table import Row
from spotcheck.runtime.parsing.cells import tidy
from spotcheck.runtime.parsing.labels import match_names


def join_names(upper: Row, lower: Row, main: Row | None = None) -> Row:
    """Join two rows of a header where the `main` name, by default the upper, is blank or repeats.

    An upper name also stands for the blanks to its right, as a merged cell does.
    """
    lower = [name.strip() for name in lower] + [""] * len(upper)
    spanning: Row = []
    for above, below in zip(upper, lower, strict=False):
        spanning.append(above.strip() or (spanning[-1] if spanning and below else ""))
    names = [name.strip() for name in main or spanning]
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else f"{above} {below}".strip()
        for name, above, below in zip(names, spanning, lower, strict=False)
    ]


def unique_names(written: Sequence[str], expected: Sequence[str] = ()) -> list[str]:
    """Make blank and repeated names unique as pandas does, as in `Unnamed: 0` and `size.1`."""
    names = [tidy(name) or f"Unnamed: {position}" for position, name in enumerate(written)]
    taken, seen = set(names), set()
    for position, name in enumerate(names):
        copy = 0
        while names[position] in seen or (copy and names[position] in taken):
            copy += 1
            names[position] = f"{name}.{copy}"
        seen.add(names[position])
    return match_names(names, expected)
