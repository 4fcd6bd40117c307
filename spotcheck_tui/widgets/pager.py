"""Long text that scrolls."""

from collections.abc import Callable
from typing import ClassVar

from rich.console import RenderableType
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Size
from textual.strip import Strip

from spotcheck_tui.widgets.keys import Key, Keyed
from spotcheck_tui.widgets.lines import Lines, to_strips

Content = RenderableType | Callable[[int], RenderableType]  # a function is given the width
SCROLL_BAR = 2
WHEEL_LINES = 3


class Pager(Keyed, Lines, can_focus=True):
    DEFAULT_CSS = "Pager { height: 1fr; }"
    KEYS_TITLE = "Long text"
    KEYS: ClassVar[tuple[Key, ...]] = (
        Key("down j", "down", "scroll", "Scroll down."),
        Key("up k", "up", "up", "Scroll up."),
        Key("pagedown space ctrl+d", "page_down", "page down", "Scroll down a page."),
        Key("pageup ctrl+u", "page_up", "page up", "Scroll up a page."),
        Key("g home", "first", "start", "Go to the start."),
        Key("G end", "last", "end", "Go to the end."),
    )

    def __init__(self, content: Content = "", at_end: bool = False, id: str | None = None) -> None:
        super().__init__(id=id)
        self._page = content
        self._wrapped: dict[int, list[Strip]] = {}
        self._top_line = 10**9 if at_end else 0

    def set_content(self, content: Content) -> None:
        self._page, self._wrapped = content, {}
        self.redraw()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._all_lines(width))

    def strips(self, width: int, height: int) -> list[Strip]:
        lines = self._all_lines(width)
        hidden = len(lines) - height
        if hidden <= 0 or not height:
            return lines
        top = self._top_line = max(0, min(self._top_line, hidden))
        length = max(1, height * height // len(lines))
        start = round(top / hidden * (height - length))
        bar = Strip([Segment("▐", Style(dim=True))])
        return [
            line.adjust_cell_length(width - 1) + bar if start <= y < start + length else line
            for y, line in enumerate(lines[top : top + height])
        ]

    def action_down(self) -> None:
        self._move(1)

    def action_up(self) -> None:
        self._move(-1)

    def action_page_down(self) -> None:
        self._move(self.size.height - 1)

    def action_page_up(self) -> None:
        self._move(1 - self.size.height)

    def action_first(self) -> None:
        self._move(-self._top_line)

    def action_last(self) -> None:
        self._move(len(self._all_lines(self.size.width)))

    def on_mouse_scroll_down(self) -> None:
        self._move(WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self._move(-WHEEL_LINES)

    def _move(self, lines: int) -> None:
        self._top_line += lines
        self.redraw()

    def _all_lines(self, width: int) -> list[Strip]:
        if width not in self._wrapped:
            inner = max(width - SCROLL_BAR, 1)
            self._wrapped = {
                width: to_strips(self._page(inner) if callable(self._page) else self._page, inner)
            }
        return self._wrapped[width]
