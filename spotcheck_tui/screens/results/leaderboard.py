"""The leaderboard as a list that folds, sorts and keeps its cursor while rows move."""

from collections.abc import Callable, Sequence
from typing import Any

from rich.text import Text
from textual.binding import Binding
from textual.message import Message

from spotcheck.api.leaderboard import Leaderboard, Row, Selection
from spotcheck_tui.forms.form import Choice
from spotcheck_tui.pages.folding import Line, family_lines, model_lines, sorted_lines
from spotcheck_tui.pages.leaderboard import FIT, MODEL, PREDICT, SPREAD, LeaderboardTable, standing
from spotcheck_tui.render.blocks import Cell, Column
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import count, hyperparameters
from spotcheck_tui.widgets.commands import Command
from spotcheck_tui.widgets.prompts import PickDialog
from spotcheck_tui.widgets.row_list import GUTTER, RowList
from spotcheck_tui.widgets.workers import worker

SORT_VALUES: dict[str, Callable[[Row], Any]] = {
    MODEL: lambda row: row.full_title.casefold(),
    SPREAD: lambda row: row.std,
    FIT: lambda row: row.fit_seconds if row.rank else None,
    PREDICT: lambda row: row.predict_seconds if row.rank else None,
}
SORT_CHOICES = (
    Choice(None, "rank", "The leaderboard's own order"),
    Choice(MODEL, "model", "By title"),
    Choice(SPREAD, "spread", "The steadiest across folds first"),
    Choice(FIT, "fit time", "The quickest first"),
    Choice(PREDICT, "predict time", "The quickest first"),
)


