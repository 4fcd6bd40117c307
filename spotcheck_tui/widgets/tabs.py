"""A line of tabs. The open one is bracketed, so that it shows without colour."""

from collections.abc import Iterable

from spotcheck_tui.render.blocks import Column, Span, Table
from spotcheck_tui.render.styles import HEADING, MUTED


def tab_line(titles: Iterable[str], current: str, before: str = "", after: str = "") -> Table:
    tabs = (
        Span(f"[{title}]", HEADING) if title == current else Span(f" {title} ", MUTED) for title in titles
    )
    return Table([Column(need="spare"), Column(clip_to=1)], [[before, [*tabs, Span(after, MUTED)]]])
