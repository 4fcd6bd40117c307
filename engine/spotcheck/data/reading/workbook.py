"""Excel and OpenDocument workbooks."""

import datetime
import io
import zipfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from spotcheck.data.reading.layout import data_rows, find_layout
from spotcheck.data.reading.room import free_memory, in_words
from spotcheck.data.reading.source import BLOCK, Source
from spotcheck.data.reading.table import Row, Table, scan_rows, take_head
from spotcheck.data.values import number_text
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options

LARGEST_PREVIEWED = 40 * BLOCK  # unpacked; the library can only load a sheet whole
MEMORY_PER_BYTE = 4


def open_workbook(source: Source, options: Options, expected: Collection[str]) -> Table:
    sheets, hidden = _load(source)
    tables = [name for name, sheet in sheets.items() if sheet.height > 1 and name not in hidden]
    name = _choose(sheets, tables, options.sheet, source.name)
    sheet, skip = sheets[name], options.skip_rows or 0
    where = f"Sheet {name!r} of {source.name}"
    if not sheet.height:
        raise SpotcheckError(f"{where} is empty.")
    margin = sheet.start[1] if sheet.start else 0
    cells = sheet.to_python(skip_empty_area=False)

    def numbered() -> Iterator[tuple[int, Row]]:
        for line, row in islice(enumerate(cells, 1), skip, None):
            yield line, [cell if type(cell) is str else _text(cell) for cell in row[margin:]]

    layout = find_layout(take_head(row for _, row in numbered()), options, where, expected)

    def rows() -> Iterator[Row]:
        body = islice(numbered(), layout.start, None)
        return data_rows(body, layout, lambda line, _: SpotcheckError(f"{where} is uneven at row {line}."))

    reading = [f"sheet {name!r}" + (f", one of {len(tables)}" if len(tables) > 1 else ""), *layout.reading]
    return Table(
        layout.names,
        take_head(rows()),
        sheet.height,
        scan_rows(rows),
        reading,
        typed=True,
        laid_out=True,
        sheets=tuple(tables),
    )


def _load(source: Source) -> tuple[dict[str, CalamineSheet], set[str]]:
    _check_size(source, source.unpacked_size())
    content = io.BytesIO(source.start(-1))
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(content) as archive:
        _check_size(source, sum(member.file_size for member in archive.infolist()))
    content.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(content)
        listed = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        sheets = {}
        for sheet in listed:
            source.watch.tell(f"Opening {source.name}")
            sheets[sheet.name] = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
    except CalamineError as error:
        raise SpotcheckError(
            f"{source.name} cannot be opened as a workbook ({error}). "
            "If it is a zip archive, unpack it; if it has a password, save it without one."
        ) from error
    return sheets, {sheet.name for sheet in listed if sheet.visible != SheetVisibleEnum.Visible}


def _check_size(source: Source, size: int) -> None:
    if source.head_only and size > LARGEST_PREVIEWED:
        raise SpotcheckError(f"{source.name} is too large a workbook to preview. It can still be opened.")
    if size * MEMORY_PER_BYTE > free_memory():
        raise SpotcheckError(
            f"{source.name} needs about {in_words(size * MEMORY_PER_BYTE)} of memory to open, and "
            f"{in_words(free_memory())} is free. Save it as CSV, and read that with --sample ROWS."
        )


def _choose(sheets: dict[str, CalamineSheet], tables: list[str], chosen: str | None, file: str) -> str:
    if chosen is None:
        if not tables:
            raise SpotcheckError(f"{file} has no sheet with rows of data.")
        return max(tables, key=lambda name: sheets[name].height * sheets[name].width)
    if chosen in sheets:
        return chosen
    if chosen.isdecimal() and 1 <= int(chosen) <= len(sheets):
        return list(sheets)[int(chosen) - 1]
    raise unknown_name("sheet", chosen, sheets, file)


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, datetime.timedelta):
        return number_text(cell.total_seconds())
    return number_text(cell) if isinstance(cell, float) else str(cell)