class LeaderboardList(RowList[Line]):
    CAN_SELECT = True
    EMPTY = "Reading the run…"
    BINDINGS = [
        Binding("right,l", "unfold", "unfold", tooltip="Show every model of this family."),
        Binding("left,h", "fold", tooltip="Fold the family back to its best model."),
        Binding("o", "sort", "sort", tooltip="Sort by any column. The same one again reverses the order."),
        Binding("z", "fold_all", "fold all", False, tooltip="Unfold every family, or fold them all."),
    ]
    PALETTE = (
        Command("every_model", "Rank every model", "List every model on its own, or go back to families."),
    )

    class Scrolled(Message):
        """Other rows are in sight."""

    def __init__(self) -> None:
        super().__init__()
        self.leaderboard: Leaderboard | None = None
        self.unfolded: set[str] = set()
        self.every_model = False
        self.sort: tuple[str, bool] | None = None  # a column, and whether it falls
        self.in_sight: list[Row | None] = []  # for each line under the header
        # Until the user moves it, the cursor stays on the winner, whichever model that is.
        self._follows_model = False

    @property
    def row(self) -> Row | None:
        return self.current.row if self.current else None

    @property
    def chosen_models(self) -> Selection:
        assert self.leaderboard is not None
        selected = [row for row in self.leaderboard.rows if row.name in self.selection]
        return Selection(self.leaderboard, self.row, self.current.hidden if self.current else (), selected)

    def show_leaderboard(self, leaderboard: Leaderboard) -> None:
        self.leaderboard = leaderboard
        self._rebuild()

    def columns(self, width: int) -> Sequence[Column]:
        if self.leaderboard is None:
            return super().columns(width)
        self._cells = LeaderboardTable(self.leaderboard, self.items, width, self.sort)
        return self._cells.columns

    def cells(self, item: Line) -> Sequence[Cell]:
        return self._cells.cells(item)

    def identify(self, item: Line) -> str:
        return item.row.name

    def search_text(self, item: Line) -> str:
        row, said = item.row, standing(item.row, self.leaderboard.best if self.leaderboard else None).text
        return f"{row.name} \n{row.full_title} {row.status} {said} {hyperparameters(row.params)}"

    def action_move(self, lines: int, pages: int = 0) -> None:
        super().action_move(lines, pages)
        # While the run goes on, the baseline is usually on top only until a model finishes.
        self._follows_model = not (self.cursor == 0 and self.row and self.row.baseline)

    def set_search(self, search: str) -> None:
        # A search looks inside folded families, and leaves open the one where it ends.
        was_searching, found, self._follows_model = bool(self.search), self.row, True
        if was_searching and not search and found and self.leaderboard:
            best = next(row for row in self.leaderboard.rows if row.family == found.family)
            self.unfolded |= {best.family} if best.name != found.name else set()
        if was_searching != bool(search):
            self.search = search
            self._rebuild()
        super().set_search(search)

    def why_not(self, action: str) -> str | None:
        if self.every_model or self.search:
            return "The models are not grouped by family just now."
        return (
            "This row hides no other model."
            if action == "unfold" and not (self.current and self.current.hidden)
            else None
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_disabled = action in ("unfold", "fold", "fold_all") and self.why_not(action)
        return None if is_disabled else super().check_action(action, parameters)

    def action_unfold(self) -> None:
        if self.row:
            self._refold(self.unfolded | {self.row.family})

    def action_fold(self) -> None:
        if self.row:
            self._refold(self.unfolded - {self.row.family})

    def action_fold_all(self) -> None:
        self._refold(set() if self.unfolded else {line.row.family for line in self.items})

    def action_every_model(self) -> None:
        self.every_model = not self.every_model
        self._rebuild()

    @worker()
    async def action_sort(self) -> None:
        if (leaderboard := self.leaderboard) is None:
            return
        metrics = {name: leaderboard.task.metric(name) for name in leaderboard.metrics}
        choices = [
            *SORT_CHOICES,
            *(Choice(name, metric.title, "The best first") for name, metric in metrics.items()),
        ]
        if answer := await self.app.push_screen_wait(
            PickDialog("Sort by", choices, self.sort and self.sort[0])
        ):
            (column,) = answer
            falls = (
                not self.sort[1]
                if self.sort and self.sort[0] == column
                else column in metrics and metrics[column].greater_is_better
            )
            self.sort = column and (column, falls)
            self._rebuild()

    def room(self, height: int) -> int:
        return super().room(height) - self._overflows(height)

    def lines(self, width: int, height: int) -> list[Text]:
        if not self._follows_model:
            self.top = 0
        lines, end = super().lines(width, height), self.top + self.room(height)
        in_sight: list[Row | None] = [line.row for line in self.matching[self.top : end]]
        if self._overflows(height):
            # The baseline stays in sight, since no score means much without it.
            below = self.matching[end:]
            baseline = next((line for line in below if line.row.baseline and line.row.rank), None)
            more = f"{' ' * GUTTER}↓  {count(len(below), 'more row')}" * bool(below)
            lines.append(self.line(baseline) if baseline else Text(more, MUTED))
            in_sight.append(baseline.row if baseline else None)
        before, self.in_sight = self.in_sight, in_sight
        if in_sight != before:
            self.post_message(self.Scrolled())
        return lines

    def _overflows(self, height: int) -> bool:
        return height > 4 and not (self.search or self.is_typing) and len(self.items) > super().room(height)

    def _refold(self, unfolded: set[str]) -> None:
        self.unfolded, self._follows_model = unfolded, True
        self._rebuild()

    def _rebuild(self) -> None:
        if self.leaderboard is None:
            return
        rows, before = self.leaderboard.rows, self.row
        lines = (
            model_lines(rows)
            if self.every_model or self.search
            else family_lines(rows, self.unfolded, self.selection)
        )
        if self.sort:
            column, falls = self.sort
            lines = sorted_lines(lines, SORT_VALUES.get(column, lambda row: row.means.get(column)), falls)
        self.set_items(lines)
        if not (self._follows_model and before):
            best = self.leaderboard.winner if self.leaderboard.state == "running" else self.leaderboard.best
            self.move_to(next((at for at, line in enumerate(lines) if line.row is best and not self.sort), 0))
        elif self.row and self.row.name != before.name:
            self.go_to(next((line.row.name for line in lines if line.row.family == before.family), None))
