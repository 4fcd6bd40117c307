"""A report as Markdown. Users' text is escaped, or sits in a fence that it cannot close."""

import re
from collections.abc import Iterator, Sequence

from spotcheck_tui.render.block_page import page_lines
from spotcheck_tui.render.blocks import Beside, Block, Chart, Facts, Grid, Matrix, Scores, Words
from spotcheck_tui.render.boxplots import render_boxplots
from spotcheck_tui.render.report import Report
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import plain

WIDTH, HEIGHT = 80, 18
# An underscore inside a word is no emphasis. The last three would start a link or a list.
MARKUP = re.compile(r"[\\`*\[\]#|~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")
ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def as_markdown(report: Report) -> str:
    parts = [f"# {escaped(report.title)}", escaped(report.facts)]
    for section in report.sections:
        parts.append(f"{'#' * section.level} {escaped(section.title)}")
        if section.code:
            parts.append(_fenced([plain(section.code)], "sh"))
        if section.boxes:
            parts.append(_fenced(render_boxplots(section.boxes, section.title, WIDTH).plain.split("\n")))
        parts += [part for block in section.blocks for part in _parts(block)]
    return "\n\n".join(parts) + "\n"


def escaped(text: str) -> str:
    return MARKUP.sub(lambda found: "\\" + found[0], plain(text).strip()).translate(ENTITIES)


def _parts(block: Block) -> Iterator[str]:
    match block:
        case Words():
            emphasis = "" if not block.style else "*" if block.style == MUTED else "**"
            yield emphasis + escaped(block.text) + emphasis
        case Facts():
            yield "\n".join(
                f"- {f'**{name}**: ' if name else ''}{escaped(text)}" for name, text in block.pairs
            )
        case Scores():
            yield _table(Grid(["metric", "score"], block.pairs))
        case Grid():
            yield _table(block)
        case Matrix():
            margin = block.margin or [[]] * (len(block.labels) + 1)
            lines = zip(block.labels, block.cells, margin[1:], strict=True)
            rows = [[label, *cells, *rest] for label, cells, rest in lines]
            yield _table(Grid([block.corner, *block.labels, *margin[0]], rows))
        case Chart():
            yield _fenced([line.plain for line in page_lines([block], WIDTH, HEIGHT)])
        case Beside():
            for inner in (block.chart, *block.others):
                yield from _parts(inner)


def _table(grid: Grid) -> str:
    rule = ["---" if place < grid.words else "---:" for place in range(len(grid.header))]
    rows = [map(escaped, grid.header), rule, *(map(escaped, row) for row in grid.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _fenced(lines: Sequence[str], language: str = "text") -> str:
    body = "\n".join(line.rstrip() for line in lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"
