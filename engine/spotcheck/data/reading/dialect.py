"""How the lines of a text file divide into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from spotcheck.data.reading.profile import is_bare_number
from spotcheck.data.reading.table import Row
from spotcheck.errors import SpotcheckError
from spotcheck.runtime.parsing.numbers import parse_number

SPACES, NONE = " ", "\x1f"
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", SPACES: "aligned columns"}
BY_NAME = {"tab": "\t", "\\t": "\t", "space": SPACES, "comma": ",", "semicolon": ";", "pipe": "|"}
CELLS_JUDGED = 30

csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))


class BadQuotes(Exception):
    """Its argument is the line on which the row began."""


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None = '"'
    escape: str | None = None
    padded: bool = False  # spaces stand between the separator and a quote
    cuts: tuple[int, ...] = ()  # where fixed-width columns begin

    @property
    def phrase(self) -> str:
        return (
            "one column" if self.separator == NONE else SEPARATORS.get(self.separator, repr(self.separator))
        )

    def rows(self, lines: Iterable[str], first_line: int = 1) -> Iterator[tuple[int, Row]]:
        """Each row, with the number of the line on which it begins."""
        if self.cuts:
            yield from enumerate(map(self._cut, lines), first_line)
            return
        if self.separator == SPACES:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        elif self.padded:
            closing = re.compile(f'" +(?={re.escape(self.separator)}|$)')
            lines = (closing.sub('"', line) for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=self.padded or self.separator == SPACES,
            strict=True,
        )
        line = first_line
        try:
            for row in reader:
                yield line, row
                line = first_line + reader.line_num
        except csv.Error as error:
            raise BadQuotes(line) from error

    def _cut(self, line: str) -> Row:
        line = line.rstrip()
        if len(line) <= self.cuts[-1] or any(line[cut - 1] != " " for cut in self.cuts[1:]):
            return [line]  # out of line, so it will be refused
        return [line[start:end].strip() for start, end in pairwise((*self.cuts, len(line)))]


def parse_separator(typed: str) -> str:
    separator = BY_NAME.get(typed.lower(), typed)
    if len(separator) != 1 or separator in '"\r\n':
        raise SpotcheckError(f"--sep needs one character, 'tab' or 'space', not {typed!r}.")
    return separator


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    """The dialect that gives the first lines the most even and the cleanest cells."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    dialects = [_quoting(lines, choice) for choice in ([separator] if separator else SEPARATORS)]
    if separator in (None, SPACES) and (cuts := _gutters(lines)):
        dialects.append(Dialect(SPACES, cuts=cuts))
    merits = [_merit(dialect, lines) for dialect in dialects]
    best = dialects[merits.index(max(merits))]
    if separator:
        return best
    is_value = (
        is_bare_number if " " in "".join(lines[:1]).strip() else lambda line: parse_number(line.strip())
    )
    one_column = lines[1:] and "," not in lines[0] and all(map(is_value, lines[1:]))
    return best if max(merits)[0] and not one_column else Dialect(NONE)


def _readable(dialect: Dialect, lines: list[str]) -> list[Row]:
    rows = []
    try:
        for _, row in dialect.rows(lines):
            rows.append(row)
    except BadQuotes:
        pass
    return rows


def _quoting(lines: list[str], separator: str) -> Dialect:
    text, mark = "".join(lines), re.escape(separator)
    if '"' not in text:
        single = re.compile(f"(^|{mark})'[^']*'({mark}|$)")
        quoted = "'" in text and sum(bool(single.search(line)) for line in lines) > len(lines) / 2
        return Dialect(separator, "'" if quoted and separator != "'" else '"')
    padding = f'{mark} +"(?!")[^"]*" *({mark}|$)|" +{mark} *"[^"{mark}]'
    usual = Dialect(separator, padded=separator != SPACES and bool(re.search(padding, text, re.M)))
    choices = [usual]
    if '\\"' in text and separator != "\\":
        choices.append(replace(usual, escape="\\"))
    if separator == "\t" and len({line.count("\t") for line in lines}) == 1:
        choices.append(Dialect(separator, None))
    return max(choices, key=lambda dialect: len(_readable(dialect, lines)))


def _gutters(lines: list[str]) -> tuple[int, ...]:
    """Where columns begin, if the same places are blank in every line."""
    if len(lines) < 3 or not all("  " in line for line in lines[1:3]) or any("\t" in line for line in lines):
        return ()
    inked = {place for line in lines for place, letter in enumerate(line) if not letter.isspace()}
    starts = sorted(place for place in inked if place - 1 not in inked)
    ends = sorted(place + 1 for place in inked if place + 1 not in inked)
    cuts = set(starts[1:])
    # A stretch with nothing over it is one word of a longer value, unless it names every row.
    for at, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if lines[0][start:end].strip() or (at == 0 and all(line[start:end].strip() for line in lines[1:])):
            continue
        nearer_next = at + 1 < len(starts) and (at == 0 or starts[at + 1] - end < start - ends[at - 1])
        cuts.discard(starts[at + nearer_next])
    return (0, *sorted(cuts)) if cuts else ()


def _holds_cells(cell: str) -> bool:
    """Another separator, or numbers with spaces between them, suggests a wrong split."""
    parts = cell.split()[:CELLS_JUDGED]
    numbers = sum(map(is_bare_number, parts))
    return (
        bool(re.search("[\t;|,]", cell)) or numbers > max(1, len(parts) / 2) or (numbers > 0 and "  " in cell)
    )


def _merit(dialect: Dialect, lines: list[str]) -> tuple[float, float]:
    rows = _readable(dialect, lines)
    if len(rows) < 2:  # an open quote near the top must not hide the separator
        rows = _readable(replace(dialect, quote=None), lines) if len(lines) > 1 else rows
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, 0
    width, count = widths.most_common(1)[0]
    if widths.total() < len(rows) / 2 and len(rows[0]) == 1 and len(rows[-1]) != width:
        return 0, 0
    cells = [cell.strip() for row in rows[-CELLS_JUDGED:] for cell in row[:CELLS_JUDGED]]
    numbers = [is_bare_number(cell) for cell in cells]
    clean = sum(number or not _holds_cells(cell) for cell, number in zip(cells, numbers, strict=True))
    even = count / max(len(rows), 1) * min(1, 4 * len(rows) / len(lines))
    if dialect.separator == SPACES:
        # Spaces occur inside all kinds of cells, so they need more proof.
        proof = sum(numbers) >= len(cells) / min(width, CELLS_JUDGED) / 2 or even == 1
        even *= proof and clean >= 0.9 * len(cells) and even > 0.5
        clean -= bool(dialect.cuts) * len(cells)
    return even, clean / len(cells)
