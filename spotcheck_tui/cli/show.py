"""`spotcheck show`"""

from typing import Any

import click

from spotcheck.api.runs import open_run
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.output import print_page, tell
from spotcheck_tui.cli.watch import exit_code, print_leaderboard, way_back
from spotcheck_tui.render.text import plain_lines


@click.command(
    cls=cli.Command, short_help="Print a run's leaderboard.", examples=["show last --metric roc_auc --all"]
)
@cli.run_argument
@cli.engine_options("metric", "top", "plugin")
@cli.option("--all", "every_model", is_flag=True, help="List every model, and not only each family's best.")
@cli.option("--log", "show_log", is_flag=True, help="Print the command, the library versions and the log.")
@cli.option("--markdown", "as_markdown", is_flag=True, help="Print the answer and the table as Markdown.")
@cli.json_option
@cli.ascii_option
def show(
    reference: str,
    every_model: bool,
    show_log: bool,
    as_markdown: bool,
    as_json: bool,
    ascii_only: bool,
    **values: Any,
) -> int:
    """Print the leaderboard of RUN as it stands. --metric ranks it anew, with no new fit."""
    from spotcheck_tui.pages.progress import workers
    from spotcheck_tui.pages.results import leaderboard_as_markdown

    options, run = cli.to_options(None, values), open_run(reference)
    if show_log:
        versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
        click.echo(plain_lines(f"{run.command}\n{versions}\n\n{run.log()}"))
        return 0
    leaderboard = run.leaderboard_with_expected_score(options.metric)
    top = values["top"] or (len(leaderboard.rows) if every_model else run.options.top)
    if as_markdown:
        click.echo(leaderboard_as_markdown(leaderboard, top, every_model), nl=False)
        return exit_code(leaderboard)
    print_leaderboard(run, leaderboard, top, as_json, ascii_only, every_model)
    if leaderboard.progress.fitting and not as_json:
        click.echo()
        print_page(workers(leaderboard), ascii_only)
    if leaderboard.state != "finished":
        tell(way_back(run, leaderboard))
    return exit_code(leaderboard)
