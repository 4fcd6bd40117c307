"""Blocks as one HTML file, with no script and nothing to fetch."""

import html
from collections.abc import Sequence

from spotcheck_tui.render.blocks import (
    Bar,
    Beside,
    Block,
    Boxplots,
    Cell,
    Chart,
    Code,
    Facts,
    Heading,
    Heatmap,
    Histogram,
    Table,
    Words,
    spans,
    text_of,
)
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.svg import box_figure, chart_figure, escaped
from spotcheck_tui.render.text import plain_lines

MAX_UNWRAPPED = 45
RGB = ("23,131,168", "216,72,47")  # of positive and of negative shades
POLICY = "default-src 'none'; style-src 'unsafe-inline'"
STYLE = """
:root { color-scheme: light dark; --soft: #8883; --muted: #737a82; --accent: #1783a8 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: anywhere }
h1 { margin-bottom: 0 } h2 { margin-top: 2.2rem; border-bottom: 1px solid var(--soft) }
h3 { margin: 1.8rem 0 0; color: var(--accent) } p { margin: .5rem 0 }
nav a { margin-right: 1rem; display: inline-block }
a { color: var(--accent) } .bold { font-weight: 600 } .dim { color: var(--muted) }
.yellow { font-weight: 600; color: #b9770e }
.scroll { overflow-x: auto; margin: .7rem 0; max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .15rem .7rem; text-align: right; border-bottom: 1px solid var(--soft); white-space: nowrap }
.words { text-align: left } .long { white-space: normal }
.bar { width: 12rem; min-width: 12rem } .bar div { height: .7rem; background: var(--accent) }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1.2rem } dt { font-weight: 600 }
dd { margin: 0 }
.beside { display: flex; flex-wrap: wrap; gap: 0 2rem; align-items: flex-start }
.beside > div { max-width: 100% }
pre { padding: .8rem; background: var(--soft); border-radius: 4px; white-space: pre-wrap }
figure { margin: .7rem 0; break-inside: avoid } svg { max-width: 100%; overflow: visible }
svg text { font-size: 12px; fill: CanvasText } .rule { stroke: var(--soft) }
polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round }
circle { fill: currentColor } .points circle { opacity: .45 }
.faint, .guide { color: var(--muted) } .faint polyline { stroke-width: 1; opacity: .45 }
.guide polyline { stroke-width: 1; stroke-dasharray: 4 4 }
.box { stroke: currentColor; fill: currentColor; fill-opacity: .25 }
figcaption { font-size: 13px; max-width: 440px } figcaption span { margin-right: 1rem; white-space: nowrap }
figcaption i { display: inline-block; width: 1.2rem; margin: 0 .3rem .25rem 0; border-top: 2px solid }
figcaption i.guide { border-top: 1px dashed } figcaption i.faint { border-top-width: 1px }
.c0 { color: #1783a8 } .c1 { color: #e08a00 } .c2 { color: #b0489c } .c3 { color: #2e9e5b }
.c4 { color: #d8482f } .c5 { color: #5b63d6 } .c6 { color: #8a6d3b } .c7 { color: #7f8c00 }
"""


def as_html(blocks: Sequence[Block]) -> str:
    """The first block is the page's heading."""
    headings = {at: block for at, block in enumerate(blocks) if isinstance(block, Heading)}
    links = " ".join(f'<a href="#s{at}">{escaped(h.text)}</a>' for at, h in headings.items() if h.level == 2)
    first, *rest = (_block(block, f' id="s{at}"') for at, block in enumerate(blocks))
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        f"<title>{escaped(headings[0].text)}</title>\n<style>{STYLE}</style>",
        f"{first}\n<nav>{links}</nav>",
        *filter(None, rest),
        "</html>\n",
    ]
    return "\n".join(lines)


def _block(block: Block, anchor: str = "") -> str:
    match block:
        case Words() if text_of(block.text):
            return f'<p class="{block.style}">{escaped(text_of(block.text))}</p>'
        case Heading():
            return f"<h{block.level}{anchor}>{escaped(block.text)}</h{block.level}>"
        case Code():
            return f"<pre>{html.escape(plain_lines(block.text))}</pre>"
        case Facts():
            pairs = (
                f"<dt>{escaped(name)}</dt><dd>{escaped(text_of(text))}</dd>" for name, text in block.pairs
            )
            return f"<dl>{''.join(pairs)}</dl>"
        case Table() if block.rows and not block.is_private:
            return _table(block)
        case Heatmap():
            return _heatmap(block)
        case Chart():
            return chart_figure(block)
        case Boxplots():
            return box_figure(block)
        case Beside():
            groups = (f"<div>{''.join(map(_block, group))}</div>" for group in block.groups)
            return f'<div class="beside">{"".join(groups)}</div>'
    return ""


def _table(table: Table) -> str:
    header = [[column.title for column in table.columns]] * table.has_header
    return _rows(
        [
            [
                _cell("td" if at >= len(header) else "th", cell, column.right)
                for cell, column in zip(row, table.columns, strict=False)
                if column.need != "spare"
            ]
            for at, row in enumerate([*header, *table.rows])
        ]
    )


def _heatmap(heatmap: Heatmap) -> str:
    margin = heatmap.margin or [[]] * (len(heatmap.rows) + 1)
    rows = [
        [_cell("th", heatmap.corner, False), *(_cell("th", text) for text in (*heatmap.columns, *margin[0]))]
    ]
    for label, cells, shades, rest in zip(
        heatmap.rows, heatmap.cells, heatmap.shades, margin[1:], strict=True
    ):
        shaded = [
            f'<td style="background:rgba({RGB[shade < 0]},{0.6 * abs(shade):.2f})">{escaped(cell)}</td>'
            for cell, shade in zip(cells, shades, strict=True)
        ]
        rows.append([_cell("th", label, False), *shaded, *(_cell("td", text) for text in rest)])
    return _rows(rows)


def _cell(tag: str, cell: Cell, right: bool = True) -> str:
    if isinstance(cell, Bar):
        style = f"margin-left:{cell.start:.1%};width:{cell.end - cell.start:.1%}"
        return f'<td class="bar"><div style="{style}"></div></td>'
    kind = "" if right else ' class="words long"' if len(text_of(cell)) > MAX_UNWRAPPED else ' class="words"'
    parts = [] if isinstance(cell, Histogram) else spans(cell)
    text = "".join(
        f'<span class="dim">{escaped(p.text)}</span>' if p.style == MUTED else escaped(p.text) for p in parts
    )
    return f"<{tag}{kind}>{text}</{tag}>"


def _rows(rows: Sequence[Sequence[str]]) -> str:
    body = "\n".join(f"<tr>{''.join(row)}</tr>" for row in rows if row)
    return f'<div class="scroll"><table>\n{body}\n</table></div>'
