"""A whole run on one page, as the commands print it."""

from rich.console import Group, RenderableType
from rich.text import Text

from spotcheck.ranking.leaderboard import Leaderboard
from spotcheck_tui.render.board import render_board
from spotcheck_tui.render.boxplots import render_boxplots, spread_name, top_rows
from spotcheck_tui.render.findings import render_findings
from spotcheck_tui.render.progress import progress_words
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.text import count, listed, plain
from spotcheck_tui.render.verdict import metric_label, render_verdict

WIDEST_PLOT = 120


def run_crumbs(board: Leaderboard) -> tuple[str, ...]:
    plan = board.plan
    return (plan.data_name, listed(plan.targets, 2)) if plan.targets else (plan.data_name,)


def run_facts(board: Leaderboard) -> str:
    label = metric_label(board) + ("" if board.greater_is_better else " (lower wins)")
    label += f", weighted by {plain(board.plan.weight)}" if board.plan.weight else ""
    return f"{label} · {plain(board.plan.scheme.description)} · {count(board.plan.rows, 'row')}"


def render_summary(board: Leaderboard, width: int, top: int, every_model: bool = False) -> RenderableType:
    title = Text(" › ".join(map(plain, run_crumbs(board))), STRONG)
    facts = Text.assemble(run_facts(board), (f" · {progress_words(board)}", MUTED))
    sections: list[RenderableType] = [Group(title, facts), render_board(board, width, top, every_model)]
    if rows := top_rows(board, top, every_model):
        sections.append(render_boxplots(rows, spread_name(board), min(width - 1, WIDEST_PLOT)))
    sections.append(render_verdict(board))
    if board.findings:
        sections.append(render_findings(board.findings))
    return Group(*[part for section in sections for part in (section, Text())][:-1])
