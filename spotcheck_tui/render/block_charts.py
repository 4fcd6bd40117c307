"""A Chart in the terminal. Each line has a mark of its own, so none depends on colour."""

from collections.abc import Sequence

from rich.text import Text

from spotcheck_tui.render.blocks import Chart, Limits, Line
from spotcheck_tui.render.plots import Series, limits_of, xy_plot
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import clip, plain, spread

MARKS = "ox+#@%=&"
COLOURS = ("cyan", "yellow", "magenta", "green", "red", "blue", "cyan", "yellow")
LAYERS = ("guide", "faint", "cloud", "main", "points", "group")  # later ones cover earlier ones
MAX_NAME_LENGTH = 28


def chart_limits(chart: Chart) -> tuple[Limits, Limits]:
    return (
        limits_of(chart.x_limits or [x for line in chart.lines for x in line.x]),
        limits_of(chart.y_limits or [y for line in chart.lines for y in line.y]),
    )


def place_among_main(chart: Chart, line: Line) -> int:
    main = [other for other in chart.lines if other.role in ("main", "group")]
    return next((place for place, other in enumerate(main) if other is line), 0) % len(MARKS)


def chart_lines(chart: Chart, width: int, height: int) -> list[Text]:
    head = _head(chart, width)
    x_limits, y_limits = chart_limits(chart)
    # The first line matters most, so it is drawn last.
    ordered = sorted(chart.lines, key=lambda line: -LAYERS.index(line.role))[::-1]
    series = [
        Series(line.x, line.y, *_look(chart, line), joined=line.role not in ("cloud", "points", "group"))
        for line in ordered
    ]
    body = list(xy_plot(series, width, height - len(head), x_limits, y_limits).split("\n"))
    body[-2:] = _axis(chart, body[-2].plain, body[-1].plain, x_limits)
    body[0] = _titled(body[0].plain, f"↑ {plain(chart.up)}   → {plain(chart.across)}")
    return [*head, *body]


def _look(chart: Chart, line: Line) -> tuple[str, str | None]:
    if line.role == "guide":
        return line.mark or "·", "gray"
    if line.role in ("faint", "cloud"):
        return "braille", "gray" if line.role == "faint" else COLOURS[0]
    place = place_among_main(chart, line)
    return line.mark or MARKS[place], COLOURS[place]


def _head(chart: Chart, width: int) -> list[Text]:
    """The legend, on as many lines as it needs."""
    lines: list[Text] = []
    for line in chart.lines:
        if line.name:
            mark, colour = _look(chart, line)
            sample = ("⠒⠒" if mark == "braille" else mark * 2, MUTED if colour == "gray" else colour or "")
            entry = Text.assemble(sample, " ", clip(plain(line.name), MAX_NAME_LENGTH))
            if lines and lines[-1].cell_len + 3 + entry.cell_len <= width:
                lines[-1] = Text("   ").join([lines[-1], entry])
            else:
                lines.append(entry)
    return lines


def _titled(edge: str, title: str) -> Text:
    start = edge.index("┌") + 1
    words = Text(f" {clip(title, len(edge.rstrip()) - start - 4)} ")
    return spread(
        Text.assemble(edge[:start], "─", words, edge[start + 1 + words.cell_len :]), Text(), len(edge)
    )


def _axis(chart: Chart, edge: str, labels: str, limits: Limits) -> Sequence[Text]:
    if not chart.x_ticks:
        return Text(edge), Text(labels)
    first, last = edge.index("└") + 1, edge.index("┘") - 1
    cells, labels = list(edge.replace("┬", "─")), ""
    for value, label in chart.x_ticks:
        place = first + round((value - limits[0]) / (limits[1] - limits[0]) * (last - first))
        start = max(min(place - len(label) // 2, len(edge) - len(label)), 0)
        if first <= place <= last and (not labels or start > len(labels)):
            cells[place], labels = "┬", labels.ljust(start) + plain(label)
    return Text("".join(cells)), Text(labels)
