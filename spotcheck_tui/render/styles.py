"""What each colour means. These are the terminal's own colours; the app's themes give them their shades."""

from typing import Literal

# With "plain", marks and shading stand in for colours and fine dots.
ColourMode = Literal["dark", "light", "plain"]

ACCENT = "cyan"
GOOD = "green"
WARNING = "yellow"
BAD = "red"
SELECTED = "magenta"
COMPUTED = "blue"  # what spotcheck adds among the user's own values
CHANGED = "bold magenta"
MUTED = "dim"
STRONG = "bold"
LEAD = "not dim"  # plain in a terminal, and larger in a report
HEADING = "bold cyan"
BEST = "bold green"
COLOURS = ("cyan", "yellow", "magenta", "green", "red", "blue", "white", "cyan")
TYPE_COLOURS = {"number": "cyan", "category": "magenta", "text": "yellow", "date": "blue"}

# The two shades of a boxplot's box, by its colour.
BOX_SHADES = {
    "dark": {
        GOOD: ("#ffffff on #008700",) * 2,
        ACCENT: ("#ffffff on #005f5f", "#ffffff on #008787"),
        MUTED: ("#dadada on #3a3a3a", "#dadada on #444444"),
    },
    "light": {
        GOOD: ("#000000 on #87d787",) * 2,
        ACCENT: ("#000000 on #afd7d7", "#000000 on #87d7d7"),
        MUTED: ("#000000 on #e4e4e4", "#000000 on #dadada"),
    },
}
BAND_SHADES = {"dark": "on #303030", "light": "on #e4e4e4"}

# Of a heatmap's positive and negative cells, weakest first. All are from the 256-colour table.
SHADES = {
    "dark": (
        ("#dadada on #303030", "#ffffff on #005f5f", "#ffffff on #008787", "#000000 on #5fd7d7"),
        ("#dadada on #3a3a3a", "#ffffff on #875f5f", "#ffffff on #af5f5f", "#000000 on #ff8787"),
    ),
    "light": (
        ("#000000 on #eeeeee", "#000000 on #afd7d7", "#000000 on #5fafaf", "#ffffff on #005f87"),
        ("#000000 on #e4e4e4", "#000000 on #ffd7d7", "#000000 on #ff8787", "#ffffff on #af0000"),
    ),
}
