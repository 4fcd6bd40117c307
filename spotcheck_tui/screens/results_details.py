"""The Results screen's keys for looking into models."""

from typing import ClassVar

from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck_tui.screens.results_control import RunControl
from spotcheck_tui.widgets.keys import Key


class DetailKeys(RunControl):
    """What these keys open is imported late, since the board must not wait for it."""

    KEYS_TITLE = "Results"
    KEYS: ClassVar[tuple[Key, ...]] = (
        Key(
            "v",
            "compare",
            "compare",
            "Compare the marked models; with none marked, plot the whole board by time, view and likeness.",
            footer=6,
        ),
        Key(
            "W",
            "report",
            "report",
            "Write a report, with details of the winner or the marked models.",
            footer=3,
        ),
    )

    def why_not(self, action: str) -> str | None:
        if action == "compare" and self.board is not None and self.board.winner is None:
            return "No model is ranked yet."
        return super().why_not(action)

    def open_details(self, board: Leaderboard, row: Row) -> None:
        from spotcheck_tui.screens.details import DetailsScreen

        self.app.push_screen(DetailsScreen(self.run, board, (row.name,), "summary"))

    def action_compare(self) -> None:
        from spotcheck.analysis.plots import plots_of
        from spotcheck_tui.screens.details import DetailsScreen

        assert self.board is not None
        names = [row.name for row in self.table.marked_rows]
        if len(names) == 1:  # set beside the cursor's row, or else the best other one
            others = (row for row in (self.table.row, *self.board.ranked) if row and row.name != names[0])
            names += [row.name for row in others][:1]
        first = plots_of(len(names), self.board.plan.task)[0]
        self.app.push_screen(DetailsScreen(self.run, self.board, tuple(names), first.name))

    def action_report(self) -> None:
        from spotcheck_tui.render.report import SUFFIXES, write_report
        from spotcheck_tui.screens.details_saving import ask_and_write, file_name

        assert self.board is not None
        names, metric = [row.name for row in self.table.marked_rows], self.board.metric

        def write(path: str, overwrite: bool) -> None:
            write_report(self.run, path, names, metric, overwrite)

        ask_and_write(self, self.run, "Write a report", file_name(self.board.name, "report"), SUFFIXES, write)
