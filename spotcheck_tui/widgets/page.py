"""Widgets that show blocks."""

from collections.abc import Sequence

from rich.text import Text
from textual.binding import Binding
from textual.geometry import Size

from spotcheck_tui.render.blocks import Block, Words
from spotcheck_tui.render.terminal.page import page_lines, with_cut_marked
from spotcheck_tui.widgets.lines import Lines, with_scroll_bar
from spotcheck_tui.widgets.theme import colour_mode_of

SCROLL_BAR = 2
# The keys of anything that moves or scrolls. Its action is given a number of lines or pages.
MOVING = [
    Binding("down,j", "move(1)", tooltip="Move down."),
    Binding("up,k", "move(-1)", tooltip="Move up."),
    Binding("pagedown,ctrl+d", "move(0, 1)", tooltip="Move down a page."),
    Binding("pageup,ctrl+u", "move(0, -1)", tooltip="Move up a page."),
    Binding("g,home", "move(-1000000000)", tooltip="Go to the start."),
    Binding("G,end", "move(1000000000)", tooltip="Go to the end."),
]


class Page(Lines):
    def __init__(self, *blocks: Block, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id, classes)
        self.blocks: Sequence[Block] = blocks
        self._laid_out: tuple[object, list[Text]] = (None, [])

    def show(self, blocks: Sequence[Block]) -> None:
        if list(blocks) != list(self.blocks):
            self.blocks, self._laid_out = blocks, (None, [])
            self.redraw()

    def lines(self, width: int, height: int) -> list[Text]:
        lines = self._all_lines(width, height)
        return (
            with_cut_marked(lines, width, height)
            if isinstance(next(reversed(self.blocks), None), Words)
            else lines
        )

    def _all_lines(self, width: int, height: int) -> list[Text]:
        room = width, 0 if self.styles.is_auto_height else height, colour_mode_of(self.app)
        if self._laid_out[0] != room:
            self._laid_out = room, page_lines(self.blocks, *room)
        return self._laid_out[1]


class Pager(Page, can_focus=True):
    """A page that scrolls."""

    BINDINGS = [*MOVING]
    top = 0

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._all_lines(width - SCROLL_BAR, 0))

    def lines(self, width: int, height: int) -> list[Text]:
        lines = self._all_lines(width - SCROLL_BAR, height)
        self.top = max(0, min(self.top, len(lines) - height))
        return with_scroll_bar(lines[self.top : self.top + height], width, self.top, len(lines))

    def action_move(self, lines: int, pages: int = 0) -> None:
        self.top += lines + pages * (self.size.height - 1)
        self.redraw()

    def _wants_other_height(self, lines_before: int) -> bool:
        return (
            self.get_content_height(self.size, self.size, self.size.width) != self.size.height == lines_before
        )
