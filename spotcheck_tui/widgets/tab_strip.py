"""A line of tabs. The open one is bracketed, so that it shows without colour."""

from collections.abc import Sequence

from rich.text import Text

from spotcheck_tui.render.styles import HEADING, MUTED


def tab_strip(titles: Sequence[str], current: int) -> Text:
    tabs = (
        Text(f"[{t}]", HEADING) if place == current else Text(f" {t} ", MUTED)
        for place, t in enumerate(titles)
    )
    return Text(" ").join(tabs)
