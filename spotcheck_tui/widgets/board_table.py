"""The leaderboard as a list that folds, sorts and keeps its cursor while rows move."""

from rich.text import Text
from textual.strip import Strip

from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.tasks.registry import TASKS
from spotcheck_tui.render.board import FIT_TIME, NAME, PREDICT_TIME, BoardLayout, standing_word
from spotcheck_tui.render.families import Line, SortValue, family_lines, model_lines, sorted_lines
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import count, parameters
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.lines import to_strips
from spotcheck_tui.widgets.row_list import GUTTER, SCROLL_BAR, RowList

RANK, SPREAD = "rank", "spread"


class BoardTable(RowList[Line]):
    KEYS_TITLE = "The board"
    KEYS = (
        Key("right l", "unfold", "unfold", "Show every model of this family.", footer=6),
        Key("left h", "fold", "fold", "Fold the family back to its best model.", footer=6),
        Key(
            "u", "unfold_all", "all models", "Rank every model on its own, or go back to families.", footer=3
        ),
    )

    def __init__(self) -> None:
        super().__init__(
            lambda line, width: self._layout_for(width).line(line),
            identify=lambda line: line.row.name,
            search_text=lambda line: _searchable(line.row),
            header=lambda width: self._layout_for(width).header() if self.board else Text(),
            markable=True,
            empty="Reading the run…",
        )
        self.board: Leaderboard | None = None
        self.unfolded: set[str] = set()
        self.every_model = False
        self.sort: tuple[str, bool] | None = None  # a column's title, and whether it falls
        self._layouts: dict[int, BoardLayout] = {}
        # Until the user moves it, the cursor stays on top and does not sink with the first finisher.
        self._follows_model = False

    @property
    def row(self) -> Row | None:
        return self.current.row if self.current else None

    @property
    def marked_rows(self) -> list[Row]:
        return [row for row in self.board.rows if row.name in self.marks] if self.board else []

    @property
    def chosen_rows(self) -> list[Row]:
        """The marked models, or else all that the cursor's line stands for."""
        return self.marked_rows or ([self.current.row, *self.current.hidden] if self.current else [])

    def show_board(self, board: Leaderboard) -> None:
        self.board = board
        self._rebuild()

    def _rebuild(self) -> None:
        if self.board is None:
            return
        rows, before = self.board.rows, self.row
        flat = self.every_model or bool(self.search)
        lines = model_lines(rows) if flat else family_lines(rows, self.unfolded, self.marks)
        if self.sort:
            lines = sorted_lines(lines, _sort_value(self.sort[0]), self.sort[1])
        self._layouts = {}
        self.items = lines
        self._filter()
        if not (self._follows_model and before):
            self.cursor = 0
        elif not self._find(before.name):
            self._find(next((line.row.name for line in lines if line.row.family == before.family), None))
        self._changed()

    def sort_by(self, title: str) -> None:
        """Best first; the same column again reverses the order."""
        if title == RANK or self.board is None:
            self.sort = None
        elif self.sort and self.sort[0] == title:
            self.sort = (title, not self.sort[1])
        else:
            is_metric = title not in (NAME, SPREAD, FIT_TIME, PREDICT_TIME)
            self.sort = (title, is_metric and TASKS[self.board.plan.task].metric(title).greater_is_better)
        self._rebuild()

    def move_to(self, index: int) -> None:
        super().move_to(index)
        # The baseline is on top only until a model finishes, and the cursor should not sink with it.
        self._follows_model = not (self.cursor == 0 and self.row and self.row.baseline)

    def set_search(self, search: str) -> None:
        # A search looks inside folded families, and leaves open the one where it ends.
        was_searching, found = bool(self.search), self.current
        self._follows_model = True
        if was_searching and not search and found and self.board:
            best = next(row for row in self.board.rows if row.family == found.row.family)
            self.unfolded |= {best.family} if best.name != found.row.name else set()
        if was_searching != bool(search):
            self.search = search
            self._rebuild()
        super().set_search(search)

    def has_key(self, action: str) -> bool:
        return super().has_key(action) and not (
            action in ("fold", "unfold") and (self.every_model or self.search)
        )

    def why_not(self, action: str) -> str | None:
        line = self.current
        if action == "unfold" and not (line and line.hidden):
            return "This row hides no other model."
        if action == "fold" and not (line and line.row.family in self.unfolded):
            return "This family is not unfolded."
        return None

    def key_label(self, key: Key) -> str:
        return "families" if key.action == "unfold_all" and self.every_model else key.label

    def action_unfold(self) -> None:
        self._refold(self.unfolded | {self.matching[self.cursor].row.family})

    def action_fold(self) -> None:
        self._refold(self.unfolded - {self.matching[self.cursor].row.family})

    def action_unfold_all(self) -> None:
        self.every_model = not self.every_model
        self._rebuild()

    def strips(self, width: int, height: int) -> list[Strip]:
        strips = super().strips(width, height)
        if self._overflows(height):
            strips += to_strips([self._last_line(width, height)], width)
        return strips

    def _overflows(self, height: int) -> bool:
        return height > 4 and not self.search and not self.typing and len(self.items) > super()._room(height)

    def _room(self, height: int) -> int:
        return super()._room(height) - self._overflows(height)

    def _last_line(self, width: int, height: int) -> Text:
        """The baseline stays in sight, since no score means much without it."""
        below = self.matching[self._top_row + self._room(height) :]
        baseline = next((line for line in below if line.row.baseline and line.row.rank), None)
        if baseline:
            return Text.assemble(" " * GUTTER, self.draw_row(baseline, width - GUTTER - SCROLL_BAR))
        return Text(f"{' ' * GUTTER}↓  {count(len(below), 'more row')}" if below else "", MUTED)

    def _refold(self, unfolded: set[str]) -> None:
        self.unfolded, self._follows_model = unfolded, True
        self._rebuild()

    def _layout_for(self, width: int) -> BoardLayout:
        assert self.board is not None
        if width not in self._layouts:
            self._layouts[width] = BoardLayout(self.board, self.items, width, self.sort)
        return self._layouts[width]


def _searchable(row: Row) -> str:
    return f"{row.name} {row.status} {standing_word(row, row)} {row.origin} {parameters(row.params)}"


def _sort_value(title: str) -> SortValue:
    values: dict[str, SortValue] = {
        NAME: lambda row: row.name,
        SPREAD: lambda row: row.std,
        FIT_TIME: lambda row: row.fit_seconds if row.rank else None,
        PREDICT_TIME: lambda row: row.predict_seconds if row.rank else None,
    }
    return values.get(title, lambda row: row.means.get(title) if row.rank else None)
