"""The reader for Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from spotcheck.data.reading.encodings import find_encoding
from spotcheck.data.reading.source import SourceFile
from spotcheck.data.reading.table import NumberText, OpenedTable, Row, TrainingColumns, scan_rows, take_head
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.parsing.dates import ISO
from spotcheck.runtime.parsing.numbers import PLAIN
from spotcheck.runtime.words import counted

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
VALUE = re.compile(rf"""\s*+({QUOTED}|[^,'"][^,]*+|)\s*+(,|$)""")
SPARSE_VALUE = re.compile(rf"""\s*+([0-9]{{1,9}})\s++({QUOTED}|[^,'"][^,]*+)\s*+(,|$)""")
ATTRIBUTE = re.compile(rf"@attribute\s++({QUOTED}|[^\s{{]++)\s*+(.+)", re.I)
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# Java's patterns for the parts of a date, the longest of each letter first.
DATE_PARTS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "m": "%M",
    "ss": "%S",
    "s": "%S",
    "SSS": "%f",
    "EEEE": "%A",
    "EEE": "%a",
    "DDD": "%j",
    "a": "%p",
    "Z": "%z",
    "XXX": "%z",
    "X": "%z",
    "z": "%Z",
}


@dataclass(frozen=True)
class Attribute:
    """A column, as an @attribute line declares it."""

    name: str
    is_number: bool = False
    levels: tuple[str, ...] = ()
    date_format: str = ""
    default: str = ""  # the value that a sparse row leaves out


def open_arff(source: SourceFile, options: Options, expected: TrainingColumns) -> OpenedTable:
    encoding = find_encoding(source, options)
    attributes: list[Attribute] = []

    def rows() -> Iterator[Row]:
        attributes.clear()
        in_data = False
        with source.text(encoding) as text:
            for line, content in islice(enumerate(map(str.strip, text), 1), options.skip_rows, None):
                try:
                    if not content or content.startswith("%") or content.lower().startswith("@relation"):
                        continue
                    if in_data:
                        yield _parse_row(content, attributes)
                    elif not (in_data := content.lower().startswith("@data") and bool(attributes)):
                        attributes.append(_parse_attribute(content))
                except ValueError as error:
                    raise SpotcheckError(
                        f"Line {line:,} of {source.name} is not valid ARFF: {error}. "
                        "Correct that line; if the file was cut short, copy it again."
                    ) from None

    head = take_head(rows())
    dates = {at: attribute.date_format for at, attribute in enumerate(attributes) if attribute.date_format}
    row_bytes = sum(len(cell) + 1 for row in head for cell in row if cell != "0") / max(len(head), 1)
    return OpenedTable(
        [attribute.name for attribute in attributes],
        head,
        round(source.unpacked_size() / max(row_bytes, 1)),
        scan_rows(rows),
        ["ARFF"],
        typed=True,
        encoding=encoding,
        declared_text={at for at, attribute in enumerate(attributes) if attribute.levels},
        declared_dates=dates,
    )


def _parse_attribute(line: str) -> Attribute:
    if not (found := ATTRIBUTE.fullmatch(line)):
        raise ValueError("it should declare an @attribute")
    name, kind = _unquote(found[1]), found[2]
    if kind.startswith("{") and "}" in kind:
        levels = tuple(_split_values(kind[1 : kind.rindex("}")]))
        return Attribute(name, levels=levels, default=levels[0])
    word, *rest = kind.split(maxsplit=1)
    if word.lower() == "date":
        return Attribute(name, date_format=_strptime_format(_unquote(rest[0])) if rest else ISO)
    if word.lower() not in ("numeric", "real", "integer", "string"):
        raise ValueError(f"attributes of the type {word!r} cannot be read")
    return Attribute(name) if word.lower() == "string" else Attribute(name, is_number=True, default="0")


def _strptime_format(java: str) -> str:
    """Translate a Java date pattern to a strptime format."""
    pieces = [found[0] for found in re.finditer(r"'[^']*'|([A-Za-z])\1*|.", java)]
    parts = [DATE_PARTS[piece] for piece in pieces if piece in DATE_PARTS]
    if len(set(parts)) < max(1, sum(piece.isalpha() for piece in pieces)):
        raise ValueError(f"the date format {java!r} is not understood")
    return "".join(DATE_PARTS.get(piece) or piece.strip("'").replace("%", "%%") for piece in pieces)


def _parse_row(line: str, attributes: list[Attribute]) -> Row:
    if line.startswith("{") and line.endswith("}"):
        values = [attribute.default for attribute in attributes]
        for found in _matches(SPARSE_VALUE, line[1:-1]) if line[1:-1].strip() else ():
            if int(found[1]) >= len(values):
                raise ValueError(f"there is no attribute {found[1]}")
            values[int(found[1])] = _unquote(found[2])
    elif len(values := _split_values(line)) != len(attributes):
        declared = counted(len(attributes), "attribute")
        raise ValueError(f"it has {counted(len(values), 'value')} for {declared}")
    for at, (value, attribute) in enumerate(zip(values, attributes, strict=True)):
        if attribute.is_number and PLAIN["."].fullmatch(value):
            values[at] = NumberText(value)
        elif attribute.levels and value not in attribute.levels and value not in ("", "?"):
            raise ValueError(f"{value!r} is not one of the values that {attribute.name!r} declares")
    return values


def _split_values(text: str) -> list[str]:
    return [_unquote(found[1]) for found in _matches(VALUE, text)]


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Yield the matches of consecutive comma-separated values, which must cover the whole text."""
    position = 0
    while found := pattern.match(text, position):
        yield found
        if not found.groups()[-1]:
            return
        position = found.end()
    raise ValueError("a quote is not closed, or a comma is missing")


def _unquote(value: str) -> str:
    value = value.strip()
    if not value.startswith(("'", '"')):
        return value
    return re.sub(r"\\(.)", lambda found: ESCAPES.get(found[1], found[1]), value[1:-1])
