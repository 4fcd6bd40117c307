"""Detecting a text file's dialect: its separator, its quoting, or its fixed-width columns."""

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
CELLS_SAMPLED = 30

csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))


class BadQuotes(Exception):
    """The error for a row with malformed quotes. Its argument is the line on which the row began."""


@dataclass(frozen=True)
class Dialect:
    """The rules for splitting lines into cells."""

    separator: str
    quote: str | None = '"'
    escape: str | None = None
    padded: bool = False  # spaces stand between the separator and a quote
    cuts: tuple[int, ...] = ()  # where fixed-width columns begin

    @property
    def phrase(self) -> str:
        """The separator's name in messages, such as "commas"."""
        if self.separator == NONE:
            return "one column"
        return SEPARATORS.get(self.separator, repr(self.separator))

    def rows(self, lines: Iterable[str], first_line: int = 1) -> Iterator[tuple[int, Row]]:
        """Yield each row, after the number of the line on which it begins."""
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
            return [line]  # misaligned, so it will be rejected as ragged
        return [line[start:end].strip() for start, end in pairwise((*self.cuts, len(line)))]


def parse_separator(text: str) -> str:
    """Return the separator that a value of --sep stands for."""
    separator = BY_NAME.get(text.lower(), text)
    if len(separator) != 1 or separator in '"\r\n':
        raise SpotcheckError(f"--sep needs one character, 'tab' or 'space', not {text!r}.")
    return separator


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    """Return the dialect that splits the first lines into the most even rows and the cleanest cells."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    dialects = [_detect_quoting(lines, choice) for choice in ([separator] if separator else SEPARATORS)]
    if separator in (None, SPACES) and (cuts := _column_starts(lines)):
        dialects.append(Dialect(SPACES, cuts=cuts))
    scores = [_score(dialect, lines) for dialect in dialects]
    best = dialects[scores.index(max(scores))]
    if separator:
        return best
    header_has_space = " " in "".join(lines[:1]).strip()
    is_value = is_bare_number if header_has_space else lambda line: parse_number(line.strip())
    one_column = lines[1:] and "," not in lines[0] and all(map(is_value, lines[1:]))
    return best if max(scores)[0] and not one_column else Dialect(NONE)


def _readable_rows(dialect: Dialect, lines: list[str]) -> list[Row]:
    """Return the rows before the first malformed quote."""
    rows = []
    try:
        for _, row in dialect.rows(lines):
            rows.append(row)
    except BadQuotes:
        pass
    return rows


def _detect_quoting(lines: list[str], separator: str) -> Dialect:
    """Return the dialect with this separator whose quoting fits the lines best."""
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
    return max(choices, key=lambda dialect: len(_readable_rows(dialect, lines)))


def _column_starts(lines: list[str]) -> tuple[int, ...]:
    """Return the offsets at which fixed-width columns begin, if the same offsets are blank in every line."""
    if len(lines) < 3 or not all("  " in line for line in lines[1:3]) or any("\t" in line for line in lines):
        return ()
    occupied = {place for line in lines for place, letter in enumerate(line) if not letter.isspace()}
    starts = sorted(place for place in occupied if place - 1 not in occupied)
    ends = sorted(place + 1 for place in occupied if place + 1 not in occupied)
    cuts = set(starts[1:])
    # A stretch with no header over it is part of a longer value, unless it holds the row names.
    for at, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if lines[0][start:end].strip() or (at == 0 and all(line[start:end].strip() for line in lines[1:])):
            continue
        nearer_next = at + 1 < len(starts) and (at == 0 or starts[at + 1] - end < start - ends[at - 1])
        cuts.discard(starts[at + 1] if nearer_next else starts[at])
    return (0, *sorted(cuts)) if cuts else ()


def _is_badly_split(cell: str) -> bool:
    """Return whether a cell seems wrongly split: it has a separator, or numbers with spaces between."""
    parts = cell.split()[:CELLS_SAMPLED]
    numbers = sum(map(is_bare_number, parts))
    has_separator = bool(re.search("[\t;|,]", cell))
    return has_separator or numbers > max(1, len(parts) / 2) or (numbers > 0 and "  " in cell)


def _score(dialect: Dialect, lines: list[str]) -> tuple[float, float]:
    """Score a dialect by the evenness of its rows, and then by its share of clean cells."""
    rows = _readable_rows(dialect, lines)
    if len(rows) < 2:  # an open quote near the top must not hide the separator
        rows = _readable_rows(replace(dialect, quote=None), lines) if len(lines) > 1 else rows
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, 0
    width, count = widths.most_common(1)[0]
    if widths.total() < len(rows) / 2 and len(rows[0]) == 1 and len(rows[-1]) != width:
        return 0, 0
    cells = [cell.strip() for row in rows[-CELLS_SAMPLED:] for cell in row[:CELLS_SAMPLED]]
    numbers = [is_bare_number(cell) for cell in cells]
    clean = sum(number or not _is_badly_split(cell) for cell, number in zip(cells, numbers, strict=True))
    even = count / max(len(rows), 1) * min(1, 4 * len(rows) / len(lines))
    if dialect.separator == SPACES:
        # Spaces occur inside all kinds of cells, so they need more proof.
        proof = sum(numbers) >= len(cells) / min(width, CELLS_SAMPLED) / 2 or even == 1
        if not (proof and clean >= 0.9 * len(cells) and even > 0.5):
            even = 0.0
        if dialect.cuts:
            clean -= len(cells) and even > 0.5
        clean -= bool(dialect.cuts) * len(cells)
    return even, clean / len(cells)
