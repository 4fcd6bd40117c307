"""A report as one HTML file, with no script and nothing to fetch."""

from collections.abc import Sequence

from spotcheck_tui.render.block_tables import bar_spans
from spotcheck_tui.render.blocks import Beside, Block, Chart, Facts, Grid, Matrix, Scores, Words
from spotcheck_tui.render.report import Report, Section
from spotcheck_tui.render.report_svg import box_figure, chart_figure, escaped

POLICY = "default-src 'none'; style-src 'unsafe-inline'"
STYLE = """
:root { color-scheme: light dark; --soft: #8883; --muted: #737a82; --accent: #1783a8 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: anywhere }
h1 { margin-bottom: 0 } h2 { margin-top: 2.2rem; border-bottom: 1px solid var(--soft) }
h3 { margin: 1.8rem 0 0; color: var(--accent) } p { margin: .5rem 0 } nav a { margin-right: 1rem }
a { color: var(--accent) } .bold { font-weight: 600 } .dim { color: var(--muted) }
.yellow { font-weight: 600; color: #b9770e }
.scroll { overflow-x: auto; margin: .7rem 0; max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .15rem .7rem; text-align: right; border-bottom: 1px solid var(--soft); white-space: nowrap }
.words { text-align: left; white-space: normal }
.bar { width: 12rem; min-width: 12rem } .bar div { height: .7rem; background: var(--accent) }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1.2rem } dt { font-weight: 600 }
dd { margin: 0 } .scores { columns: 13rem; column-gap: 2.5rem; font-variant-numeric: tabular-nums }
.scores div { display: flex; justify-content: space-between }
.beside { display: flex; flex-wrap: wrap; gap: 0 2rem; align-items: flex-start }
.beside > div { max-width: 100% }
pre { padding: .8rem; background: var(--soft); border-radius: 4px; white-space: pre-wrap }
figure { margin: .7rem 0; break-inside: avoid } svg { max-width: 100%; overflow: visible }
svg text { font-size: 12px; fill: CanvasText } .rule { stroke: var(--soft) }
polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round }
circle { fill: currentColor } .cloud circle { opacity: .45 }
.faint, .guide { color: var(--muted) } .faint polyline { stroke-width: 1; opacity: .45 }
.guide polyline { stroke-width: 1; stroke-dasharray: 4 4 }
.box { stroke: currentColor; fill: currentColor; fill-opacity: .25 }
figcaption { font-size: 13px; max-width: 440px } figcaption span { margin-right: 1rem; white-space: nowrap }
figcaption i { display: inline-block; width: 1.2rem; margin: 0 .3rem .25rem 0; border-top: 2px solid }
figcaption i.guide { border-top: 1px dashed } figcaption i.faint { border-top-width: 1px }
.c0 { color: #1783a8 } .c1 { color: #e08a00 } .c2 { color: #b0489c } .c3 { color: #2e9e5b }
.c4 { color: #d8482f } .c5 { color: #5b63d6 } .c6 { color: #8a6d3b } .c7 { color: #7f8c00 }
"""


def as_html(report: Report) -> str:
    numbered = list(enumerate(report.sections))
    links = " ".join(f'<a href="#s{at}">{escaped(s.title)}</a>' for at, s in numbered if s.level == 2)
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        f"<title>{escaped(report.title)}</title>\n<style>{STYLE}</style>",
        f'<h1>{escaped(report.title)}</h1>\n<p class="dim">{escaped(report.facts)}</p>\n<nav>{links}</nav>',
        *(_section(section, at) for at, section in numbered),
        "</html>\n",
    ]
    return "\n".join(lines)


def _section(section: Section, number: int) -> str:
    parts = [f'<h{section.level} id="s{number}">{escaped(section.title)}</h{section.level}>']
    if section.code:
        parts.append(f"<pre>{escaped(section.code)}</pre>")
    if section.boxes:
        parts.append(box_figure(section.boxes, section.title))
    return "\n".join([*parts, *map(_block, section.blocks)])


def _block(block: Block) -> str:
    match block:
        case Words():
            return f'<p class="{block.style}">{escaped(block.text)}</p>'
        case Facts():
            return (
                f"<dl>{''.join(f'<dt>{escaped(n)}</dt><dd>{escaped(t)}</dd>' for n, t in block.pairs)}</dl>"
            )
        case Scores():
            pairs = (f'<div><span class="dim">{escaped(n)}</span>{escaped(v)}</div>' for n, v in block.pairs)
            return f'<div class="scores">{"".join(pairs)}</div>'
        case Grid():
            return _grid(block)
        case Matrix():
            return _matrix(block)
        case Chart():
            return chart_figure(block)
        case Beside():
            others = "".join(map(_block, block.others))
            return f'<div class="beside">{chart_figure(block.chart)}<div>{others}</div></div>'
    return ""


def _grid(grid: Grid) -> str:
    rows = [_cells("th", grid.header, grid.words), *(_cells("td", row, grid.words) for row in grid.rows)]
    if grid.bars:
        bars = [
            f'<td class="bar"><div style="margin-left:{start:.1%};width:{end - start:.1%}"></div></td>'
            for start, end in bar_spans(grid.bars)
        ]
        for row, bar in zip(rows, ["<th></th>", *bars], strict=True):
            row.insert(grid.bar_after % len(grid.header) + 1, bar)
    return _table(rows)


def _matrix(matrix: Matrix) -> str:
    margin = matrix.margin or [[]] * (len(matrix.labels) + 1)
    rows = [_cells("th", [matrix.corner, *matrix.labels, *margin[0]], 1)]
    for label, cells, shades, rest in zip(
        matrix.labels, matrix.cells, matrix.shades, margin[1:], strict=True
    ):
        shaded = [
            f'<td style="background:rgba(23,131,168,{0.6 * shade:.2f})">{escaped(cell)}</td>'
            for cell, shade in zip(cells, shades, strict=True)
        ]
        rows.append([*_cells("th", [label], 1), *shaded, *_cells("td", rest, 0)])
    return _table(rows)


def _cells(tag: str, texts: Sequence[str], words: int) -> list[str]:
    opening = (f"<{tag}>", f'<{tag} class="words">')
    return [f"{opening[place < words]}{escaped(text)}</{tag}>" for place, text in enumerate(texts)]


def _table(rows: Sequence[Sequence[str]]) -> str:
    body = "\n".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<div class="scroll"><table>\n{body}\n</table></div>'
