"""Blocks as one HTML file, with no script and nothing to fetch."""

import html
from collections.abc import Sequence

from spotcheck_tui.render.blocks import (
    Bar,
    Beside,
    Block,
    Boxplots,
    Bullets,
    Cell,
    Chart,
    Code,
    Facts,
    Heading,
    Heatmap,
    Histogram,
    Inline,
    Table,
    Words,
    spans,
    text_of,
)
from spotcheck_tui.render.styles import LEAD
from spotcheck_tui.render.svg import box_figure, chart_figure, escaped
from spotcheck_tui.render.text import plain_lines

MAX_UNWRAPPED, MAX_ROWS_KEPT_TOGETHER = 45, 20
RGB = ("23,131,168", "216,72,47")  # of positive and of negative shades
POLICY = "default-src 'none'; style-src 'unsafe-inline'"
PAGE_STYLE = """
:root { color-scheme: light dark; --soft: #8883; --muted: #6f767e; --accent: #1783a8; --text: CanvasText }
body { font: 16px/1.55 system-ui, sans-serif; max-width: 58rem; margin: 2.5rem auto; padding: 0 1rem;
  overflow-wrap: anywhere; print-color-adjust: exact; -webkit-print-color-adjust: exact }
"""
# These colours suit a light and a dark notebook alike.
FRAGMENT_STYLE = """
& { --soft: #8883; --muted: #80878f; --accent: #1f93bb; --text: var(--jp-content-font-color1, #80878f) }
table { margin: 0 } tbody tr { background: none } .bar { width: 7rem }
.beside { display: flex; flex-wrap: wrap } .beside > div { display: block; max-width: 40rem }
"""
STYLE = """
h1 { margin-bottom: 0; line-height: 1.2 } h2 { margin: 2.4rem 0 .7rem; border-bottom: 1px solid var(--soft) }
h3, h4 { margin: 1.8rem 0 0; color: var(--accent) } p, ul { margin: .5rem 0 } li { margin: .25rem 0 }
nav { font-size: 14px } nav a { margin-right: 1rem; display: inline-block }
a { color: var(--accent) } .bold { font-weight: 600 } .dim { color: var(--muted) } p.dim { font-size: 14px }
.yellow { font-weight: 600; color: #a86a00 }
.lead { font-size: 1.25em; padding: .7rem 1rem; border-left: 4px solid var(--accent); background: #1783a814 }
.scroll { overflow-x: auto; margin: .8rem 0; max-width: 100% }
table { border-collapse: collapse; font-size: 15px; font-variant-numeric: tabular-nums;
  overflow-wrap: normal }
th, td { padding: .15rem .7rem; text-align: right; border-bottom: 1px solid var(--soft); white-space: nowrap }
.words { text-align: left } .long { white-space: normal }
.bar { width: 14rem; min-width: 5rem } .bar svg { display: block; width: 100%; height: .7rem }
rect { fill: var(--accent) } rect.magenta { fill: #b0489c }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1.2rem } dt { font-weight: 600 }
dd { margin: 0 }
.beside { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(19rem, 100%), 1fr));
  gap: .8rem 2rem; margin-top: 1rem }
.beside > div { min-width: 0; display: grid; grid-row: span 3; grid-template-rows: subgrid; gap: 0 }
pre { padding: .8rem; background: var(--soft); border-radius: 4px; white-space: pre-wrap; font-size: 14px }
figure { margin: .7rem 0 } svg { max-width: 100%; overflow: visible }
svg text { font-size: 13px; fill: var(--text) } .rule { stroke: var(--soft) }
polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round }
circle { fill: currentColor } .points circle { opacity: .45 }
.faint, .guide, .rug { color: var(--muted) } .faint polyline { stroke-width: 1; opacity: .45 }
.guide polyline { stroke-width: 1; stroke-dasharray: 4 4 }
polygon { fill: var(--accent); opacity: .18 } .rug path { stroke: currentColor }
.box { stroke: currentColor } .box rect { fill: currentColor; fill-opacity: .25 }
figcaption { font-size: 13px; max-width: 440px } figcaption span { margin-right: 1rem; display: inline-block }
figcaption i { display: inline-block; width: 1.2rem; margin: 0 .3rem .25rem 0; border-top: 2px solid }
figcaption i.guide { border-top: 1px dashed } figcaption i.faint { border-top-width: 1px }
figcaption i.band { border-top: .6rem solid #1783a830; margin-bottom: 0 }
.c0 { color: #1783a8 } .c1 { color: #e08a00 } .c2 { color: #b0489c } .c3 { color: #2e9e5b }
.c4 { color: #d8482f } .c5 { color: #5b63d6 } .c6 { color: #8a6d3b } .c7 { color: #7f8c00 }
"""
MEDIA_STYLE = """
@media screen and (prefers-color-scheme: dark) { :root { --muted: #9aa2ab; --accent: #4db3d6 } }
@page { margin: 16mm }
@media print { :root { color-scheme: light } body { font-size: 14px; max-width: none; margin: 0; padding: 0 }
  nav { display: none } .scroll { overflow: visible } table, p.dim { font-size: 12px }
  .beside { grid-template-columns: 1fr 1fr } .bar { width: 8rem }
  h2, h3, h4, p:has(+ .scroll, + figure, + ul, + pre) { break-after: avoid }
  figure, tr, li, dl, pre, .beside > div, .short { break-inside: avoid } }
"""


