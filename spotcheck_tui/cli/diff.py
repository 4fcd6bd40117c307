"""`spotcheck diff`"""

from typing import Any

import click

from spotcheck.api.runs import open_run
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli import suggestions
from spotcheck_tui.cli.output import print_json, print_page


@click.command(
    cls=cli.Command,
    short_help="Show what changed between two runs, and each model's score.",
    examples=["diff churn last"],
)
@click.argument("first", metavar="A", shell_complete=suggestions.runs)
@click.argument("second", metavar="B", shell_complete=suggestions.runs)
@cli.engine_options("metric", "top", "plugin")
@cli.option("--all", "every_model", is_flag=True, help="List every model, and not only the top ones.")
@cli.json_option
@cli.ascii_option
def diff(first: str, second: str, every_model: bool, as_json: bool, ascii_only: bool, **values: Any) -> None:
    """Show what changed from run A to run B, and each model's change in score, paired by fold.

    `spotcheck run --like A` makes a run with the splits of A.
    """
    from spotcheck.api.diff import diff_runs
    from spotcheck_tui.pages.diff import diff_page

    options = cli.to_options(None, values)
    found = diff_runs(open_run(first), open_run(second), options.metric)
    if as_json:
        print_json(found.to_json())
    else:
        print_page(diff_page(found, None if every_model else options.top), ascii_only)
