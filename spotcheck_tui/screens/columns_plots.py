"""The table's raw rows and its pictures, one tab each."""

from rich.text import Text
from textual.app import ComposeResult

from spotcheck_tui.render.table_pictures import PICTURES, Subject, unwrapped
from spotcheck_tui.render.table_rows import row_lines
from spotcheck_tui.render.text import count
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.widgets.keys import Key, Keyed
from spotcheck_tui.widgets.lines import Lines
from spotcheck_tui.widgets.pager import SCROLL_BAR, Pager
from spotcheck_tui.widgets.tab_strip import tab_strip

NAMES = list(PICTURES)
ROWS = "rows"
SIDE_PADDING = 2
FRAME_LINES = 4  # the header, the tabs, a gap and the footer


class RowsView(Keyed, Lines, can_focus=True):
    """Only the cells in sight are formatted, so a table of any size scrolls at once."""

    KEYS_TITLE = "Raw rows"
    KEYS = (
        Key("down j", "down", "down", "Scroll down."),
        Key("up k", "up", "up", "Scroll up."),
        Key("right l", "right", "more columns", "Scroll right by a column.", footer=5),
        Key("left h", "left", "left", "Scroll left by a column."),
        Key("pagedown space ctrl+d", "page_down", "page down", "Scroll down a page."),
        Key("pageup ctrl+u", "page_up", "page up", "Scroll up a page."),
        Key("g home", "first", "first", "Go to the first row."),
        Key("G end", "last", "last", "Go to the last row."),
    )

    def __init__(self, subject: Subject) -> None:
        super().__init__(self._draw_rows)
        self.frame = subject.frame[list(subject.picked)] if subject.picked else subject.frame
        self.top_row = self.left_column = 0

    def action_down(self) -> None:
        self._move(1, 0)

    def action_up(self) -> None:
        self._move(-1, 0)

    def action_right(self) -> None:
        self._move(0, 1)

    def action_left(self) -> None:
        self._move(0, -1)

    def action_page_down(self) -> None:
        self._move(self.size.height - 1, 0)

    def action_page_up(self) -> None:
        self._move(1 - self.size.height, 0)

    def action_first(self) -> None:
        self._move(-len(self.frame), 0)

    def action_last(self) -> None:
        self._move(len(self.frame), 0)

    def _move(self, down: int, right: int) -> None:
        self.top_row = max(0, min(self.top_row + down, len(self.frame) - self.size.height + 1))
        self.left_column = max(0, min(self.left_column + right, self.frame.shape[1] - 1))
        self.redraw()

    def _draw_rows(self, width: int, height: int) -> list[Text]:
        return row_lines(self.frame, width, max(height - 1, 1), self.top_row, self.left_column)[0]


class PlotsScreen(BaseScreen):
    DEFAULT_CSS = """
    PlotsScreen #tabs { height: 1; padding: 0 1; margin-bottom: 1; }
    PlotsScreen RowsView, PlotsScreen Pager { height: 1fr; padding: 0 1; }
    """
    ABOUT = "The table before any model sees it. Mark columns on the Columns screen to draw only those."
    KEYS_TITLE = "Plots of the table"
    KEYS = (
        Key("tab p", "next", "next plot", "Show the next plot.", footer=9),
        Key("shift+tab P", "previous", "plot before", "Show the plot before.", footer=4),
    )

    def __init__(self, name: str, subject: Subject, picture: str = ROWS) -> None:
        super().__init__()
        self.data_name, self.subject, self.picture = name, subject, picture
        self.tabs = Lines(self._draw_tabs, id="tabs")
        self.rows = RowsView(subject)
        self.pagers = {name: Pager("Drawing…") for name in NAMES if name != ROWS}

    def body(self) -> ComposeResult:
        yield self.tabs
        yield self.rows
        yield from self.pagers.values()

    def on_mount(self) -> None:
        rows, columns = self.subject.frame.shape
        picked = len(self.subject.picked)
        shown = count(picked, "marked column") if picked else count(columns, "column")
        self.set_header(self.data_name, "Plots", right=f"{count(rows, 'row')} · {shown}")
        self._show(self.picture)

    def on_resize(self) -> None:
        self._show(self.picture)

    def action_next(self) -> None:
        self._show(NAMES[(NAMES.index(self.picture) + 1) % len(NAMES)])

    def action_previous(self) -> None:
        self._show(NAMES[NAMES.index(self.picture) - 1])

    def _show(self, picture: str) -> None:
        self.picture = picture
        views = {ROWS: self.rows, **self.pagers}
        for name, view in views.items():
            view.display = name == picture
        self.set_focus(views[picture])
        self.tabs.redraw()
        if picture != ROWS:
            size = self.app.size.width - SIDE_PADDING - SCROLL_BAR, self.app.size.height - FRAME_LINES
            draw, pager = PICTURES[picture].draw, self.pagers[picture]
            self.background(lambda: unwrapped(draw(self.subject, *size)), pager.set_content, group="draw")

    def _draw_tabs(self, width: int, height: int) -> list[Text]:
        return [tab_strip([picture.title for picture in PICTURES.values()], NAMES.index(self.picture))]
