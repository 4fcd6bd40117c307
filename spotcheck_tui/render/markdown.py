"""Blocks as Markdown. Users' text is escaped, or sits in a fence that it cannot close."""

import re
from collections.abc import Iterator, Sequence

from spotcheck_tui.render.blocks import (
    Bar,
    Beside,
    Block,
    Boxplots,
    Bullets,
    Chart,
    Code,
    Facts,
    Heading,
    Heatmap,
    Table,
    Words,
    number_table,
    text_of,
)
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.terminal.page import page_lines
from spotcheck_tui.render.text import plain, plain_lines

WIDTH = 80
# An underscore inside a word is no emphasis. The last three would start a link or a list.
MARKUP = re.compile(r"[\\`*\[\]#|~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")
ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def as_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(part for block in blocks for part in _parts(block)) + "\n"


def escaped(text: str) -> str:
    return MARKUP.sub(lambda found: "\\" + found[0], plain(text).strip()).translate(ENTITIES)


def _parts(block: Block) -> Iterator[str]:
    match block:
        case Words() if text_of(block.text):
            emphasis = "" if not block.style else "*" if block.style == MUTED else "**"
            yield emphasis + escaped(text_of(block.text)) + emphasis
        case Bullets() if block.items:
            yield "\n".join(f"- {escaped(text_of(item))}" for item in block.items)
        case Heading():
            yield f"{'#' * block.level} {escaped(block.text)}"
        case Code():
            yield _fenced(plain_lines(block.text))
        case Facts():
            yield "\n".join(f"- **{escaped(name)}**: {escaped(text_of(text))}" for name, text in block.pairs)
        case Table() if block.rows and not block.is_private:
            yield _table(block)
        case Heatmap():
            margin = block.margin or [[]] * (len(block.rows) + 1)
            lines = zip(block.rows, block.cells, margin[1:], strict=True)
            rows = [[label, *cells, *rest] for label, cells, rest in lines]
            yield _table(number_table([block.corner, *block.columns, *margin[0]], rows))
        case Chart() | Boxplots():
            yield _fenced("\n".join(line.plain for line in page_lines([block], WIDTH)))
        case Beside():
            yield from (part for group in block.groups for inner in group for part in _parts(inner))


def _table(table: Table) -> str:
    rows = [[*row, *[""] * (len(table.columns) - len(row))] for row in table.rows]
    shown = [at for at, cell in enumerate(rows[0]) if not isinstance(cell, Bar)]
    lines = [
        [escaped(table.columns[at].title) for at in shown],
        ["---:" if table.columns[at].right else "---" for at in shown],
        *([escaped(text_of(row[at])) for at in shown] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _fenced(body: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}"
