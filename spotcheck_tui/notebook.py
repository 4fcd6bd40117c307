"""The pages that Python shows: as HTML in a notebook, and as plain text elsewhere."""

from collections.abc import Sequence
from dataclasses import replace

from spotcheck.api.leaderboard import Leaderboard
from spotcheck_tui.pages.diff import diff_page
from spotcheck_tui.pages.leaderboard import leaderboard_blocks, top_boxplots
from spotcheck_tui.pages.plots.registry import titled_plot_page
from spotcheck_tui.pages.progress import progress_words
from spotcheck_tui.pages.summary import answer_for_a_reader, run_facts, run_title
from spotcheck_tui.pages.tuning import improvements_page
from spotcheck_tui.render.blocks import Bar, Beside, Block, Bullets, Column, Span, Table, Words
from spotcheck_tui.render.html import as_html_fragment
from spotcheck_tui.render.styles import LEAD, MUTED, STRONG, WARNING
from spotcheck_tui.render.terminal.page import page_lines
from spotcheck_tui.render.text import capitalised

__all__ = [
    "diff_page",
    "improvements_page",
    "page_html",
    "page_text",
    "progress_bundle",
    "run_page",
    "titled_plot_page",
]

ANY_WIDTH = 1000  # HTML wraps by itself
WIDTH, MODELS_SHOWN, MODELS_WHILE_RUNNING = 100, 10, 5


def page_text(blocks: Sequence[Block]) -> str:
    return "\n".join(line.plain for line in page_lines(blocks, WIDTH))


def page_html(blocks: Sequence[Block]) -> str:
    return as_html_fragment([_with_own_rows(block) for block in blocks])


def run_page(leaderboard: Leaderboard) -> list[Block]:
    """Return the answer, the data warnings, the top of the leaderboard and its boxplots."""
    title = Words([Span(run_title(leaderboard), STRONG), Span(f" · {run_facts(leaderboard)}", MUTED)])
    (answer, *more), warnings = answer_for_a_reader(leaderboard)
    state = [Words(capitalised(progress_words(leaderboard)), WARNING)] * (leaderboard.state != "finished")
    return [
        title,
        *state,
        Words(answer.text, LEAD),
        *more,
        Bullets([*warnings, *(finding.headline for finding in leaderboard.findings)]),
        *leaderboard_blocks(leaderboard, MODELS_SHOWN, width=ANY_WIDTH),
        *top_boxplots(leaderboard, MODELS_SHOWN),
    ]


def progress_bundle(leaderboard: Leaderboard) -> dict[str, str]:
    """Return a run's progress and its best models so far, by MIME type."""
    words, progress = capitalised(progress_words(leaderboard)), leaderboard.progress
    bar = Table([Column(), Column()], [[Bar(0, progress.done / max(progress.total, 1)), words]])
    best = top_boxplots(leaderboard, MODELS_WHILE_RUNNING)
    return {"text/plain": words, "text/html": page_html([bar, *best])}


def _with_own_rows(block: Block) -> Block:
    """A report leaves the user's rows out, but their notebook may show them."""
    if isinstance(block, Beside):
        return replace(block, groups=[[*map(_with_own_rows, group)] for group in block.groups])
    return replace(block, is_private=False) if isinstance(block, Table) else block
