"""`spotcheck diff`"""

from typing import Any

import click

from spotcheck.api.runs import open_run
from spotcheck_tui.cli import shared, suggestions


@click.command(short_help="Show what changed between two runs, and each model's score.")
@click.argument("first", metavar="A", shell_complete=suggestions.runs)
@click.argument("second", metavar="B", shell_complete=suggestions.runs)
@shared.engine_options("metric", "top", "plugin")
@click.option("--all", "every_model", is_flag=True, help="Every model, not only the top ones.")
@shared.json_option
@shared.ascii_option
def diff(first: str, second: str, every_model: bool, as_json: bool, ascii_only: bool, **values: Any) -> None:
    """Show what changed from run A to run B, and each model's change in score, paired by fold.

    `spotcheck run --like A` makes a run with the splits of A.
    """
    from spotcheck.api.diff import diff_runs
    from spotcheck_tui.render.diff import render_diff

    options = shared.to_options(None, values)
    found = diff_runs(open_run(first), open_run(second), options.metric)
    if as_json:
        shared.print_json(found.to_json())
    else:
        shared.print_page(lambda width: render_diff(found, None if every_model else options.top), ascii_only)
