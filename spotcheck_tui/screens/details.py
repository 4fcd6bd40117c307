"""The Details screen: the plots of one model, or of several side by side."""

from dataclasses import replace

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult

from spotcheck.analysis.plot_data import PlotRequest
from spotcheck.analysis.plots import PLOTS, Plot
from spotcheck.analysis.summary import board_summary
from spotcheck.api.inspection import FitsNeeded
from spotcheck.api.run import Run
from spotcheck.ranking.leaderboard import Leaderboard
from spotcheck.tasks.registry import TASKS
from spotcheck_tui.render.block_page import page_lines, wrapped
from spotcheck_tui.render.blocks import Block, Words
from spotcheck_tui.render.details import answer_blocks, fits_line, how_to_read, source_words
from spotcheck_tui.render.model_summary import summary
from spotcheck_tui.render.styles import MUTED, STRONG, WARNING
from spotcheck_tui.render.text import listed
from spotcheck_tui.screens.details_saving import ListedRowsScreen, ask_and_save_table, file_name
from spotcheck_tui.screens.details_settings import PlotSettings
from spotcheck_tui.widgets.dialogs import Choice, PickDialog
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.lines import Lines
from spotcheck_tui.widgets.pager import Pager
from spotcheck_tui.widgets.tab_strip import tab_strip

FIXED_LINES = 3  # the header, the tabs and the footer
MAX_LEADERS = 12
FEW_CLASSES = 4


class _Page(Pager):
    """Leaves the arrows to the screen where they move a cursor."""

    has_cursor = False

    def has_key(self, action: str) -> bool:
        return not (self.has_cursor and action in ("up", "down"))


