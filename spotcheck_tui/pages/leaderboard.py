"""The leaderboard as a table and as boxplots."""

from collections import Counter
from collections.abc import Callable, Sequence

from rich.cells import cell_len

from spotcheck.api.inspection import key_metrics
from spotcheck.api.leaderboard import OVERRIDE_HINT, Leaderboard, Row, leaders
from spotcheck_tui.pages.folding import Line, family_lines, model_lines
from spotcheck_tui.render.blocks import Block, Box, Boxplots, Cell, Column, Span, Table, Words, text_of
from spotcheck_tui.render.styles import ACCENT, BAD, BEST, GOOD, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import count, decimals_for, duration, listed, score

MODEL, SPREAD, FIT, PREDICT = "model", "spread", "fit", "predict"
SHORT_TITLES = {"roc_auc": "AUC", "balanced_accuracy": "bal. accuracy", "average_precision": "avg. precision"}
NAMED_FROM, ALIGNED_FROM = 90, 70  # cells that a table needs besides its longest name, or title
ROWS_MEASURED = 12
FOLD_BAR = 10
STANDINGS = {"best": Span("as good", ACCENT), "close": Span("as good", ACCENT), "worse": Span("worse", MUTED)}
FAULTS = {"failed": Span("failed", BAD), "timeout": Span("timed out", WARNING)}
NOT_TRIED = {
    "budget": "not tried, since the time ran out",
    "unhelpful": "not tried, since similar models did not help",
}


