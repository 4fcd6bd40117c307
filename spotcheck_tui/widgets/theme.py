"""The app's colours, and the filter that keeps it to ASCII."""

from dataclasses import replace

from rich.segment import Segment
from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import BUILTIN_THEMES, Theme

from spotcheck_tui.render.ascii import ascii_segments

# Shades from the 256-colour table, so that they look the same inside tmux.
BACKGROUND, SURFACE, PANEL, TEXT = "#1c1c1c", "#262626", "#303030", "#dadada"
RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN = "#ff8787", "#87d787", "#ffd787", "#87afff", "#d7afff", "#5fd7d7"

COLOURED = Theme(
    name="spotcheck",
    primary=CYAN,
    secondary=BLUE,
    accent=MAGENTA,
    warning=YELLOW,
    error=RED,
    success=GREEN,
    foreground=TEXT,
    background=BACKGROUND,
    surface=SURFACE,
    panel=PANEL,
    variables={"row-cursor": "#444444", "row-resting": PANEL, "row-cursor-style": "bold", "rule": "#585858"},
)

_terminals_own = BUILTIN_THEMES["ansi-dark"]
COLOURLESS = replace(
    _terminals_own,
    name="spotcheck-colourless",
    variables=_terminals_own.variables
    | dict.fromkeys(("row-cursor", "row-resting", "rule"), "ansi_default")
    | {"row-cursor-style": "reverse"},
)

_shades = [Color.parse(shade).rgb for shade in (BACKGROUND, RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, TEXT)]
NAMED_COLOURS = TerminalTheme(_shades[0], _shades[-1], _shades, [(128, 128, 128), *_shades[1:]])

SHARED_CSS = """
.panel { border: round $rule; border-title-color: $foreground; border-title-style: bold; }
.panel:focus, .panel:focus-within { border: round $primary; border-title-color: $primary; }
.padded { padding: 0 1; }
"""


class AsciiFilter(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return list(ascii_segments(segments))
