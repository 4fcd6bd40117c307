"""A run's results, as the commands print them."""

from itertools import starmap

from spotcheck.api.leaderboard import Leaderboard
from spotcheck_tui.pages.checks import data_warnings
from spotcheck_tui.pages.leaderboard import leaderboard_blocks, standing, top_boxplots, top_lines
from spotcheck_tui.pages.progress import progress_words
from spotcheck_tui.pages.summary import answer_for_a_reader, run_facts, run_title, whole_summary
from spotcheck_tui.render.blocks import Block, Cell, Column, Heading, Span, Table, Words
from spotcheck_tui.render.markdown import as_markdown
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.text import decimals_for, duration, with_spread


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


def leaderboard_as_markdown(leaderboard: Leaderboard, top: int, every_model: bool = False) -> str:
    """Return the answer and the table, to paste into a ticket or a message."""
    lines = top_lines(leaderboard, top, every_model)
    decimals = decimals_for([lines[0].row.mean], lines[0].row.std) if lines else 0
    rows: list[list[Cell]] = [
        [
            "" if line.row.baseline else str(line.place),
            line.row.full_title,
            with_spread(line.row.mean, line.row.std, decimals),
            duration(line.row.fit_seconds),
            standing(line.row, leaderboard.best),
        ]
        for line in lines
    ]
    titles = {
        "rank": True,
        "model": False,
        leaderboard.ranked_by.title: True,
        "time to fit": True,
        "standing": False,
    }
    question = Words(f"{run_title(leaderboard)}: {run_facts(leaderboard)}", STRONG)
    answer, warnings = answer_for_a_reader(leaderboard)
    return as_markdown(
        [question, answer[0], *map(Words, warnings), Table([*starmap(Column, titles.items())], rows)]
    )