class LeaderboardTable:
    """The columns that suit these lines, and each line's cells. `sort` is a column and whether it falls."""

    def __init__(
        self,
        leaderboard: Leaderboard,
        lines: Sequence[Line],
        width: int,
        sort: tuple[str, bool] | None = None,
    ) -> None:
        self.leaderboard, self.sort, self.best = leaderboard, sort, leaderboard.best
        self._leaders = [row for row in leaderboard.ranked if not row.baseline or row is self.best][
            :ROWS_MEASURED
        ] or leaderboard.ranked
        self._place_width = len(str(len(lines)))
        longest = max((cell_len(line.row.title) for line in lines), default=0)
        # Where room is short, each description follows its title at once.
        self._title_width = longest if width - longest >= ALIGNED_FROM else 0
        usual = [leaderboard.second_metric, *key_metrics(leaderboard)]
        others = [name for name in usual if name and not leaderboard.ignores_threshold(name)]
        sorted_by = [sort[0]] if sort and sort[0] in (*leaderboard.metrics, PREDICT) else []
        self._others = [name for name in dict.fromkeys([*sorted_by, *others]) if name != leaderboard.metric]
        spread = next((row.std for row in self._leaders if row.std), None)
        self._formats = {name: self._format(name) for name in self._others if name != PREDICT}
        self._formats[leaderboard.metric] = self._format(leaderboard.metric, spread)
        decimals, most = self._formats[leaderboard.metric]
        self._std_width = max((len(_within(row.std, decimals, most)) for row in self._leaders), default=0)

    @property
    def columns(self) -> list[Column]:
        model = Column(
            f"{'#':>{self._place_width}}  {self._title(MODEL)}", clip_to=30, max_width=52, grows=True
        )
        others = (
            Column(self._title(name), right=True, need="spare" if at else "usual")
            for at, name in enumerate(self._others)
        )
        return [
            model,
            Column(self._title(self.leaderboard.metric), right=True, min_width=13),
            *others,
            Column(self._title(FIT), right=True, need="usual", min_width=6),
            Column(min_width=7 * self.leaderboard.task.predicts),
        ]

    def cells(self, line: Line) -> list[Cell]:
        row, metric = line.row, self.leaderboard.metric
        if row.rank is None:
            return [self._model(line), self._unranked(row)]
        mean = Span(self._number(metric, row.mean), STRONG if row is self.best else "")
        decimals, width = self._formats[metric]
        spread = "" if row.std is None else f" ± {_within(row.std, decimals, width):>{self._std_width}}"
        others = (
            duration(row.predict_seconds) if n == PREDICT else self._number(n, row.means.get(n))
            for n in self._others
        )
        return [
            self._model(line),
            [mean, Span(spread, MUTED)],
            *others,
            duration(row.fit_seconds),
            standing(row, self.best),
        ]

    def _format(self, metric: str, spread: float | None = None) -> tuple[int, int]:
        """The decimals, and a width that suits the leaders. One absurd score is shortened instead."""
        values = [row.means[metric] for row in self._leaders if row.means.get(metric) is not None]
        decimals = decimals_for(values, spread)
        return decimals, len(score(values[0], decimals)) + 2 if values else 5

    def _number(self, metric: str, value: float | None) -> str:
        return _within(value, *self._formats[metric])

    def _title(self, name: str) -> str:
        is_metric = name not in (MODEL, FIT, PREDICT)
        title = SHORT_TITLES.get(name) or (self.leaderboard.task.metric(name).title if is_metric else name)
        return title + ("↓" if self.sort[1] else "↑") if self.sort and self.sort[0] == name else title

    def _model(self, line: Line) -> list[str | Span]:
        row = line.row
        style = BEST if row is self.best else MUTED if row.baseline or row.rank is None else ""
        title = "" if line.is_member and row.description and row.origin != "stacked" else row.title
        place = "" if row.baseline else line.place or ""
        ends = Counter[str](other.status for other in line.hidden)  # a folded family must not hide its faults
        return [
            Span(f"{place:>{self._place_width}}", MUTED),
            Span("▾ " if line.is_open else "▸ " if line.hidden else "  ", ACCENT),
            Span(f"{title}  {' ' * (self._title_width - cell_len(title))}" if title else "  ", style),
            *(Span(f"{ends[end]} {word.text}, ", word.style) for end, word in FAULTS.items() if ends[end]),
            Span(row.description, MUTED if title else ""),
        ]

    def _unranked(self, row: Row) -> list[str | Span]:
        folds = self.leaderboard.plan.scheme.count
        if row.status == "running":
            filled = FOLD_BAR * row.folds_done // max(folds, 1)
            bar = Span("━" * filled, ACCENT), Span("─" * (FOLD_BAR - filled), MUTED)
            return [*bar, f"  fold {min(row.folds_done + 1, folds):,} of {folds:,}"]
        if row.status == "waiting":
            return [
                Span(
                    "waiting" + f", {row.folds_done:,} of {folds:,} folds done" * bool(row.folds_done), MUTED
                )
            ]
        return ending(row)


def standing(row: Row, best: Row | None) -> Span:
    if row is best:
        return Span("best", BEST)
    if row.baseline:
        return Span("as good" if row.is_as_good else "unclear" if row.tied else "", WARNING)
    return STANDINGS.get(row.standing or "", Span(row.standing or ""))


def ending(row: Row) -> list[str | Span]:
    """Why a model has no rank."""
    if row.status == "dropped" and row.cause not in NOT_TRIED:
        return [Span("eliminated early", MUTED)]
    if row.cause == "user":
        return [Span("skipped by you", MUTED)]
    if row.cause in NOT_TRIED:
        return [Span(NOT_TRIED[row.cause], MUTED)]
    word = FAULTS.get(row.status, Span("n/a" if row.status == "done" else row.status))
    reason = (row.reason or "").removeprefix(word.text)
    return [word, Span(reason if not reason or reason[0] in " :" else f": {reason}", MUTED)]


def boxplots(
    leaderboard: Leaderboard,
    rows: Sequence[Row | None],
    current: Row | None = None,
    label: Callable[[Row], str] | None = None,
) -> Boxplots:
    """A row that is None, or has no rank, leaves its line blank."""
    boxes = [
        Box(
            Span(
                label(row) if label else leaderboard.title_of(row.name), f"bold {ACCENT}" * (row is current)
            ),
            row.spread,
            _colour(row, leaderboard),
        )
        if row and row.rank
        else Box(Span(""), (), "")
        for row in rows
    ]
    is_by_fold = all(len(row.spread) <= leaderboard.plan.scheme.count for row in leaderboard.ranked[:1])
    by = f"by {leaderboard.task.wording.split}" if is_by_fold else "over resampled rows"
    return Boxplots(f"{leaderboard.ranked_by.title} {by}", boxes, has_dots=is_by_fold)


