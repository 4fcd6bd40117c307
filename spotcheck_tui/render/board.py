"""The leaderboard, fitted to a width."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.text import Text

from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import COST
from spotcheck_tui.render.families import Line, family_lines, model_lines
from spotcheck_tui.render.styles import ACCENT, BAD, GOOD, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import (
    clip,
    count,
    decimals_for,
    duration,
    fit,
    listed,
    parameters,
    plain,
    score,
)

GAP = "  "
NAME, FIT_TIME, PREDICT_TIME = "model", "fit time", "predict time"
ROWS_TOLD_APART = 12
DEFAULT_NOTE, WIDEST_NOTE = len("best, fastest"), 34
NOTES_MEASURED = 60
ROOMY = 90  # from here on, more than two metrics
WIDE = 110  # from here on, a family's line also shows its best parameters
DEFAULT_COLUMNS, MAX_COLUMNS = 3, 10
NARROWEST_NAME = 19
FOLD_BAR = 10
PLUS_MINUS = " ± "
END_STYLES = {"failed": BAD, "timeout": WARNING}
END_WORDS = {"timeout": "timed out"}
STANDING_STYLES = {"best": ACCENT, "close": ACCENT, "unclear": "", "worse": MUTED}


@dataclass(frozen=True)
class Column:
    title: str
    width: int
    cell: Callable[[Row], Text]


class BoardLayout:
    """The columns that fit, and each line drawn in them. `sort` is a column's title and whether it falls."""

    def __init__(
        self, board: Leaderboard, lines: Sequence[Line], width: int, sort: tuple[str, bool] | None = None
    ) -> None:
        self.board, self.width, self.sort = board, width, sort
        self.winner = board.winner
        self._ranked = [line for line in lines if line.row.rank]
        self._leaders = sorted((line.row for line in self._ranked), key=lambda row: row.rank or 0)
        self._leaders = self._leaders[:ROWS_TOLD_APART]
        self._has_members = any(line.is_member for line in lines)
        self._is_flat = not any(line.hidden or line.is_open or line.is_member for line in lines)
        self.decimals = decimals_for(row.mean for row in self._leaders)
        self.place_width = max((len(str(line.place or "")) for line in lines), default=1) or 1
        self._note_width = self._room_for_notes()
        self._fit_names(lines)

    def header(self) -> Text:
        cells = [fit(self._title(column.title), column.width, right=True) for column in self.columns]
        start = f"{'#':>{self.place_width}}  {fit(self._title(NAME), self.name_width)}"
        return Text.assemble((GAP.join([start, *cells]), STRONG))

    def line(self, line: Line) -> Text:
        row, name = line.row, self._name(line)
        name.truncate(self.name_width, overflow="ellipsis", pad=True)
        fold = "▾" if line.is_open else "▸" if line.hidden else " "
        parts = [Text.assemble((f"{line.place or '':>{self.place_width}}", MUTED), (fold, ACCENT), " ", name)]
        if row.rank is None:
            parts.append(self._standing(line))
        else:
            parts += [_right(column.cell(row), column.width) for column in self.columns]
            parts.append(self._note(line))
        drawn = Text(GAP, no_wrap=True).join(parts)
        drawn.rstrip()
        drawn.truncate(self.width, overflow="ellipsis")
        return drawn

    def _fit_names(self, lines: Sequence[Line]) -> None:
        """Where room is short, "+5 more" becomes "+5", and a long name gives way to the second metric."""
        widths = [2 * line.is_member + cell_len(plain(line.row.name)) for line in lines]
        for more in (" +{} more", " +{}"):
            self._more = more
            tails = [len(more.format(len(line.hidden))) if line.hidden else 0 for line in lines]
            longest = max([len(NAME) + 2, *map(sum, zip(widths, tails, strict=True))])
            self.name_width = min(longest, max(self.width * 2 // 5, 12))
            self.columns = self._choose_columns()
            if self.name_width == longest and len(self.columns) >= DEFAULT_COLUMNS:
                return
        roomy = self.name_width, self.columns
        self.name_width = min(self.name_width, NARROWEST_NAME)
        if len(columns := self._choose_columns()) > len(self.columns) and len(self.columns) < DEFAULT_COLUMNS:
            self.name_width, self.columns = min(roomy[0], self.name_width + self._spare(columns)), columns
        else:
            self.name_width, self.columns = roomy

    def _room_for_notes(self) -> int:
        if not (self._has_members or self._is_flat or self.width >= WIDE):
            is_longer = any(row.fastest and row is not self.winner for row in self.board.rows)
            return len("as good, ▸fastest") if is_longer else DEFAULT_NOTE
        notes = (self._note(line).cell_len for line in self._ranked[:NOTES_MEASURED])
        return min(max([DEFAULT_NOTE, *notes]), WIDEST_NOTE)

    def _spare(self, columns: Iterable[Column]) -> int:
        taken = self.place_width + self.name_width + self._note_width + 2 * len(GAP)
        return self.width - taken - sum(column.width + len(GAP) for column in columns)

    def _choose_columns(self) -> list[Column]:
        board = self.board
        wanted = [board.second_metric, FIT_TIME, *board.metrics[:3], PREDICT_TIME, *board.metrics[3:]]
        if board.threshold:  # scores of each model's own decisions would not be those of `predict`
            of_decisions = {
                m.name for m in TASKS[board.plan.task].metrics if m.needs == "values" and m is not COST
            }
            wanted = [t for t in wanted if t not in of_decisions or (self.sort and t == self.sort[0])]
        others = [title for title in dict.fromkeys(wanted) if title and title != board.metric]
        sorted_by = [self.sort[0]] if self.sort and self.sort[0] in others else []
        chosen = {board.metric: self._main_column()} | {title: self._column(title) for title in sorted_by}
        for title in dict.fromkeys([*others[:1], FIT_TIME, *(others if self.width >= ROOMY else ())]):
            column = self._column(title)
            if len(chosen) == MAX_COLUMNS or self._spare((chosen | {title: column}).values()) < 0:
                break
            chosen[title] = column
        order = [
            board.metric,
            *(t for t in others if t not in (FIT_TIME, PREDICT_TIME)),
            FIT_TIME,
            PREDICT_TIME,
        ]
        return [chosen[title] for title in order if title in chosen]

    def _main_column(self) -> Column:
        mean_width = self._room_for([row.mean for row in self._leaders], self.decimals)
        std_decimals = decimals_for(row.mean for row in self._leaders[:1])
        std_width = self._room_for([row.std for row in self._leaders], std_decimals)
        has_std = any(row.std is not None for row in self._leaders) or not self._leaders
        tail_width = len(PLUS_MINUS) + std_width if has_std else 0

        def cell(row: Row) -> Text:
            mean = Text(_within(row.mean, self.decimals, mean_width), STRONG if row is self.winner else "")
            std = _within(row.std, std_decimals, std_width).rjust(std_width)
            tail = "" if row.std is None else PLUS_MINUS + std
            return Text.assemble(mean, (tail.ljust(tail_width), MUTED))

        return self._sized(self.board.metric, cell, mean_width + tail_width)

    def _column(self, title: str) -> Column:
        if title == FIT_TIME:
            return self._sized(title, lambda row: Text(duration(row.fit_seconds)), 7)
        if title == PREDICT_TIME:
            return self._sized(title, lambda row: Text(duration(row.predict_seconds)), 7)
        values = [row.means.get(title) for row in self._leaders]
        decimals = decimals_for([value for value in values if value is not None][:1])
        width = self._room_for(values, decimals)

        def cell(row: Row) -> Text:
            value = row.means.get(title)
            return Text(_within(value, decimals, max(width, len(title))), MUTED if value is None else "")

        return self._sized(title, cell, width)

    def _sized(self, title: str, cell: Callable[[Row], Text], width: int) -> Column:
        return Column(title, max(width, cell_len(self._title(title))), cell)

    def _room_for(self, values: Sequence[float | None], decimals: int) -> int:
        """Wide enough for the leaders; one absurd score is shortened instead."""
        widths = [len(score(value, decimals)) for value in values if value is not None] or [5]
        return min(max(widths), widths[0] + 3)

    def _title(self, title: str) -> str:
        return title + ("↓" if self.sort[1] else "↑") if self.sort and self.sort[0] == title else title

    def _name(self, line: Line) -> Text:
        style = f"{STRONG} {GOOD}" if line.row is self.winner else MUTED if line.row.baseline else ""
        name = "  " * line.is_member + plain(line.row.name)
        more = self._more.format(len(line.hidden)) if line.hidden else ""
        return Text.assemble((clip(name, self.name_width - len(more)), style), (more, MUTED))

    def _note(self, line: Line) -> Text:
        row, words = line.row, []
        if row is self.winner:
            title = "winner" if row.won_tie else "best" if row.rank == 1 else "best model"
            words.append(Text(title, f"{STRONG} {GOOD}"))
        elif row.standing and (row.tied or not row.baseline):
            words.append(
                Text(
                    standing_word(row, self.winner),
                    WARNING if row.baseline else STANDING_STYLES[row.standing],
                )
            )
        if row.fastest and (
            row is not self.winner or any(other.standing == "close" for other in self.board.rows)
        ):
            words.append(Text("fastest", ACCENT))
        elif any(other.fastest for other in line.hidden):
            words.append(Text("▸fastest", ACCENT))
        words[1:1] = [Text(row.origin)] if row.origin else []  # early, since the note may be cut
        words += _hidden_ends(line.hidden)
        words += (
            [Text(count(len(row.warnings), "warning"), WARNING)]
            if row.warnings and len(words) <= (row.standing == "worse")
            else []
        )
        note = Text(", ").join(words)
        if line.is_member or line.is_open or self._is_flat or self.width >= WIDE:
            settings = parameters({name: row.params[name] for name in line.varied if name in row.params})
            note.append(GAP * bool(note and settings) + settings, MUTED)
        return note

    def _standing(self, line: Line) -> Text:
        row, folds = line.row, self.board.plan.scheme.count
        if row.status == "running":
            filled = FOLD_BAR * row.folds_done // max(folds, 1)
            bar = ("▰" * filled, ACCENT), ("▱" * (FOLD_BAR - filled), MUTED)
            return Text.assemble(*bar, f"  fold {min(row.folds_done + 1, folds):,} of {folds:,}")
        if row.status == "waiting":
            return Text(
                "waiting" + (f", {row.folds_done:,} of {folds:,} folds done" * bool(row.folds_done)), MUTED
            )
        return ending(row)


def standing_word(row: Row, winner: Row | None) -> str:
    if row.standing == "best" and row is not winner and not row.baseline:
        return "within luck"  # of the stack that won the tie
    return "as good" if row.standing == "close" else row.standing or ""


def ending(row: Row) -> Text:
    """Why a row has no rank, with its status as a word."""
    word = "n/a" if row.status == "done" else END_WORDS.get(row.status, row.status)
    reason = plain(row.reason or "")
    if reason.lower().startswith(word):
        return Text.assemble((word, END_STYLES.get(row.status, "")), (reason[len(word) :], MUTED))
    joint = " " if reason.startswith("after ") else ": "
    return Text.assemble((word, END_STYLES.get(row.status, "")), (reason and joint + reason, MUTED))


def render_board(board: Leaderboard, width: int, top: int, every_model: bool = False) -> Text:
    """The top families (or models), the baseline wherever it ranks, and what became of the unranked."""
    lines = [line for line in (model_lines if every_model else family_lines)(board.rows) if line.row.rank]
    leaders = set([line for line in lines if not line.row.baseline][:top])
    shown = [line for line in lines if line in leaders or line.row.baseline]
    layout = BoardLayout(board, shown, width - 1)
    drawn = [layout.header(), *map(layout.line, shown)]
    if left_out := len(lines) - len(shown):
        more = (
            count(left_out, "more model") if every_model else count(left_out, "more family", "more families")
        )
        drawn.append(Text(f"{more} ranked lower; --top {len(lines)} shows all.", MUTED))
    return Text("\n").join(drawn) + _unranked(board)


def unranked_groups(rows: Sequence[Row]) -> list[tuple[Text, list[str]]]:
    """Each way in which rows went unranked, with their names. The race's many reasons count as one."""
    groups: dict[str, tuple[Text, list[str]]] = {}
    for row in rows:
        if row.rank is None:
            why = Text("dropped early, as clearly behind", MUTED) if row.status == "dropped" else ending(row)
            groups.setdefault(why.plain, (why, []))[1].append(row.name)
    return list(groups.values())


def _unranked(board: Leaderboard) -> Text:
    groups = unranked_groups(board.rows)
    lines = [Text.assemble("\n", listed(names, 3), " ", why) for why, names in groups]
    return Text("\n" * bool(lines)) + Text().join(lines)


def _hidden_ends(hidden: Sequence[Row]) -> list[Text]:
    """What a folded family must not keep quiet about."""
    ends: Counter[str] = Counter(row.status for row in hidden)
    words = [
        Text(f"{ends[end]} {END_WORDS.get(end, end)}", END_STYLES[end]) for end in END_STYLES if ends[end]
    ]
    return words + [Text(f"{ends['running']} running", MUTED)] * bool(ends["running"])


def _within(value: float | None, decimals: int, width: int) -> str:
    spellings = [score(value, decimals)]
    if value is not None and len(spellings[0]) > width:
        spellings += [score(value, fewer) for fewer in range(decimals - 1, -1, -1) if abs(value) >= 1]
        spellings += [f"{value:.{digits}e}".replace("e+0", "e").replace("e+", "e") for digits in (1, 0)]
    return next((spelling for spelling in spellings if len(spelling) <= width), spellings[-1])


def _right(cell: Text, width: int) -> Text:
    cell.pad_left(max(width - cell.cell_len, 0))
    return cell
