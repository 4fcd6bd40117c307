"""All that the board knows about one model."""

from rich.columns import Columns
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from spotcheck.ranking.board import Board, Row
from spotcheck_tui.render.board import ending
from spotcheck_tui.render.styles import HEADING, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import decimals_for, duration, parameters, plain, plain_lines, score

MOST_FOLDS_LISTED = 100


def render_model_summary(board: Board, row: Row) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    table.add_column(style=HEADING, no_wrap=True)
    table.add_column(overflow="fold", ratio=1)
    table.expand = True
    table.add_row("Standing", _standing(board, row))
    table.add_row("Parameters", Text(parameters(row.params) or "the usual ones"))
    table.add_row("View", Text(plain(row.view)))
    if row.fit_seconds is not None:
        times = f"{duration(row.fit_seconds)} to fit and {duration(row.predict_seconds)} to predict one fold"
        table.add_row("Time", Text(times))
    if row.scores:
        table.add_row("By fold", _folds(row))
    for index, warning in enumerate(row.warnings):
        table.add_row("" if index else "Warnings", Text(plain(warning), WARNING))
    if row.means:
        table.add_row()
        table.add_row("Metrics", _metrics(board, row))
    return table


def render_failure(row: Row) -> Text:
    return Text("\n\n").join([ending(row), Text(plain_lines(row.error or "").rstrip())])


def _standing(board: Board, row: Row) -> Text:
    if row.rank is None:
        return ending(row)
    decimals = decimals_for([row.mean])
    spread = "" if row.std is None else f" ± {score(row.std, decimals)}"
    tie = "the best model" if row == board.winner else "tied with the best" if row.tied else "behind the best"
    mean = (f"{board.metric} {score(row.mean, decimals)}", STRONG)
    return Text.assemble(mean, f"{spread}, ranked {row.rank:,} of {len(board.ranked):,}: {tie}")


def _folds(row: Row) -> Text:
    decimals = decimals_for([row.mean if row.mean is not None else row.scores[0]])
    scores = "  ".join(score(value, decimals) for value in row.scores[:MOST_FOLDS_LISTED])
    more = len(row.scores) - MOST_FOLDS_LISTED
    return Text(scores + (f"  and {more:,} more" if more > 0 else ""))


def _metrics(board: Board, row: Row) -> RenderableType:
    scores = {name: score(row.means.get(name)) for name in board.metrics}
    name_width, score_width = max(map(len, scores)), max(map(len, scores.values()))
    cells = [Text.assemble((f"{n:<{name_width}} ", MUTED), f"{s:>{score_width}}") for n, s in scores.items()]
    return Columns(cells, padding=(0, 4), column_first=True)
