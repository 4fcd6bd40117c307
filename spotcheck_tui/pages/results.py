"""A run's results, as the commands print them."""

from spotcheck.api.leaderboard import Leaderboard
from spotcheck_tui.pages.checks import data_warnings
from spotcheck_tui.pages.leaderboard import leaderboard_blocks, top_boxplots
from spotcheck_tui.pages.progress import progress_words
from spotcheck_tui.pages.summary import run_facts, run_title, whole_summary
from spotcheck_tui.render.blocks import Block, Heading, Span, Words
from spotcheck_tui.render.styles import MUTED, STRONG


def results_page(
    leaderboard: Leaderboard, top: int, width: int, every_model: bool = False, with_checks: bool = True
) -> list[Block]:
    """The summary comes last, where it stays in sight above the prompt."""
    warnings = [Heading("Data checks"), *data_warnings(leaderboard.findings)]
    return [
        Words([Span(run_title(leaderboard), STRONG), Span(f"  {progress_words(leaderboard)}", MUTED)]),
        Words(run_facts(leaderboard), MUTED),
        *(warnings if leaderboard.findings and with_checks else []),
        Heading("Leaderboard"),
        *leaderboard_blocks(leaderboard, top, every_model, width),
        *top_boxplots(leaderboard, top, every_model),
        Heading("Summary"),
        *whole_summary(leaderboard),
    ]
