"""What a workbook's own XML says that the library does not tell, or not before it has filled the memory."""

import re
from collections import Counter
from xml.etree import ElementTree
from zipfile import ZipFile

Area = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first and last cell, from 0

FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})([0-9]{1,7})"[^>]*(?<!/)>')
DIMENSION = re.compile(rb'dimension ref="[A-Z]+[0-9]+:([A-Z]{1,3})([0-9]{1,7})"')
UNSAVED_FORMULA = re.compile(
    rb'<c r="([A-Z]+[0-9]+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
# The library holds every cell of the rectangle around the filled ones.
MAX_AREA_IF_SPARSE, MIN_SHARE_FILLED = 1_000_000, 0.02


def sheet_members(archive: ZipFile) -> dict[str, str]:
    """The member that holds each sheet of an .xlsx file; nothing for another format."""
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
    """Where a sheet is nearly all empty: the cell that stretches it most, and how many cells are filled."""
    declared = DIMENSION.search(xml[:4096])
    if declared and _column(declared[1]) * int(declared[2]) <= len(xml):
        return None
    cells = [(int(row), _column(letters), letters) for letters, row in FILLED_CELL.findall(xml)]
    if not cells:
        return None
    rows, columns = Counter(cell[0] for cell in cells), Counter(cell[1] for cell in cells)
    if not is_sparse((max(rows) - min(rows) + 1) * (max(columns) - min(columns) + 1), len(cells)):
        return None
    row, _, letters = max(cells, key=lambda cell: cell[0] / len(rows) + cell[1] / len(columns))
    return f"{letters.decode()}{row}", len(cells)


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def unsaved_formula(xml: bytes) -> str | None:
    found = UNSAVED_FORMULA.search(xml) if b"<f" in xml else None
    return found[1].decode() if found else None


def opendocument_merges(archive: ZipFile, name: str) -> list[Area]:
    content = archive.read("content.xml")
    if b"-spanned" not in content:
        return []

    def count(element: ElementTree.Element, what: str) -> int:
        return next((int(value) for key, value in element.items() if key.endswith(f"}}number-{what}")), 1)

    tables = ElementTree.fromstring(content).iterfind(".//{*}table")
    table = next(
        t for t in tables if any(key.endswith("}name") and value == name for key, value in t.items())
    )
    merges, top = [], 0
    for row in table.iterfind(".//{*}table-row"):
        left = 0
        for cell in row:
            if (size := (count(cell, "rows-spanned"), count(cell, "columns-spanned"))) != (1, 1):
                merges.append(((top, left), (top + size[0] - 1, left + size[1] - 1)))
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")
    return merges
