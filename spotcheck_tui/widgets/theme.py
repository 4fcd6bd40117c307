"""The app's colours, and the filter that keeps it to ASCII."""

from dataclasses import replace

from rich.segment import Segment
from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import BUILTIN_THEMES, Theme

from spotcheck_tui.render.styles import ColourMode
from spotcheck_tui.render.terminal.ascii import ascii_segments

# All shades are from the 256-colour table, so that they look the same inside tmux.
# The background, a dialog, a bar, the cursor's row, a border, and grey text.
GREYS = {
    "dark": ("#1c1c1c", "#262626", "#303030", "#444444", "#585858", "#808080"),
    "light": ("#ffffff", "#eeeeee", "#e4e4e4", "#d0d0d0", "#b2b2b2", "#9e9e9e"),
}
# Red, green, yellow, blue, magenta, cyan, and the text.
HUES = {
    "dark": ("#ff8787", "#87d787", "#ffd787", "#87afff", "#d7afff", "#5fd7d7", "#dadada"),
    "light": ("#af0000", "#008700", "#af5f00", "#005fd7", "#8700af", "#005f87", "#121212"),
}


def _theme(name: str) -> Theme:
    background, surface, panel, cursor, rule, _ = GREYS[name]
    red, green, yellow, blue, magenta, cyan, text = HUES[name]
    variables = {"row-cursor": cursor, "row-resting": panel, "row-cursor-style": "none", "rule": rule}
    return Theme(
        name, cyan, blue, yellow, red, green, magenta, text, background, surface, panel,
        dark=name == "dark", variables=variables,
    )  # fmt: skip


def named_colours(name: str) -> TerminalTheme:
    """What Rich's colour names mean under that theme."""
    black, *colours, grey = (
        Color.parse(shade).rgb for shade in (GREYS[name][0], *HUES[name], GREYS[name][-1])
    )
    return TerminalTheme(black, colours[-1], [black, *colours], [grey, *colours])


_terminals_own = BUILTIN_THEMES["ansi-dark"]
COLOURLESS = replace(
    _terminals_own,
    name="colourless",
    variables=_terminals_own.variables
    | dict.fromkeys(("row-cursor", "row-resting", "rule"), "ansi_default")
    | {"row-cursor-style": "reverse"},
)
THEMES = (_theme("dark"), _theme("light"), COLOURLESS)


class AsciiFilter(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return list(ascii_segments(segments))


def colour_mode_of(app: App) -> ColourMode:
    is_plain = app.theme == COLOURLESS.name or any(isinstance(f, AsciiFilter) for f in app.get_line_filters())
    return "plain" if is_plain else "dark" if app.current_theme.dark else "light"