class DetailsScreen(PlotSettings):
    DEFAULT_CSS = """
    DetailsScreen #tabs, DetailsScreen #legend { padding: 0 1; }
    DetailsScreen #page { padding: 0 0 0 1; }
    """
    KEYS_TITLE = "Details"
    ABOUT = (
        "Every number comes from rows that the model was not fitted on. Most plots are drawn at once from"
        " stored predictions; those that need new fits wait for Enter, and are then saved in the run."
    )
    KEYS = (
        Key("tab ]", "next", "next plot", "Show the next plot.", footer=10),
        Key("shift+tab [", "previous", "plot before", "Show the plot before."),
        Key("p", "pick", "plots", "Choose a plot by name.", footer=6),
        Key("enter", "fit", "fit", "Make the new fits that this plot needs.", footer=11),
        Key(
            "enter",
            "rows",
            "rows",
            "List your own rows behind this plot or cell, to read or save.",
            footer=11,
        ),
        Key("x", "cancel", "cancel", "Cancel this plot's new fits.", footer=11),
        Key("s", "save", "save predictions", "Save all of this model's out-of-fold predictions.", footer=3),
    )

    def __init__(self, run: Run, board: Leaderboard, models: tuple[str, ...], plot: str) -> None:
        super().__init__(run, board, PlotRequest(plot, models))
        self.plots: list[Plot] = [PLOTS[plot]]
        self.page = _Page(id="page")
        self._tabs = Lines(self._draw_tabs, id="tabs")
        self._legend = Lines(lambda width, height: self._draw_legend(width), id="legend")

    @property
    def asked(self) -> PlotRequest:
        question = super().asked
        if self.plot.models == "board":
            return replace(question, top=MAX_LEADERS)
        # Under a small matrix there is room for the first rows of the cursor's cell.
        return self._at_cursor(question) if len(self.board.plan.labels) <= FEW_CLASSES else question

    def body(self) -> ComposeResult:
        yield from (self._tabs, self.page, self._legend)

    def on_mount(self) -> None:
        def take(plots: list[Plot]) -> None:
            self.plots = plots
            self.show()

        self.set_focus(self.page)
        self.background(lambda: self.inspection.plots_for(self.question.models), take, lambda error: None)
        self.ask()
        self.look_again()

    def on_resize(self) -> None:
        self.show()

    def show(self) -> None:
        names = listed(self.question.models, 3) or "each family's best"
        source = source_words(self.answer.numbers) if self.answer else ""
        self.set_header(self.board.plan.data_name, names, right=source)
        self.page.has_cursor = "shares" in self.plot.settings
        self.page.set_content(self._draw_page)
        self._tabs.redraw()
        self._legend.redraw()

    def has_key(self, action: str) -> bool:
        is_fitting, needs_fits = self.plot.name in self.fits, isinstance(self.refusal, FitsNeeded)
        if action in ("fit", "cancel"):
            return is_fitting if action == "cancel" else needs_fits and not is_fitting
        if action == "rows":
            return self.answer is not None and self.plot.listing is not None
        if action == "save":  # a clustering has no predictions; its rows are saved from their list
            return len(self.question.models) == 1 and TASKS[self.board.plan.task].predicts
        return super().has_key(action)

    def action_next(self) -> None:
        self._open(self.plots[(self.plots.index(self.plot) + 1) % len(self.plots)].name)

    def action_previous(self) -> None:
        self._open(self.plots[self.plots.index(self.plot) - 1].name)

    def action_pick(self) -> None:
        choices = [Choice(plot.name, plot.name, plot.shows) for plot in self.plots]
        self.app.push_screen(PickDialog("Plots", choices, self.plot.name), self._open)

    def action_fit(self) -> None:
        self.start_fits()

    def action_cancel(self) -> None:
        if fits := self.fits[self.plot.name]:
            self.background(fits.cancel, lambda _: self.say("Cancelling…"))

    def action_rows(self) -> None:
        question = self._at_cursor(self.asked)

        def show(found: tuple) -> None:
            if len(found[1]):
                self.app.push_screen(
                    ListedRowsScreen(self.inspection.run, listed(question.models, 2), *found)
                )
            else:
                self.say("There are no such rows.")

        self.background(lambda: self.inspection.listing(question), show, group="rows")

    def action_save(self) -> None:
        question = self.asked
        name = file_name(*question.models, "holdout" if question.on_holdout else "predictions")
        ask_and_save_table(
            self,
            self.inspection.run,
            "Save the predictions",
            name,
            lambda: self.inspection.predictions(question),
        )

    def _at_cursor(self, question: PlotRequest) -> PlotRequest:
        if "shares" not in self.plot.settings:
            return question
        labels = self.board.plan.labels
        return replace(question, cell=(labels[self.cell[0]], labels[self.cell[1]]))

    def _open(self, name: str | None) -> None:
        if name:
            self.page.action_first()
            self.ask(plot=name)

    def _draw_tabs(self, width: int, height: int) -> list[Text]:
        """A window on the tabs, which holds the open one and its next."""
        names, current = [plot.name for plot in self.plots], self.plots.index(self.plot)
        start = 0
        while start < current and tab_strip(names[start : current + 2], 0).cell_len + 4 > width:
            start += 1
        return [Text.assemble(("… " * bool(start), MUTED), tab_strip(names[start:], current - start))]

    def _draw_legend(self, width: int) -> list[Text]:
        return wrapped(how_to_read(self.answer), width) if self.answer else []

    def _draw_page(self, width: int) -> RenderableType:
        height = self.size.height - FIXED_LINES - len(self._draw_legend(self.size.width - 2))
        air = [Text()] * (self.answer is None or height > 24)
        lines = [*air, *page_lines(self._blocks(), width, height - 2 * len(air), fills=True)]
        if progress := self.progress.get(self.plot.name):
            lines += [Text(), fits_line(progress, width)]
        return Group(*(Text.assemble(line, no_wrap=True, overflow="crop") for line in lines))

    def _blocks(self) -> list[Block]:
        if self.answer:
            return answer_blocks(self.answer, self.cell)
        about = Words(f"{self.plot.shows}.", STRONG)
        if self.plot.name in self.fits:
            return [about, Words("The fits go on if you leave, and are saved in the run. x cancels them.")]
        if isinstance(self.refusal, FitsNeeded):
            what = f" It varies {param}." if (param := self.refusal.wanted[0].param) else ""
            return [about, Words(f"This needs new fits: Enter starts them.{what}")]
        if "by" in self.plot.settings and self.question.by is None:
            return [about, Words("Press b to choose the column.")]
        why = [Words(str(self.refusal), WARNING)] if self.refusal else []
        return [*(self._summary_from_board() or [about]), *why]

    def _summary_from_board(self) -> list[Block]:
        """Shown at once, while the run file is being read."""
        rows = [row for row in self.board.rows if (row.name,) == self.question.models]
        if self.plot.name != "summary" or not rows:
            return []
        return summary(board_summary(self.board, rows[0]) | {"on": "folds", "metric": self.board.metric})