def as_html(blocks: Sequence[Block]) -> str:
    """The first two blocks are the page's heading and its opening words."""
    headings = {at: block for at, block in enumerate(blocks) if isinstance(block, Heading)}
    links = " ".join(f'<a href="#s{at}">{escaped(h.text)}</a>' for at, h in headings.items() if h.level == 2)
    first, second, *rest = (_block(block, f' id="s{at}"') for at, block in enumerate(blocks))
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        f"<title>{escaped(headings[0].text)}</title>\n<style>{PAGE_STYLE}{STYLE}{MEDIA_STYLE}</style>",
        f"{first}\n{second}\n<nav>{links}</nav>",
        *filter(None, rest),
        "</html>\n",
    ]
    return "\n".join(lines)


def as_html_fragment(blocks: Sequence[Block]) -> str:
    """Return blocks for another page, such as a notebook, whose own styles are left alone."""
    style = f"<style>div.spotcheck {{{STYLE}{FRAGMENT_STYLE}}}</style>"
    return f'<div class="spotcheck">{style}{"".join(map(_block, blocks))}</div>'


def _block(block: Block, anchor: str = "") -> str:
    match block:
        case Words() if text_of(block.text):
            return f'<p class="{"lead" if block.style == LEAD else block.style}">{_inline(block.text)}</p>'
        case Bullets() if block.items:
            return f"<ul>{''.join(f'<li>{_inline(item)}</li>' for item in block.items)}</ul>"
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
        place = f'x="{cell.start:.1%}" width="{cell.end - cell.start:.1%}" height="100%"'
        return f'<td class="bar"><svg aria-hidden="true"><rect class="{cell.style}" {place}/></svg></td>'
    kind = "" if right else ' class="words long"' if len(text_of(cell)) > MAX_UNWRAPPED else ' class="words"'
    return f"<{tag}{kind}>{'' if isinstance(cell, Histogram) else _inline(cell)}</{tag}>"


def _inline(inline: Inline) -> str:
    return "".join(
        f'<span class="{span.style}">{escaped(span.text)}</span>' if span.style else escaped(span.text)
        for span in spans(inline)
    )


def _rows(rows: Sequence[Sequence[str]]) -> str:
    body = "\n".join(f"<tr>{''.join(row)}</tr>" for row in rows if row)
    kind = "scroll short" if len(rows) <= MAX_ROWS_KEPT_TOGETHER else "scroll"
    return f'<div class="{kind}"><table>\n{body}\n</table></div>'
