"""A widget that sends the terminal only the lines that changed."""

from itertools import takewhile

from rich.console import Console
from rich.segment import Segment
from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import plain

_console = Console(force_terminal=True, legacy_windows=False)


class Lines(Widget):
    """A subclass gives `lines`, and calls `redraw` when they change."""

    ALLOW_SELECT = False

    def __init__(self, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._strips: list[Strip] = []
        self._drawn_for: object = None

    def lines(self, width: int, height: int) -> list[Text]:
        raise NotImplementedError

    def redraw(self) -> None:
        old, (width, height) = self._strips, self.size
        self._draw()
        if self.styles.is_auto_height and (not width or self._wants_other_height(len(old))):
            self.refresh(layout=True)
            return
        for y in range(min(height, max(len(old), len(self._strips)))):
            if old[y : y + 1] != self._strips[y : y + 1]:
                self.refresh(
                    Region(0, y, _changed_cells(old[y : y + 1], self._strips[y : y + 1]) or width, 1)
                )

    def set_titles(self, title: str, subtitle: str = "") -> None:
        """Put the user's text on the border. Textual would repaint all of it even for the same text."""
        titles = plain(title), plain(subtitle)
        if titles != tuple(
            Text.from_markup(text or "").plain for text in (self.border_title, self.border_subtitle)
        ):
            self.border_title, self.border_subtitle = map(Text, titles)  # type: ignore[assignment]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines(width, 0))

    def render_line(self, y: int) -> Strip:
        if self._drawn_for != (self.size, self.app.theme):
            self._draw()
        strip = self._strips[y] if y < len(self._strips) else Strip([])
        return _merged(strip.adjust_cell_length(self.size.width).apply_style(self.rich_style))

    def _wants_other_height(self, lines_before: int) -> bool:
        return lines_before != len(self._strips)

    def _draw(self) -> None:
        self._drawn_for = self.size, self.app.theme
        lines = self.lines(*self.size) if self.size.width else []
        self._strips = [
            Strip(Segment.apply_style(t.render(_console), _console.get_style(t.style))) for t in lines
        ]


def with_scroll_bar(lines: list[Text], width: int, top: int, total: int) -> list[Text]:
    """`lines` are those from `top` of `total`. The bar takes the last cell of some."""
    if total <= len(lines):
        return lines
    length = max(1, len(lines) ** 2 // total)
    start = round(top / (total - len(lines)) * (len(lines) - length))
    return [
        Text.assemble(line, " " * (width - 1 - line.cell_len), ("▕", MUTED))
        if start <= y < start + length
        else line
        for y, line in enumerate(lines)
    ]


def _changed_cells(old: list[Strip], new: list[Strip]) -> int:
    """Return a line's cells up to the end of its last change, or 0 if it is new or has another length."""
    if not (old and new) or old[0].cell_length != new[0].cell_length:
        return 0
    same = takewhile(lambda pair: pair[0] == pair[1], zip(reversed(old[0]), reversed(new[0]), strict=False))
    return new[0].cell_length - sum(segment.cell_length for segment, _ in same)


def _merged(strip: Strip) -> Strip:
    """Each change of style costs some 25 bytes, so a blank joins its neighbour where that looks the same."""
    merged: list[Segment] = []
    for segment in strip:
        last = merged[-1] if merged else None
        blends = last and _blank_look(last) == _blank_look(segment)
        if last and (last.style == segment.style or (blends and not segment.text.strip())):
            merged[-1] = Segment(last.text + segment.text, last.style)
        elif last and blends and not last.text.strip():
            merged[-1] = Segment(last.text + segment.text, segment.style)
        else:
            merged.append(segment)
    return Strip(merged, strip.cell_length)


def _blank_look(segment: Segment) -> object:
    style = segment.style
    return style if style is None or style.reverse or style.underline else style.bgcolor