def top_lines(leaderboard: Leaderboard, top: int, every_model: bool = False) -> list[Line]:
    """Return the lines of the best families or models, and of the baselines."""
    lines = [
        line for line in (model_lines if every_model else family_lines)(leaderboard.rows) if line.row.rank
    ]
    best = set([line for line in lines if not line.row.baseline][:top])
    return [Line(line.row, line.place) for line in lines if line in best or line.row.baseline]


def leaderboard_blocks(
    leaderboard: Leaderboard, top: int, every_model: bool = False, width: int = 120
) -> list[Block]:
    """Return a table of the top families or models and the baseline, with notes on the other models."""
    lines, shown = (top_lines(leaderboard, n, every_model) for n in (len(leaderboard.rows), top))
    table = LeaderboardTable(leaderboard, shown, width)
    columns, rows = table.columns, [table.cells(line) for line in shown]
    names = [leaderboard.name_to_type(line.row) for line in shown]
    if width < NAMED_FROM + max(map(len, names), default=0):
        typed = ", ".join(
            f"{line.place} {name}"
            for line, name in zip(shown, names, strict=True)
            if line.place and not line.row.baseline
        )
        notes = [f"Names for --models: {typed}."] * bool(typed)
    else:
        notes, columns = [], [*columns, Column("name")]
        rows = [[*row, Span(name, MUTED)] for row, name in zip(rows, names, strict=True)]
    if left_out := len(lines) - len(shown):
        more = (
            count(left_out, "more model") if every_model else count(left_out, "more family", "more families")
        )
        notes.append(f"{more} ranked lower; --top {len(lines)} shows all.")
    return [
        *[Table(columns, rows)] * bool(rows),
        *(Words(note, MUTED) for note in notes),
        *_unranked(leaderboard),
    ]


def top_boxplots(leaderboard: Leaderboard, top: int, every_model: bool = False) -> list[Block]:
    rows = leaders(leaderboard, top, every_model)
    return [boxplots(leaderboard, rows)] if rows else []


def _unranked(leaderboard: Leaderboard) -> list[Block]:
    """Models that ended in the same way share a line."""
    groups: dict[str, list[Row]] = {}
    blocks: list[Block] = []
    costly = [row for row in leaderboard.rows if row.cause == "cost" and OVERRIDE_HINT in (row.reason or "")]
    if len(costly) > 1:
        titles = listed(dict.fromkeys(row.title for row in costly))
        said = f"Too slow or too large for this table: {titles}. Name one in --models to run it anyway."
        blocks.append(Words(said, MUTED))
    for row in leaderboard.rows:
        if row.rank is None and not (blocks and row in costly):
            groups.setdefault(text_of(ending(row)), []).append(row)
    for rows in groups.values():
        is_routine = rows[0].status in ("dropped", "waiting") or rows[0].cause in NOT_TRIED
        which = count(len(rows), "model") if is_routine else listed((row.name for row in rows), 3)
        blocks.append(Words([Span(f"{which} ", MUTED * is_routine), *ending(rows[0])]))
    return blocks


def _colour(row: Row, leaderboard: Leaderboard) -> str:
    return GOOD if row == leaderboard.best else ACCENT if row.is_as_good and not row.baseline else MUTED


def _within(value: float | None, decimals: int, width: int) -> str:
    spellings = [score(value, decimals)]
    if value is not None and len(spellings[0]) > width:
        spellings += [f"{value:.{digits}e}".replace("e+0", "e").replace("e+", "e") for digits in (1, 0)]
    return next((spelling for spelling in spellings if len(spelling) <= width), spellings[-1])
