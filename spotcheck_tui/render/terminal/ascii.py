"""Any output in ASCII alone, with every cell where it was."""

import locale
import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

from rich.cells import cell_len, split_graphemes
from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment

STAND_INS = {
    "-": "─╌╴╶–—−▱▔",
    "=": "━═╸╺▄▀",
    "|": "│┃║╎▏▕▎▊▌▐",
    "#": "█▰■▓▇",
    ">": "›»▸▶→❯≥",
    "<": "‹«◂◀←≤",
    "v": "▾▼↓",
    "^": "▴▲↑",
    "*": "●•◆★",
    "@": "◉",
    "o": "○◦°▅",
    ".": "·░▂",
    ":": "▒▃",
    "%": "▆",
    "_": "▁",
    "~": "…±≈",
    "x": "×✓✔✗",
    "'": "‘’",
    '"': "“”",
}
BY_CHARACTER = {character: stand_in for stand_in, group in STAND_INS.items() for character in group}


def wants_ascii(flag: bool) -> bool:
    """True if asked for, or if the locale is not UTF-8."""
    # Python quietly swaps the C locale for UTF-8, but the terminal at the other end does not.
    named = os.environ.get("LC_ALL") or os.environ.get("LC_CTYPE") or os.environ.get("LANG")
    if flag or named in ("C", "POSIX") or (os.environ.get("LANG") in ("C", "POSIX") and _coerced()):
        return True
    encodings = (locale.getencoding(), getattr(sys.__stdout__, "encoding", None) or "utf-8")
    return any(encoding.lower().replace("-", "") != "utf8" for encoding in encodings)


def to_ascii(text: str) -> str:
    if text.isascii():
        return text
    lines = text.replace(" ± ", "+/-").split("\n")  # the same three cells hold a sign that people know
    return "\n".join(
        "".join(_stand_in(line[start:end]) for start, end, _ in split_graphemes(line)[0]) for line in lines
    )


def ascii_segments(segments: Iterable[Segment]) -> Iterator[Segment]:
    return (Segment(to_ascii(text), style, control) for text, style, control in segments)


class AsciiOnly:
    """Wraps anything that Rich can print."""

    def __init__(self, renderable: RenderableType) -> None:
        self.renderable = renderable

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        return ascii_segments(console.render(self.renderable, options))


def _coerced() -> bool:
    return bool(sys.flags.utf8_mode) and not os.environ.get("LC_ALL") and "PYTHONUTF8" not in os.environ


@cache
def _stand_in(grapheme: str) -> str:
    first, width = grapheme[0], cell_len(grapheme)
    if first.isascii():
        return "".join(filter(str.isascii, grapheme)).ljust(width)
    if first in BY_CHARACTER:
        return BY_CHARACTER[first].ljust(width)
    if "\u2500" <= first <= "\u257f":
        return "+"
    if "\u2580" <= first <= "\u259f" or "\u2801" <= first <= "\u28ff":  # the dots of a plot
        return "*"
    letter = unicodedata.normalize("NFKD", first)[0]
    return letter.ljust(width)[:width] if letter.isascii() else "?" * width
