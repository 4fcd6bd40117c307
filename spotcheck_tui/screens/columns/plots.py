"""A table's rows and plots, one tab each."""

from textual.app import ComposeResult
from textual.binding import Binding

from spotcheck.api.rows import table_rows
from spotcheck.api.table import TableView
from spotcheck_tui.forms.form import Choice
from spotcheck_tui.pages.table_plots import TABLE_PLOTS
from spotcheck_tui.render.text import count
from spotcheck_tui.widgets.frame import AppScreen, Footer, Header, saying_if_slow
from spotcheck_tui.widgets.page import Page, Pager
from spotcheck_tui.widgets.prompts import PickDialog
from spotcheck_tui.widgets.row_viewer import RowViewer
from spotcheck_tui.widgets.tabs import tab_line
from spotcheck_tui.widgets.workers import in_thread, worker

NAMES = list(TABLE_PLOTS)


class TablePlotsScreen(AppScreen):
    """This is the table before any model sees it. Select columns on the Columns screen to plot only those."""

    STAGE = "Columns"
    BINDINGS = [
        Binding("enter", "detail", tooltip="Show every cell of the highlighted row in full."),
        Binding("tab", "switch(1)", "next plot", tooltip="Show the next plot."),
        Binding("shift+tab", "switch(-1)", tooltip="Show the plot before."),
        Binding("p", "plots", "plots", tooltip="Choose a plot by name."),
    ]

    def __init__(self, table: TableView, plot: str) -> None:
        super().__init__()
        self.table, self.plot = table, plot
        self.tabs, self.rows, self.page = Page(id="tabs"), RowViewer(table_rows(table)), Pager()
        rows, columns = table.picked_frame.shape
        self.title = f"{table.dataset.name} › Plots"
        self.sub_title = (
            f"{count(rows, 'row')} · {count(columns, 'selected column' if table.picked else 'column')}"
        )

    def compose(self) -> ComposeResult:
        yield from (Header(), self.tabs, self.rows, self.page, Footer())

    def on_mount(self) -> None:
        self._show(self.plot)

    def on_resize(self) -> None:
        self._draw()

    def action_switch(self, step: int) -> None:
        self._show(NAMES[(NAMES.index(self.plot) + step) % len(NAMES)])

    @worker()
    async def action_plots(self) -> None:
        choices = [Choice(name, plot.title) for name, plot in TABLE_PLOTS.items()]
        if answer := await self.app.push_screen_wait(PickDialog("Plots", choices, self.plot)):
            self._show(answer[0])

    def action_detail(self) -> None:
        if self.plot == "rows" and self.rows.current is not None:
            self.rows.action_detail()

    def action_back(self) -> None:
        self.dismiss()

    def _show(self, plot: str) -> None:
        self.plot, self.page.top = plot, 0
        self.rows.display, self.page.display = plot == "rows", plot != "rows"
        self.set_focus(self.rows if plot == "rows" else self.page)
        self.tabs.show([tab_line((each.title for each in TABLE_PLOTS.values()), TABLE_PLOTS[plot].title)])
        self.page.show([])
        self._draw()

    @worker("draw")
    async def _draw(self) -> None:
        if self.plot != "rows":
            with saying_if_slow(self, "Drawing…"):
                draw, (width, height) = TABLE_PLOTS[self.plot].draw, self.app.size
                self.page.show(await in_thread(draw, self.table, width - 3, height - 4))
