"""The reader for Excel and OpenDocument workbooks. It takes from their XML what calamine omits."""

import datetime
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from spotcheck.data.reading.layout import data_rows, find_layout
from spotcheck.data.reading.source import BLOCK, SourceFile
from spotcheck.data.reading.table import (
    HEAD_ROWS,
    NumberText,
    OpenedTable,
    Row,
    RowLog,
    TrainingColumns,
    format_bytes,
    scan_rows,
    take_head,
)
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options
from spotcheck.runtime.parsing.numbers import number_text
from spotcheck.system.limits import free_memory

Area = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first and last cell, from 0

FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})([0-9]{1,7})"[^>]*(?<!/)>')
DIMENSION = re.compile(rb'dimension ref="[A-Z]+[0-9]+:([A-Z]{1,3})([0-9]{1,7})"')
UNSAVED_FORMULA = re.compile(
    rb'<c r="([A-Z]+[0-9]+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
# The library holds every cell of the rectangle around the filled ones.
MAX_AREA_IF_SPARSE, MIN_SHARE_FILLED = 1_000_000, 0.02
MAX_BYTES_PREVIEWED = 40 * BLOCK  # unpacked; the library can only load a sheet whole
MEMORY_PER_BYTE = 4
STRAY_ADVICE = "Delete what stands outside the table, or save the table as CSV."


def sheet_members(archive: ZipFile) -> dict[str, str]:
    """Return the archive member of each sheet of an .xlsx file, or an empty dict for another format."""
    try:
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    except (KeyError, ElementTree.ParseError):
        return {}
    members = {link.get("Id"): "xl/" + re.sub("^/?(xl/)?", "", link.get("Target", "")) for link in links}
    return {
        sheet.get("name", ""): members[value]
        for sheet in sheets
        for key, value in sheet.items()
        if key.endswith("}id") and members.get(value) in archive.namelist()
    }


def is_sparse(area: int, filled: int) -> bool:
    return area > max(MAX_AREA_IF_SPARSE, filled / MIN_SHARE_FILLED)


def stray_cell(xml: bytes) -> tuple[str, int] | None:
    """Return the outermost cell of a nearly empty sheet and its number of filled cells, or else None."""
    declared = DIMENSION.search(xml[:4096])
    if declared and _column_number(declared[1]) * int(declared[2]) <= len(xml):
        return None
    cells = [(int(row), _column_number(letters), letters) for letters, row in FILLED_CELL.findall(xml)]
    if not cells:
        return None
    rows, columns = Counter(cell[0] for cell in cells), Counter(cell[1] for cell in cells)
    if not is_sparse((max(rows) - min(rows) + 1) * (max(columns) - min(columns) + 1), len(cells)):
        return None
    row, _, letters = max(cells, key=lambda cell: cell[0] / len(rows) + cell[1] / len(columns))
    return f"{letters.decode()}{row}", len(cells)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def unsaved_formula(xml: bytes) -> str | None:
    """Return the address of the first formula that has no saved value, if there is one."""
    found = UNSAVED_FORMULA.search(xml) if b"<f" in xml else None
    return found[1].decode() if found else None


def opendocument_merges(archive: ZipFile, name: str) -> list[Area]:
    """Return the merged areas of a sheet in an OpenDocument file."""
    content = archive.read("content.xml")
    if b"-spanned" not in content:
        return []

    def count(element: ElementTree.Element, attribute: str) -> int:
        suffix = f"}}number-{attribute}"
        return next((int(value) for key, value in element.items() if key.endswith(suffix)), 1)

    def is_named(table: ElementTree.Element) -> bool:
        return any(key.endswith("}name") and value == name for key, value in table.items())

    table = next(filter(is_named, ElementTree.fromstring(content).iterfind(".//{*}table")))
    merges, top = [], 0
    for row in table.iterfind(".//{*}table-row"):
        left = 0
        for cell in row:
            if (size := (count(cell, "rows-spanned"), count(cell, "columns-spanned"))) != (1, 1):
                merges.append(((top, left), (top + size[0] - 1, left + size[1] - 1)))
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")
    return merges


@dataclass(frozen=True)
class Sheet:
    """A loaded worksheet, or the reason that it cannot be read."""

    size: int  # in cells; 0 if it has no rows of data
    is_visible: bool
    cells: CalamineSheet | None = None
    merges: tuple[Area, ...] = ()
    problem: str = ""  # why it cannot be read


def open_workbook(source: SourceFile, options: Options, expected: TrainingColumns) -> OpenedTable:
    sheets = _load_sheets(source)
    tables = [name for name, sheet in sheets.items() if sheet.size and sheet.is_visible]
    name = _choose_sheet(sheets, tables, options.sheet, source.name)
    sheet, where = sheets[name], f"Sheet {name!r} of {source.name}"
    if sheet.problem or not sheet.cells or not sheet.cells.start:
        raise SpotcheckError(f"{where} {sheet.problem or 'is empty.'}")
    (top, left), cells = sheet.cells.start, sheet.cells.to_python()
    _restore_durations(cells)
    skip, log = max(0, (options.skip_rows or 0) - top), RowLog()

    def numbered() -> Iterator[tuple[int, Row]]:
        for line, row in islice(enumerate(cells, top + 1), skip, None):
            yield line, [cell if type(cell) is str else _text(cell) for cell in row]

    def fill(row: int, column: int, lines: range, columns: range) -> Iterator[tuple[int, str, range]]:
        value = cells[row][column]
        for at in columns if value != "" else ():
            for line in lines:
                cells[line][at] = value
            yield at, _text(value), range(top + 1 + lines.start, top + 1 + lines.stop)

    # A merged cell that runs across columns above the data is a title, and must still look like one.
    areas = [
        (r - top, c - left, min(last_r - top + 1, len(cells)), min(last_c - left + 1, len(cells[0])))
        for (r, c), (last_r, last_c) in sheet.merges
        if 0 <= r - top < len(cells) and 0 <= c - left < len(cells[0])
    ]
    merged = [each for r, c, end, _ in areas for each in fill(r, c, range(r + 1, end), range(c, c + 1))]
    layout = find_layout(numbered(), options, where, expected)
    for r, c, end, right in areas:
        if r >= skip + layout.start and right - c < layout.width:
            merged += fill(r, c, range(r, end), range(c + 1, right))

    def ragged_error(line: int, row: Row) -> SpotcheckError:
        return SpotcheckError(f"{where} is uneven at row {line}.")

    def rows() -> Iterator[Row]:
        return data_rows(islice(numbered(), layout.start, None), layout, log, ragged_error)

    reading = [f"sheet {name!r}" + (f", one of {len(tables)}" if len(tables) > 1 else ""), *layout.reading]
    return OpenedTable(
        layout.names,
        take_head(rows()),
        len(cells),
        scan_rows(rows),
        reading,
        typed=True,
        has_header=layout.header is not None,
        has_free_layout=True,
        log=log,
        merged=merged,
        sheets=tuple(tables),
    )


def _load_sheets(source: SourceFile) -> dict[str, Sheet]:
    _check_size(source, source.unpacked_size())
    content = source.start(-1)
    try:
        archive = ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        if archive:
            _check_size(source, sum(member.file_size for member in archive.infolist()))
        workbook, sheets = CalamineWorkbook.from_filelike(io.BytesIO(content)), {}
        for sheet in workbook.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet:
                source.monitor.tell(f"Opening {source.name}")
                is_visible = sheet.visible == SheetVisibleEnum.Visible
                sheets[sheet.name] = _load_sheet(workbook, archive, sheet.name, is_visible)
    except (CalamineError, BadZipFile, zlib.error, ElementTree.ParseError) as error:
        raise SpotcheckError(
            f"{source.name} cannot be opened as a workbook ({error}). "
            "If it is a zip archive, unpack it; if it has a password, save it without one."
        ) from error
    return sheets


def _load_sheet(workbook: CalamineWorkbook, archive: ZipFile | None, name: str, is_visible: bool) -> Sheet:
    member = sheet_members(archive).get(name) if archive else None
    xml = archive.read(member) if archive and member else b""
    if stray := stray_cell(xml):
        problem = f"has only {stray[1]:,} filled cells, but one as far away as {stray[0]}. {STRAY_ADVICE}"
        return Sheet(stray[1], is_visible, problem=problem)
    is_opendocument = archive is not None and "content.xml" in archive.namelist()
    cells = workbook.get_sheet_by_name(name, load_merged_cells=not is_opendocument)
    size = cells.height * cells.width if cells.height > 1 else 0
    if formula := unsaved_formula(xml):
        advice = "Open it in a spreadsheet program and save it again, which stores their values."
        problem = f"has formulas with no saved values, as in {formula}. {advice}"
        return Sheet(max(size, 1), is_visible, problem=problem)
    if not xml and is_sparse(size, 0):
        filled = sum(len(row) - row.count("") for row in cells.iter_rows())
        if is_sparse(size, filled):
            shape = f"{cells.height:,} rows and {cells.width:,} columns"
            problem = f"has only {filled:,} filled cells in {shape}. {STRAY_ADVICE}"
            return Sheet(filled, is_visible, problem=problem)
    merges = opendocument_merges(archive, name) if archive and is_opendocument else cells.merged_cell_ranges
    return Sheet(size, is_visible, cells, tuple(merges))


def _check_size(source: SourceFile, size: int) -> None:
    if source.head_only and size > MAX_BYTES_PREVIEWED:
        raise SpotcheckError(f"{source.name} is too large a workbook to preview. It can still be opened.")
    if size * MEMORY_PER_BYTE > free_memory():
        raise SpotcheckError(
            f"{source.name} needs about {format_bytes(size * MEMORY_PER_BYTE)} of memory to open, and "
            f"{format_bytes(free_memory())} is free. Save it as CSV, and read that with --sample ROWS."
        )


def _choose_sheet(sheets: dict[str, Sheet], tables: list[str], chosen: str | None, file: str) -> str:
    if chosen is None:
        if not tables:
            raise SpotcheckError(f"{file} has no sheet with rows of data.")
        return max(tables, key=lambda name: sheets[name].size)
    if chosen in sheets:
        return chosen
    if chosen.isdecimal() and 1 <= int(chosen) <= len(sheets):
        return list(sheets)[int(chosen) - 1]
    raise unknown_name("sheet", chosen, sheets, file)


def _restore_durations(cells: list[list[Any]]) -> None:
    """Replace the dates in 1900 among times of day, in place: they are durations of over 24 hours."""
    timed = {at for row in cells[:HEAD_ROWS] for at, cell in enumerate(row) if type(cell) is datetime.time}
    for at in timed:
        moments = [row for row in cells if isinstance(row[at], datetime.date)]
        for row in moments if all(row[at].year == 1900 for row in moments) else ():
            since = datetime.datetime.fromisoformat(str(row[at])) - datetime.datetime(1899, 12, 31)
            leap_day = 86_400 if row[at].month > 2 else 0  # Excel counts a 29 February 1900
            minutes, seconds = divmod(since.total_seconds() + leap_day, 60)
            row[at] = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    return NumberText(number_text(cell)) if isinstance(cell, int | float) else str(cell)
